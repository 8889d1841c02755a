"""Decide what each column of a table is, and warn wherever that is a judgement."""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from reprior.core.errors import InvalidInputError, Notice
from reprior.core.read_options import ColumnType
from reprior.io.cells.categories import as_text, canonical, read_categories
from reprior.io.cells.dates import read_dates
from reprior.io.cells.markers import marker_notice, markers_in
from reprior.io.cells.matching import respelled_notice
from reprior.io.cells.measurements import read_words
from reprior.io.cells.numbers import Numbers, read_numbers
from reprior.io.cells.vectors import holds_vectors, part_names, read_vectors
from reprior.io.number_text import ZERO_PADDED, matches
from reprior.io.roles import RoleName
from reprior.io.table import Table

# Each category becomes a column of its own, so this bounds a model's width.
MAX_CATEGORIES = 128
# A summary lists this many of a column's values, each cut to this many characters.
LISTED_VALUES = 8
LONGEST_LISTED = 60
FEATURE_TYPES = ("number", "category", "text", "date", "vector", "score")
# Reasons to ignore a column. Other rows could overturn the uninformative ones.
IGNORED_BY_USER = "named in ignore_columns"
PART_OF_LABEL = "it is part of the label"
DATES = "it holds dates, which tend to tell source from target and not the classes"
EMPTY = "it is empty"
CONSTANT = "every row has the same value"
UNINFORMATIVE = (EMPTY, CONSTANT)
# A column may be an identifier if this share of its values are distinct, and it has this many rows or a telling name.
ID_DISTINCT_SHARE = 0.98
ID_FEWEST_ROWS = 20
# A spreadsheet's day numbers from 2009 to 2036. Few other columns lie wholly in so narrow a range.
RECENT_SERIALS = (40_000, 50_000)

INDEX_NAME = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__", re.IGNORECASE)
_ID_NAME = re.compile(r"(?i:(.*[\s_.-])?(id|uuid|key|index|no|nr|number))|.*[a-z](Id|ID)")
SURE_ID_NAME = re.compile(r"(?i:(.*[\s_.-])?(id|uuid))|.*[a-z](Id|ID)")
_POSTCODE_NAME = re.compile(r"(?i)(.*[\s_.-])?(zip|plz|(zip|post|postal)[\s_-]?code)")
_TIME_WORDS = (
    "date|datum|fecha|time|datetime|timestamp|ts|epoch|dt|dob|birthdate|birthday|born|opened|created|updated|since"
)
_TIME_NAME = re.compile(rf"(?i:(.*[\s_.-])?({_TIME_WORDS})([\s_.-].*)?|.*_(at|on)|day|month)|.*[a-z](Date|At)")
# 20240131, a spreadsheet's day number, or seconds, milliseconds or nanoseconds since 1970.
_TIME_NUMBER = r"^((19|20)\d\d[01]\d[0-3]\d|[2-4]\d{4}|1\d{9}(\d{3}){0,3})(\.\d*)?$"
# A digit before any letter, or after a currency such as USD.
_STARTS_LIKE_NUMBER = r"^[^\p{L}]*\d|^[A-Z]{3}\s*[-\d]"
_NUMBER_WITH_UNIT = r"^[-+<>~]?\d[\d.,]*\s?[\p{L}°/²³]{1,6}$"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){{1,2}}"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
# A month, a quarter or a week, as pandas writes a Period: 2024-01, 2024Q1, 2024-01-01/2024-01-07.
_PERIOD = r"(19|20)\d\d(-(0[1-9]|1[0-2])|-?Q[1-4]|-?W[0-5]\d|-\d\d-\d\d/\d{4}-\d\d-\d\d)"
_DATE = rf"(?i)^({_PERIOD}|({_DAY})([T, ]+\d\d?:\d\d.{{0,25}})?)$"
_UNSPACED_SCRIPT = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"


class Column(BaseModel):
    """How a column was read."""

    name: str
    type: ColumnType | Literal["label", RoleName, "judge", "rater", "prediction", "score", "ignored"]
    missing: int = 0
    first_missing_row: int | None = Field(None, description="For scores, counted from 0.")
    reason: str | None = None
    length: int | None = Field(None, description="For a vector.")
    first_word: str | None = Field(None, description="The first of its values that is not a number.")
    word_share: float | None = Field(None, description="The share of rows whose value is not a number.")
    values: dict[str, int] | None = Field(
        None, description="The commonest values with their counts, for categories, and for numbers that have only two."
    )


Described = tuple[Column, list[Notice]]


def with_vector_entries(columns: Iterable[Column]) -> list[Column]:
    """Each vector is followed by its entries, as columns of numbers."""
    expanded = []
    for column in columns:
        expanded.append(column)
        expanded += [Column(name=name, type="number") for name in part_names(column.name, column.length or 0)]
    return expanded


def describe_column(table: Table, name: str, wanted: ColumnType | None) -> Described:
    """`wanted` is the type that the user gave the column. Without one, the type is guessed."""
    if wanted == "vector" or (wanted is None and holds_vectors(table.cells(name))):
        vectors = read_vectors(table, name)
        missing = int(np.isnan(vectors).all(axis=1).sum())
        return Column(name=name, type="vector", missing=missing, length=vectors.shape[1]), []
    text = as_text(table.column(name))
    column, warnings = _describe_as(table, name, text, wanted) if wanted else _describe_by_guess(table, name, text)
    if column.type != "number":
        column.first_word, column.word_share = _words_in_sample(text)
    return column, warnings


def describe_plain_numbers(name: str, values: np.ndarray, classes: int) -> Described | None:
    """A shortcut to `describe_column` for one of the `plain_columns`. It gives None if that needs a closer look."""
    if any(pattern.fullmatch(name) for pattern in (INDEX_NAME, _ID_NAME, _POSTCODE_NAME, _TIME_NAME)):
        return None
    rows = len(values)
    known = values[~np.isnan(values)]
    distinct = len(np.unique(known))
    may_be_id = rows >= ID_FEWEST_ROWS and distinct >= ID_DISTINCT_SHARE * rows and (known == known.round()).all()
    may_be_constant = distinct < min(2, rows)
    may_copy_label = distinct <= classes and rows >= 10 * classes
    if may_be_id or may_be_constant or may_copy_label:
        return None
    column = Column(name=name, type="number", missing=rows - len(known), word_share=0)
    if distinct == 2:
        column.values = _counts_of_numbers(known)
    return column, _number_warnings(name, values, is_guessed=True)


def commonest_values(values: pl.Series) -> dict[str, int]:
    counts = values.alias("value").drop_nulls().str.slice(0, LONGEST_LISTED).value_counts()
    return dict(counts.sort("count", "value", descending=[True, False]).head(LISTED_VALUES).iter_rows())


def _counts_of_numbers(known: np.ndarray) -> dict[str, int]:
    values, counts = np.unique(known, return_counts=True)
    return {canonical(str(values[each])): int(counts[each]) for each in np.argsort(-counts, kind="stable")}


def _describe_as(table: Table, name: str, text: pl.Series, kind: ColumnType) -> Described:
    if kind == "number":
        return _describe_numbers(table, name, text, read_numbers(table, name), is_guessed=False)
    if kind == "date":
        return Column(name=name, type=kind, missing=read_dates(table, name).null_count()), []
    return _describe_words(name, kind, text if kind == "text" else read_categories(text))


def _describe_by_guess(table: Table, name: str, text: pl.Series) -> Described:
    present = text.drop_nulls()
    if present.is_empty():
        return _ignored(name, "empty_column", EMPTY)
    if INDEX_NAME.fullmatch(name):
        return _ignored(name, "index_column", "it has no name, like a saved row index")
    if _mostly(present, _DATE) or (_TIME_NAME.fullmatch(name) and _mostly(present, _TIME_NUMBER)):
        return _ignored(name, "date_column", DATES)

    may_be_numbers = not _POSTCODE_NAME.fullmatch(name) and present.str.contains(_STARTS_LIKE_NUMBER).any()
    numbers = read_numbers(table, name) if may_be_numbers else None
    if numbers and _are_numbers(table, text, numbers):
        ignored = _uninformative(name, "number", numbers.values)
        return ignored or _describe_numbers(table, name, text, numbers, is_guessed=True)

    kind: ColumnType = "text" if _is_free_text(present) else "category"
    values = text if kind == "text" else read_categories(text)
    if ignored := _uninformative(name, kind, values):
        return ignored
    column, warnings = _describe_words(name, kind, values)
    if numbers and (4 * numbers.values.count() > len(present) or _mostly(present, _NUMBER_WITH_UNIT)):
        message = f"Column {name!r} holds numbers with words, units or leading zeros, and was read as {kind}."
        warnings.insert(0, Notice(code="mixed_column", message=f"{message} column_types overrides that."))
    return column, warnings


def _describe_numbers(table: Table, name: str, text: pl.Series, as_written: Numbers, is_guessed: bool) -> Described:
    numbers, readings = read_words(table, text, as_written)
    warnings = stray_warnings(name, text, numbers) + _number_warnings(name, numbers.values.to_numpy(), is_guessed)
    if readings:
        warnings.append(respelled_notice(name, readings))
    column = Column(name=name, type="number", missing=numbers.values.null_count())
    column.first_word, column.word_share = _words_among(text, numbers)
    known = numbers.values.drop_nulls()
    if known.head(100).n_unique() <= 2 and known.n_unique() == 2:
        column.values = _counts_of_numbers(known.to_numpy())
    return column, warnings


def _describe_words(name: str, kind: ColumnType, values: pl.Series) -> Described:
    warnings = []
    if kind == "category" and values.n_unique() > MAX_CATEGORIES:
        message = f"Column {name!r} has {values.n_unique()} values. The {MAX_CATEGORIES} commonest are told apart."
        warnings.append(Notice(code="many_categories", message=message))
    listed = commonest_values(values) if kind == "category" else None
    return Column(name=name, type=kind, missing=values.null_count(), values=listed), warnings


def _uninformative(name: str, kind: ColumnType, values: pl.Series) -> Described | None:
    """The column as an ignored one, if a model should not learn from it."""
    if len(values) > 1 and values.eq_missing(values[0]).all():
        return _ignored(name, "constant_column", CONSTANT)
    if kind != "text" and _is_identifier(name, values):
        return _ignored(name, "id_column", "it looks like an identifier, which would give away the order of the rows")
    return None


def _ignored(name: str, code: str, reason: str) -> Described:
    message = f"Column {name!r} is not used: {reason}. column_types overrides that."
    return Column(name=name, type="ignored", reason=reason), [Notice(code=code, message=message)]


def _sample(present: pl.Series) -> pl.Series:
    return present.gather_every(1 + len(present) // 10_000)


def _mostly(present: pl.Series, pattern: str) -> bool:
    sample = _sample(present)
    return sample.str.contains(pattern).sum() > 0.8 * len(sample)


def _words_in_sample(text: pl.Series) -> tuple[str | None, float]:
    # Each word is looked at in Python, so the sample is small.
    cells = text.gather_every(1 + len(text) // 2000)
    table = Table(["cells"], len(cells), lambda _: cells, decimal=".")
    return _words_among(cells, read_words(table, cells, read_numbers(table, "cells")).numbers)


def _words_among(text: pl.Series, numbers: Numbers) -> tuple[str | None, float]:
    """The first cell that is no number, and the share of such cells."""
    words = text.filter(numbers.stray)
    return words[0][:60] if len(words) else None, len(words) / len(text)


def _are_numbers(table: Table, text: pl.Series, numbers: Numbers) -> bool:
    """A few words among them are taken for missing values. More are, if the numbers are too varied for categories."""
    present = text.drop_nulls()
    count = numbers.values.count()
    are_padded_codes = matches(present, ZERO_PADDED).any() and matches(present, r"\d+").all()
    if not count or are_padded_codes:
        return False
    if numbers.stray.sum() <= count / 9:
        return True
    if numbers.values.n_unique() <= 8:
        return False
    if text.filter(numbers.stray).n_unique() <= MAX_CATEGORIES:  # Most may be a limit, such as <0.5.
        numbers = read_words(table, text, numbers).numbers
    return numbers.stray.sum() < numbers.values.count()


def _is_free_text(present: pl.Series) -> bool:
    sample = _sample(present)
    most_categories = min(MAX_CATEGORIES, len(present) / 2)
    # The sample mostly settles it, and counting a million texts takes much memory.
    is_varied = sample.n_unique() > most_categories or present.n_unique() > most_categories
    # In a script without spaces, two characters count as a word.
    words = sample.str.count_matches(r"\S+") + sample.str.count_matches(_UNSPACED_SCRIPT) / 2
    return is_varied and words.sum() >= 3 * len(sample)


def _is_identifier(name: str, values: pl.Series) -> bool:
    """In a file sorted by class, a row number predicts the label perfectly, and means nothing in the target."""
    known = values.drop_nulls()
    distinct = known.n_unique()
    is_text = known.dtype == pl.String
    if not is_text and not (known == known.round()).all():
        return False
    if not is_text and SURE_ID_NAME.fullmatch(name) and distinct > MAX_CATEGORIES:
        return True
    if distinct < ID_DISTINCT_SHARE * len(values):
        return False
    if _ID_NAME.fullmatch(name):
        return True
    if len(values) < ID_FEWEST_ROWS:
        return False
    # Row numbers rise, or if the rows were shuffled, they fill their range with few gaps.
    return is_text or known.is_sorted() or bool(np.ptp(known.to_numpy()) < 1.05 * len(values))


def _number_warnings(name: str, values: np.ndarray, is_guessed: bool) -> list[Notice]:
    markers = markers_in(values)
    if len(markers):
        return [marker_notice(name, markers)]
    may_be_dates = RECENT_SERIALS[0] <= np.fmin.reduce(values) < np.fmax.reduce(values) < RECENT_SERIALS[1]
    if not (is_guessed and may_be_dates):
        return []
    message = (
        f"Column {name!r} is read as numbers, but they may be a spreadsheet's serial dates. If so, put it in "
        "ignore_columns, or give it the type `date` in column_types."
    )
    return [Notice(code="serial_dates", message=message)]


def stray_warnings(name: str, cells: pl.Series, numbers: Numbers) -> list[Notice]:
    """Warns of the cells that are no numbers. If they are the majority, the column is refused."""
    rows = numbers.stray.arg_true()
    if rows.is_empty():
        return []
    example = f"{str(cells[rows[0]])[:60]!r} in data row {rows[0] + 1}"
    if len(rows) > numbers.values.count():
        raise InvalidInputError("not_a_number", f"Column {name!r} must hold numbers, but has {example}.")
    message = f"Column {name!r} has {len(rows)} values that are not numbers, such as {example}. They count as missing."
    return [Notice(code="stray_values", message=message)]
