"""Decide what each column of a table is, and say so wherever that is a judgement."""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from reprior.core.errors import InvalidInputError, Notice
from reprior.core.read_options import ColumnType
from reprior.io.cells.categories import as_text, read_categories
from reprior.io.cells.dates import read_dates
from reprior.io.cells.markers import marker_notice, markers_in
from reprior.io.cells.numbers import Numbers, read_numbers
from reprior.io.cells.vectors import holds_vectors, part_names, read_vectors
from reprior.io.table import Table

# Each becomes a column of its own, so this bounds a model's width.
MAX_CATEGORIES = 128
FEATURE_TYPES = ("number", "category", "text", "date", "vector", "score")
# Reasons to ignore a column that other rows could overturn.
UNINFORMATIVE = EMPTY, CONSTANT = "it is empty", "every row has the same value"
DATES = "it holds dates, which tend to tell source from target and not the classes"
INDEX_NAME = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__", re.IGNORECASE)
_ID_NAME = re.compile(r"(?i:(.*[\s_.-])?(id|uuid|key|index|no|nr|number))|.*[a-z](Id|ID)")
_SURE_ID_NAME = re.compile(r"(?i:(.*[\s_.-])?(id|uuid))|.*[a-z](Id|ID)")
_POSTCODE_NAME = re.compile(r"(?i)(.*[\s_.-])?(zip|plz|(zip|post|postal)[\s_-]?code)")
_TIME_WORDS = (
    "date|datum|fecha|time|datetime|timestamp|ts|epoch|dt|dob|birthdate|birthday|born|opened|created|updated|since"
)
_TIME_NAME = re.compile(rf"(?i:(.*[\s_.-])?({_TIME_WORDS})([\s_.-].*)?|.*_(at|on)|day|month)|.*[a-z](Date|At)")
# A spreadsheet's day numbers from 2009 to 2036. Few other columns lie wholly in so narrow a range.
RECENT_SERIALS = (40_000, 50_000)
# 20240131, a spreadsheet's day number, or seconds, milliseconds or nanoseconds since 1970.
_TIME_NUMBER = r"^((19|20)\d\d[01]\d[0-3]\d|[2-4]\d{4}|1\d{9}(\d{3}){0,3})(\.\d*)?$"
_WITH_UNIT = r"^[-+<>~]?\d[\d.,]*\s?[\p{L}°/²³]{1,6}$"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){{1,2}}"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_DATE = rf"(?i)^({_DAY})([T, ]+\d\d?:\d\d.{{0,25}})?$"


class Column(BaseModel):
    """How a column was read."""

    name: str
    type: ColumnType | Literal["label", "id", "group", "domain", "score", "ignored"]
    missing: int = 0
    reason: str | None = None
    length: int | None = Field(None, description="For a vector.")
    first_word: str | None = Field(None, description="One of its values, if most of them are not numbers.")


def with_parts(columns: Iterable[Column]) -> list[Column]:
    """Each vector is followed by its entries, as columns of numbers."""
    return [
        part
        for column in columns
        for part in [
            column,
            *(Column(name=name, type="number") for name in part_names(column.name, column.length or 0)),
        ]
    ]


def describe_column(table: Table, name: str, wanted: ColumnType | None) -> tuple[Column, list[Notice]]:
    if wanted == "vector" or (wanted is None and holds_vectors(table.cells(name))):
        vectors = read_vectors(table, name)
        missing = int(np.isnan(vectors).all(axis=1).sum())
        return Column(name=name, type="vector", missing=missing, length=vectors.shape[1]), []
    text = as_text(table.column(name))
    column, warnings = _describe_cells(table, name, wanted, text, present := text.drop_nulls())
    if column.type != "number":
        column.first_word = _first_word(_sample(present))
    return column, warnings


def describe_plain_numbers(name: str, values: np.ndarray, classes: int) -> tuple[Column, list[Notice]] | None:
    """What `describe_column` says of a column from `plain_columns`, where nothing about it needs a closer look."""
    known = values[~np.isnan(values)]
    distinct = len(np.unique(known))
    if any(pattern.fullmatch(name) for pattern in (INDEX_NAME, _ID_NAME, _POSTCODE_NAME, _TIME_NAME)):
        return None
    may_be_id = len(values) >= 20 and distinct >= 0.98 * len(values) and (known == known.round()).all()
    if may_be_id or distinct < min(2, len(values)) or (distinct <= classes and len(values) >= 10 * classes):
        return None
    return Column(name=name, type="number", missing=len(values) - len(known)), number_warnings(name, values, True)


def _first_word(cells: pl.Series) -> str | None:
    numbers = read_numbers(Table(["cells"], len(cells), lambda _: cells, decimal="."), "cells")
    return cells.filter(numbers.stray)[0][:60] if numbers.stray.sum() > numbers.values.count() else None


def _describe_cells(
    table: Table, name: str, wanted: ColumnType | None, text: pl.Series, present: pl.Series
) -> tuple[Column, list[Notice]]:
    def ignored(code: str, reason: str) -> tuple[Column, list[Notice]]:
        message = f"Column {name!r} is not used: {reason}. column_types overrides that."
        return Column(name=name, type="ignored", reason=reason), [Notice(code=code, message=message)]

    if wanted is None:
        if present.is_empty():
            return ignored("empty_column", EMPTY)
        if INDEX_NAME.fullmatch(name):
            return ignored("index_column", "it has no name, like a saved row index")
        if _mostly(present, _DATE) or (_TIME_NAME.fullmatch(name) and _mostly(present, _TIME_NUMBER)):
            return ignored("date_column", DATES)

    may_be_numbers = wanted is None and not _POSTCODE_NAME.fullmatch(name) and _has_digits(present)
    numbers = read_numbers(table, name) if wanted == "number" or may_be_numbers else None
    kind = wanted or _guess_type(present, numbers)
    if kind == "date":
        values = read_days(table, name)
    elif kind == "text":
        values = text
    else:
        values = numbers.values if numbers and kind == "number" else read_categories(text)
    if wanted is None:
        if table.rows > 1 and values.eq_missing(values[0]).all():
            return ignored("constant_column", CONSTANT)
        if kind != "text" and _is_identifier(name, values):
            return ignored("id_column", "it looks like an identifier, which would give away the order of the rows")

    column = Column(name=name, type=kind, missing=values.null_count())
    if numbers and kind == "number":
        return column, stray_warnings(name, text, numbers) + number_warnings(name, values.to_numpy(), wanted is None)
    warnings = []
    if numbers and (4 * numbers.values.count() > len(present) or _mostly(present, _WITH_UNIT)):
        message = f"Column {name!r} holds numbers with words, units or leading zeros, and was read as {kind}."
        warnings.append(Notice(code="mixed_column", message=f"{message} column_types overrides that."))
    if kind == "category" and values.n_unique() > MAX_CATEGORIES:
        message = f"Column {name!r} has {values.n_unique()} values. The {MAX_CATEGORIES} commonest are told apart."
        warnings.append(Notice(code="many_categories", message=message))
    return column, warnings


def number_warnings(name: str, values: np.ndarray, is_guessed: bool) -> list[Notice]:
    if len(markers := markers_in(values)):
        return [marker_notice(name, markers)]
    first = np.fmin.reduce(values)
    last = np.fmax.reduce(values)
    if not (is_guessed and RECENT_SERIALS[0] <= first < last < RECENT_SERIALS[1]):
        return []
    message = (
        f"Column {name!r} is read as numbers, but they may be a spreadsheet's serial dates. If so, put it in "
        "ignore_columns, or give it the type `date` in column_types."
    )
    return [Notice(code="serial_dates", message=message)]


def stray_warnings(name: str, cells: pl.Series, numbers: Numbers) -> list[Notice]:
    rows = numbers.stray.arg_true()
    if rows.is_empty():
        return []
    example = f"{str(cells[rows[0]])[:60]!r} in data row {rows[0] + 1}"
    if len(rows) > numbers.values.count():
        raise InvalidInputError("not_a_number", f"Column {name!r} must hold numbers, but has {example}.")
    message = f"Column {name!r} has {len(rows)} values that are not numbers, such as {example}. They count as missing."
    return [Notice(code="stray_values", message=message)]


def read_days(table: Table, name: str) -> pl.Series:
    """Days since 1970."""
    return read_dates(table, name).cast(pl.Int32).cast(pl.Float64)


def _sample(present: pl.Series) -> pl.Series:
    return present.gather_every(1 + len(present) // 10_000)


def _mostly(present: pl.Series, pattern: str) -> bool:
    sample = _sample(present)
    return sample.str.contains(pattern).sum() > 0.8 * len(sample)


def _has_digits(present: pl.Series) -> bool:
    return bool(present.str.contains(r"^[^\p{L}]*\d|^[A-Z]{3}\s*[-\d]").any())


def _guess_type(present: pl.Series, numbers: Numbers | None) -> ColumnType:
    if numbers and numbers.values.count():
        count = numbers.values.count()
        stray = int(numbers.stray.sum())
        padded_codes = present.str.contains(r"^0\d+$").any() and present.str.contains(r"^\d+$").all()
        if not padded_codes and (stray <= count / 9 or (stray < count and numbers.values.n_unique() > 8)):
            return "number"
    words = _sample(present).str.count_matches(r"\S+")
    unspaced = _sample(present).str.count_matches(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]") / 2
    # The sample mostly settles it, and counting a million texts takes much memory.
    varied = any(cells.n_unique() > min(MAX_CATEGORIES, len(present) / 2) for cells in (_sample(present), present))
    return "text" if varied and (words + unspaced).mean() >= 3 else "category"  # type: ignore[operator]


def _is_identifier(name: str, values: pl.Series) -> bool:
    """In a file sorted by class, a row number predicts the label perfectly, and means nothing in the target."""
    known = values.drop_nulls()
    distinct = known.n_unique()
    is_text = known.dtype == pl.String
    if not is_text and not (known == known.round()).all():
        return False
    if _SURE_ID_NAME.fullmatch(name) and distinct > MAX_CATEGORIES and not is_text:
        return True
    if distinct < 0.98 * len(values):
        return False
    if _ID_NAME.fullmatch(name) or len(values) < 20:
        return bool(_ID_NAME.fullmatch(name))
    return is_text or known.is_sorted() or bool(np.ptp(known.cast(pl.Float64).to_numpy()) < 1.05 * len(values))


def label_copy_warnings(table: Table, column: Column, labels: pl.Series) -> list[Notice]:
    """Such as `species_name` beside `label`: a model would learn nothing else."""
    if column.type not in ("number", "category"):
        return []
    pairs = pl.DataFrame({"value": table.column(column.name), "label": labels}).drop_nulls("label")
    classes = pairs["label"].n_unique()
    if classes < 2 or len(pairs) < 10 * classes or pairs["value"].n_unique() != classes or pairs.n_unique() != classes:
        return []
    message = (
        f"Column {column.name!r} is the label by another name. Unless it is a real input, put it in ignore_columns."
    )
    return [Notice(code="label_copy", message=message)]
