"""The body that sets the rules of a series or a stream."""

from fastapi import Request

from reprior.core.series import Rules
from reprior.store.webhooks import require_allowed
from reprior_service.bodies import describe_body, read_json
from reprior_service.context import Installation

RULES_BODY = describe_body(json=Rules, example={"rules": [{"class": "dog", "above": 0.6}, {"verdict": "other_shift"}]})


async def read_rules(request: Request, context: Installation) -> Rules:
    rules = await read_json(request, Rules)
    if rules.webhook is not None:
        require_allowed(rules.webhook, context.settings)
    return rules
