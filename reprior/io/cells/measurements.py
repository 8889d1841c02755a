"""Read the words in a feature's column of numbers: a limit such as >13, a truth value, or a word for no value."""

from typing import NamedTuple

import polars as pl

from reprior.io.cells.categories import as_text
from reprior.io.cells.matching import means_no_value, truth_value
from reprior.io.cells.numbers import Numbers, read_numbers
from reprior.io.table import Table

# What stands around a value that an instrument or a form cut off: >13, ≤0.5, "less than 5", 65+.
_LIMIT_MARKS = r"(?i)^([<>]=?|[≤≥＜＞~≈]|(less|more|greater) than|under|over|below|above)\s*|\s*(\+|or (more|less))$"


class Measurements(NamedTuple):
    numbers: Numbers
    # The number that each of the words was read as, or None for no value.
    readings: dict[str, float | None]


def read_words(table: Table, cells: pl.Series, numbers: Numbers, is_flag: bool = False) -> Measurements:
    """`numbers` are the `cells` as they were written. A flag is a column that held only 0 and 1 in the source."""
    if not numbers.stray.any():
        return Measurements(numbers, {})
    text = as_text(cells).set(~numbers.stray, None)
    words = text.drop_nulls().unique()
    readings: dict[str, float | None] = {**dict.fromkeys(filter(means_no_value, words)), **_limits(table, words)}
    if is_flag:
        readings |= {word: float(truth) for word in words if (truth := truth_value(word)) is not None}
    read = text.replace_strict(readings, default=None, return_dtype=pl.Float64)
    is_read = text.is_in(list(readings)).fill_null(False)
    return Measurements(Numbers(numbers.values.fill_null(read), numbers.stray & ~is_read), readings)


def word_share(cells: pl.Series, numbers: Numbers) -> float:
    """The share of the rows that hold neither a number nor a word for no value."""
    words = as_text(cells).filter(numbers.stray)
    blanks = list(filter(means_no_value, words.unique()))
    return len(words.filter(~words.is_in(blanks))) / len(cells)


def _limits(table: Table, words: pl.Series) -> dict[str, float]:
    """A value beyond a limit counts as that limit."""
    limits = words.filter(words.str.contains(_LIMIT_MARKS))
    if limits.is_empty():
        return {}
    bare = limits.str.replace_all(_LIMIT_MARKS, "")
    shown_mark = next(iter(table.used_marks)) if len(table.used_marks) == 1 else None
    mark = table.decimal or shown_mark or table.source_decimal or "."
    values = read_numbers(Table(["limits"], len(bare), lambda _: bare, decimal=mark), "limits").values
    return {word: value for word, value in zip(limits, values, strict=True) if value is not None}
