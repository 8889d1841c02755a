"""The stored rules of a series or a stream, and the check that a write was based on them."""

import hashlib
from typing import Any

from reprior.core.errors import ConflictError
from reprior.core.series import Rules

NO_RULES = Rules(rules=[])


def stored_rules(column: dict[str, Any] | None) -> Rules:
    return Rules.model_validate(column) if column else NO_RULES


def revision_of(rules: Rules) -> str:
    """It follows from the contents, as an ETag does. No rules have the empty one."""
    return "" if rules == NO_RULES else hashlib.sha256(ascii(rules.model_dump()).encode()).hexdigest()[:16]


def require_revision(stored: Rules, new: Rules, revision: str | None) -> None:
    """A write that changes nothing passes, so that a request whose answer was lost may be sent again."""
    if revision not in (None, revision_of(stored)) and new != stored:
        raise ConflictError(
            "rules_changed", "The rules or their webhook have changed since you read them. Read them again."
        )
