"""Each row of a sheet carries a stamp, which says which audit it is from and what label it held when it left."""

import hashlib
from typing import Any

from pydantic import ValidationError

from reprior.audit.labels import SheetLabel, label_mark
from reprior.core.audits import AuditItem, AuditState, RowLabel
from reprior.core.errors import InvalidInputError, describe_validation, quoted
from reprior.io.number_text import parse_whole_number


def label_shown(item: AuditItem, rater: str | None) -> str | None:
    """A named rater sees only their own labels, so that the others' do not sway them."""
    return item.label if rater is None else item.votes.get(rater)


def stamps_of(state: AuditState, rater: str | None) -> list[str]:
    return [f"{_key(state)}-{label_mark(label_shown(item, rater))}" for item in state.items]


def row_label(state: AuditState, row: Any, stamp: Any, **fields: Any) -> RowLabel:
    """A label as a sheet gives it. A table that someone made themselves has no stamps."""
    number = parse_whole_number(str(row))
    if number is None:
        raise InvalidInputError(
            "row_not_asked", f"A labelled line has {quoted([row or ''])} for its `row`. Restore the number."
        )
    key, _, mark = str(stamp).strip().lower().partition("-")
    if stamp and key != _key(state):
        raise another_audits_sheet(f"Row {number} has {quoted([stamp])} in its column `audit`")
    try:
        return SheetLabel(row=number, downloaded=mark, **fields) if stamp else RowLabel(row=number, **fields)
    except ValidationError as error:
        raise InvalidInputError("unclear_label", f"Row {number}: {describe_validation(error.errors())}") from error


def another_audits_sheet(sign: str) -> InvalidInputError:
    return InvalidInputError(
        "wrong_audit", f"{sign}, so this sheet is of another audit. Send it to that one. None of its labels was taken."
    )


def _key(state: AuditState) -> str:
    """It begins with a letter, so that no spreadsheet takes it for a number or a date."""
    if state.sheet_key:
        return f"a{state.sheet_key}"
    # An audit of format 1 has no key of its own.
    first = [(item.row, item.id) for item in state.items[:1]]
    return "a" + hashlib.sha256(repr([state.target_rows, state.seed, first]).encode(errors="replace")).hexdigest()[:10]
