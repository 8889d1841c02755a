"""Read a label as people write it, and refuse one that is likely a slip."""

import re
from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from reprior.core.errors import InvalidInputError, quoted
from reprior.io.cells.categories import canonical
from reprior.io.cells.ordered_labels import read_number_labels
from reprior.io.labels.markers import is_marker, is_skip_word, marker_meanings
from reprior.io.labels.spellings import spelling_key, undecorated
from reprior.io.number_text import AMBIGUOUS_NUMBER, ZERO_PADDED
from reprior.io.table import Table
from reprior.numerics.bins import number_text

# In a shorter name, one other letter is as likely another class: cat and bat.
SHORTEST_NEAR_MISS = 5
LONGEST_NAME = 200
PLAIN_NUMBER = r"-?[0-9]{1,20}(\.[0-9]{1,30})?"


class ClassNames:
    """The classes so far. A new name joins them when it is first read."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_key: dict[str, set[str]] = defaultdict(set)
        for name in names:
            self._by_key[spelling_key(name)].add(name)

    def knows(self, text: str) -> bool:
        return bool(self._by_key.get(self._key_of(text)))

    def add(self, text: str) -> str:
        """A new class is spelt as an upload would spell it."""
        name = text.strip()
        if not name.endswith("."):  # As in U.S., the full stop may be a part of it.
            name = undecorated(name)
        if re.match("'[-=+@]", name):
            name = name[1:]
        if not re.fullmatch(ZERO_PADDED, name):
            name = canonical(name)
        self._by_key[spelling_key(name)].add(name)
        return name

    def near(self, text: str) -> set[str]:
        """The classes that this could be a slip for."""
        key = self._key_of(text)
        return {name for other, names in self._by_key.items() if _is_near(key, other) for name in names}

    def is_skip(self, text: str) -> bool:
        """A word such as `unsure` or N/A is, and so is −1 among classes that show it to be a marker."""
        if self.knows(text):
            return False
        name = text.strip().removeprefix("'")
        classes = set().union(*self._by_key.values()) if is_marker(name) else set()
        return is_skip_word(text) or (len(classes) > 1 and marker_meanings({name, *classes})[name] == "no label")

    def meant_by(self, text: str, row: int) -> str:
        """A known class in any letter case or spacing, or else a new one."""
        alike = self._by_key[self._key_of(text)]
        for name in (text, text.strip()):
            if name in alike:
                return name
        if len(alike) == 1:
            return next(iter(alike))
        near = alike or self.near(text)
        if near:
            raise InvalidInputError(
                "unclear_label",
                f"Row {row}: {quoted([text])} is no class, but is very like {quoted(sorted(near))}. Write the class as "
                "it is spelt. If it really is another one, name it in `new_classes`.",
            )
        if len(text) > LONGEST_NAME:
            raise InvalidInputError("unclear_label", f"Row {row}: {quoted([text])} is too long for a class's name.")
        return self.add(text)

    def _key_of(self, text: str) -> str:
        # A downloaded CSV guards a name such as `=A` or `-` with an apostrophe.
        unguarded = spelling_key(text.removeprefix("'"))
        key = spelling_key(text)
        return unguarded if not self._by_key.get(key) and self._by_key.get(unguarded) else key


def number_in(text: str, row: int) -> str:
    # Most labels are written as programs write numbers. The full rules take a thousand times as long.
    if re.fullmatch(PLAIN_NUMBER, text) and not re.fullmatch(AMBIGUOUS_NUMBER, text):
        return number_text(float(text))
    cells = Table(["label"], 1, lambda _: pl.Series([text]))
    try:
        values, _ = read_number_labels(cells, "label", cells.column("label"), is_source=True)
    except InvalidInputError:
        values = pl.Series([None])
    if values[0] is None:
        raise InvalidInputError(
            "not_a_number",
            f"Row {row}: {quoted([text])} is not plainly a number. Write it like 1234.5, or skip the row.",
        )
    return number_text(values[0])


def _is_near(text: str, name: str) -> bool:
    """One letter added, dropped or changed, or two swapped."""
    if len(name) < SHORTEST_NEAR_MISS or abs(len(text) - len(name)) > 1:
        return False
    differences = (place for place, (one, other) in enumerate(zip(text, name, strict=False)) if one != other)
    same = next(differences, min(len(text), len(name)))
    text = text[same:]
    name = name[same:]
    return text[1:] in (name, name[1:]) or text == name[1:] or text == name[1::-1] + name[2:]
