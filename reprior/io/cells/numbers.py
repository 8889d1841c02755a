"""Read a table's columns as numbers, with the decimal mark that the file shows or the user names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from reprior.core.checkpoints import checkpoint
from reprior.core.errors import InvalidInputError
from reprior.io import number_text
from reprior.io.number_text import AMBIGUOUS_NUMBER, ZERO_PADDED, matches, parse_floats, parse_numbers
from reprior.io.table import BATCH_CELLS, SHORT_ROWS, Table

MISSING_WORDS = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "–", "—", ".", r"\n"]
_JSON_NUMBER_TYPES = {int, float, type(None)}


@dataclass(frozen=True)
class Numbers:
    values: pl.Series  # null where the cell is missing or stray
    stray: pl.Series  # true where the cell holds something that is no finite number


def read_numbers(table: Table, name: str) -> Numbers:
    cells = table.column(name)
    if cells.dtype.is_numeric():
        values = cells.cast(pl.Float64).fill_nan(None)
        return _finite(values, is_missing=values.is_null())
    values = parse_floats(cells)
    if table.decimal == "," or not _are_plain(cells, values):
        return _read_formatted(table, name, cells)
    if cells.head(1000).str.contains(".", literal=True).any():
        table.used_marks.add(".")
    return _finite(values, is_missing=values.is_null() | values.is_nan())


def _are_plain(cells: pl.Series, values: pl.Series) -> bool:
    """Most columns are written as programs write numbers, and need none of the slower rules."""
    if values.null_count() != cells.null_count() + (cells == "").sum():
        return False
    with_point = cells.filter(cells.str.contains(".", literal=True)).head(1000)
    return with_point.is_empty() or not matches(with_point, AMBIGUOUS_NUMBER).all()


def _read_formatted(table: Table, name: str, cells: pl.Series) -> Numbers:
    cells = number_text.with_ascii_digits(cells)
    text = number_text.without_formatting(cells)
    proven_marks = number_text.proven_decimal_marks(text)
    mark = table.decimal or _decimal_mark(table, name, text, proven_marks)
    if text.str.contains(mark, literal=True).any():
        table.used_marks.add(mark)
    values = parse_numbers(text, mark)
    other_mark = number_text.other_mark(mark)
    if other_mark in proven_marks:
        # A cell that only the other mark can explain is not ambiguous.
        values = values.fill_null(parse_numbers(text, other_mark))
    is_percent = cells.str.contains("%", literal=True).fill_null(False)
    values = values.zip_with(~is_percent, values / 100)
    is_missing = cells.str.strip_chars().str.to_lowercase().is_in(MISSING_WORDS).fill_null(True)
    return _finite(values, is_missing)


def _finite(values: pl.Series, is_missing: pl.Series) -> Numbers:
    is_finite = values.is_finite().fill_null(False)
    return Numbers(values.set(~is_finite, None), stray=~is_finite & ~is_missing)


def _decimal_mark(table: Table, name: str, text: pl.Series, own_marks: set[str]) -> str:
    """Cells such as 1,234 do not settle it. The rest of the column does, or the other columns, or the user must."""
    is_ambiguous = matches(text, AMBIGUOUS_NUMBER)
    # One mistyped cell must not turn a whole column of 1.234 into thousands.
    has_enough_proof = 10 * text.filter(~is_ambiguous).str.contains("[.,]").sum() > is_ambiguous.sum()
    if not is_ambiguous.any() or (has_enough_proof and len(own_marks) == 1):
        return "," if own_marks == {","} else "."
    other_marks = _marks_of_other_columns(table, name)
    has_commas = text.filter(is_ambiguous).str.contains(",", literal=True).any()
    if not has_commas and "," not in other_marks and table.delimiter != ";":
        return "."
    all_marks = own_marks | other_marks
    if len(all_marks) == 1:
        return all_marks.pop()
    if table.source_decimal:
        return table.source_decimal
    row = int(is_ambiguous.arg_true()[0])
    raise InvalidInputError(
        "ambiguous_number",
        f"In column {name!r}, data row {row + 1}, {text[row]!r} could have a decimal mark or a thousands mark. "
        "Send decimal=. or decimal=, to say which is the file's decimal mark.",
    )


def _marks_of_other_columns(table: Table, name: str) -> set[str]:
    if table.marks_by_column is None:
        positions = enumerate(table.names[:200])
        table.marks_by_column = {other: _marks_if_numbers(table.load(position)) for position, other in positions}
    own_name = table.find(name)
    return {mark for other, marks in table.marks_by_column.items() if other != own_name for mark in marks}


def _marks_if_numbers(cells: pl.Series) -> set[str]:
    """Only a column of numbers shows a decimal mark. An address such as 192.168.100.200 does not."""
    if cells.dtype != pl.String:
        return set()
    text = number_text.without_formatting(cells.head(2000))
    are_numbers = number_text.fits_a_decimal_mark(text).sum() > 0.9 * text.count()
    return number_text.proven_decimal_marks(text) if are_numbers else set()


def read_number_columns(table: Table, names: list[str]) -> tuple[np.ndarray, dict[str, Numbers]]:
    """A matrix of (rows, names) with NaN where there is no number, and the columns that hold stray cells."""
    if (matrix := sent_numbers(table, names)) is not None:
        return matrix, {}
    columns = plain_columns(table, names)
    with_strays = {}
    for name in names:
        if name in columns:
            continue
        if not table.is_parsed and (typed := typed_numbers(table.column(name))) is not None:
            columns[name] = typed
        else:
            numbers = read_numbers(table, name)
            columns[name] = numbers.values.to_numpy()
            if numbers.stray.any():
                with_strays[name] = numbers
    return np.column_stack([columns[name] for name in names]), with_strays


def sent_numbers(table: Table, names: list[str]) -> np.ndarray | None:
    """A matrix of (rows, names) with NaN for null, if a request sent only finite numbers and nulls in these columns."""
    if table.values is None:
        return None
    matrix = np.empty((len(names), table.rows))
    for row, name in enumerate(names):
        floats = as_floats(table.values[table.position(name)]) if table.find(name) else None
        if floats is None:
            return None
        matrix[row] = floats
    return None if np.isinf(matrix).any() else matrix.T


def as_floats(cells: Sequence[Any] | np.ndarray) -> np.ndarray | None:
    """With NaN for null. None unless a request's column holds only numbers and nulls."""
    if isinstance(cells, np.ndarray):
        return cells.astype(float, copy=False) if cells.dtype.kind in "iuf" else None
    if not _JSON_NUMBER_TYPES.issuperset(map(type, cells)):
        return None
    try:
        return np.fromiter(cells, float, len(cells))
    except OverflowError:
        return None


def plain_columns(table: Table, names: list[str]) -> dict[str, np.ndarray]:
    """A short table's columns that hold only finite numbers as programs write them, with NaN for an empty cell."""
    if table.rows > SHORT_ROWS or table.decimal == ",":
        return {}
    plain: dict[str, np.ndarray] = {}
    step = 1 + BATCH_CELLS // table.rows
    for start in range(0, len(names), step):
        columns = {name: table.load(table.position(name)) for name in names[start : start + step]}
        checkpoint()
        plain |= _plain_texts(table, {name: cells for name, cells in columns.items() if cells.dtype == pl.String})
        plain |= {name: values for name, cells in columns.items() if (values := typed_numbers(cells)) is not None}
    return plain


def typed_numbers(cells: pl.Series) -> np.ndarray | None:
    """With NaN for an empty cell. None unless the column's type is one of numbers, and all are finite."""
    if not cells.dtype.is_numeric():
        return None
    values = cells.to_numpy().astype(float)
    return None if np.isinf(values).any() else values


def _plain_texts(table: Table, columns: dict[str, pl.Series]) -> dict[str, np.ndarray]:
    if not columns:
        return {}
    cells = pl.concat(columns.values(), rechunk=True).fill_null("")

    def by_column(series: pl.Series) -> np.ndarray:
        return series.to_numpy().reshape(len(columns), table.rows)

    values = by_column(parse_floats(cells))
    are_all_numbers = (np.isfinite(values) | by_column(cells == "")).all(axis=1)
    has_padded_code = by_column(matches(cells, ZERO_PADDED)).any(axis=1)
    with_point = by_column(cells.str.contains(".", literal=True))
    has_point = with_point.any(axis=1)
    proves_point = (with_point & ~by_column(matches(cells, AMBIGUOUS_NUMBER))).any(axis=1)
    is_plain = are_all_numbers & ~has_padded_code & (proves_point | ~has_point)
    if (has_point & is_plain).any():
        table.used_marks.add(".")
    return {name: values[position] for position, name in enumerate(columns) if is_plain[position]}
