"""The body that sets the rules of a series or a stream."""

from fastapi import Request
from pydantic import Field

from reprior.core.series import Rules
from reprior.store.webhooks import require_allowed
from reprior_service.bodies import describe_body, read_json
from reprior_service.context import Installation


class RulesRequest(Rules, frozen=True):
    revision: str | None = Field(
        None,
        description="The `rules_revision` that you read. If the rules or their webhook have changed since, the answer "
        "is a 409. Without it, they are replaced whatever they are.",
    )


RULES_BODY = describe_body(
    json=RulesRequest, example={"rules": [{"class": "dog", "above": 0.6}, {"verdict": "other_shift"}]}
)


async def read_rules(request: Request, context: Installation) -> tuple[Rules, str | None]:
    """The rules, and the revision that they were based on."""
    body = await read_json(request, RulesRequest)
    if body.webhook is not None:
        require_allowed(body.webhook, context.settings)
    return Rules(rules=body.rules, webhook=body.webhook), body.revision
