"""Take labels as people write them, and refuse those that are likely a slip."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import polars as pl

from reprior.core.audits import AuditItem, RowLabel
from reprior.core.errors import InvalidInputError, quoted
from reprior.io.cells.categories import canonical
from reprior.io.cells.ordered_labels import read_number_labels
from reprior.io.table import Table, cell_text, name_key
from reprior.numerics.bins import number_text

# In a shorter name, one other letter is as likely another class: cat and bat.
SHORTEST_NEAR_MISS = 5
LONGEST_NAME = 200


def with_labels(items: list[AuditItem], labels: Iterable[RowLabel], classes: list[str] | None) -> list[AuditItem]:
    """`classes` are the job's and any that are declared new, or None for numbers. Raises if a label cannot be used."""
    asked = {item.row for item in items}
    labels = list(labels)
    given: dict[int, dict[str, Any]] = {}
    # A new class that only the corrected rows hold must not stand in the way of their correction.
    changing = {label.row for label in labels}
    kept = (item.label for item in items if item.label and item.row not in changing)
    meant_by = _number_in if classes is None else ClassNames([*classes, *kept]).meant_by
    for label in labels:
        if label.row not in asked:
            raise InvalidInputError("row_not_asked", f"Row {label.row} is not one of the audit's. See its `items`.")
        text = cell_text(label.label)
        name = meant_by(text, label.row) if text.strip() else None
        answer = {"label": name, "skipped": label.skipped and name is None}
        if given.setdefault(label.row, answer)["label"] != name:
            both = quoted([given[label.row]["label"] or "", name or ""])
            raise InvalidInputError("conflicting_labels", f"Row {label.row} is given twice, as {both}. Keep one.")
    return [item.model_copy(update=given[item.row]) if item.row in given else item for item in items]


class ClassNames:
    def __init__(self, names: Iterable[str]) -> None:
        self._by_key: dict[str, set[str]] = defaultdict(set)
        for name in names:
            self._by_key[_key(name)].add(name)

    def meant_by(self, text: str, row: int) -> str:
        """A known class in any case or spacing, or else a new one."""
        # A downloaded CSV guards a name such as `=A` or `-` with an apostrophe.
        key = next((key for key in map(_key, (text, text.removeprefix("'"))) if self._by_key.get(key)), _key(text))
        alike = self._by_key[key]
        if exact := next((name for name in (text, text.strip()) if name in alike), None):
            return exact
        if len(alike) == 1:
            return next(iter(alike))
        near = alike or {name for other, names in self._by_key.items() if _is_near(key, other) for name in names}
        if near:
            raise InvalidInputError(
                "unclear_label",
                f"Row {row}: {quoted([text])} is no class, but is very like {quoted(sorted(near))}. Write the class as "
                "it is spelt. If it really is another one, name it in `new_classes`.",
            )
        if len(text) > LONGEST_NAME:
            raise InvalidInputError("unclear_label", f"Row {row}: {quoted([text])} is too long for a class's name.")
        alike.add(text.strip())
        return text.strip()


def _number_in(text: str, row: int) -> str:
    cells = Table(["label"], 1, lambda _: pl.Series([text]))
    try:
        (value,), _ = read_number_labels(cells, "label", cells.column("label"), is_source=True)
    except InvalidInputError:
        value = None
    if value is None:
        raise InvalidInputError(
            "not_a_number",
            f"Row {row}: {quoted([text])} is not plainly a number. Write it like 1234.5, or skip the row.",
        )
    return number_text(value)


def _key(name: str) -> str:
    return canonical(name_key(name).replace(" ", "")).casefold()


def _is_near(text: str, name: str) -> bool:
    """One letter added, dropped or changed, or two swapped."""
    if len(name) < SHORTEST_NEAR_MISS or abs(len(text) - len(name)) > 1:
        return False
    same = next((i for i, (a, b) in enumerate(zip(text, name, strict=False)) if a != b), min(len(text), len(name)))
    text = text[same:]
    name = name[same:]
    return text[1:] in (name, name[1:]) or text == name[1:] or text == name[1::-1] + name[2:]
