"""Read cells as numbers, however the file's locale writes them."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from reprior.core.checkpoints import checkpoint
from reprior.core.errors import InvalidInputError
from reprior.io.table import BATCH_CELLS, Table

MISSING_WORDS = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "–", "—", ".", r"\n"]
_UNITS = r"\s*[$€£¥₹%]\s*|^\s*(USD|EUR|GBP|CHF)|(USD|EUR|GBP|CHF)\s*$"
_SPACED_GROUPS = r"^[-+]?\d{1,3}([\s'’]\d{3})+([.,]\d*)?$"
_EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_TO_ASCII = dict(zip("−–０１２３４５６７８９．，－＋％", "--0123456789.,-+%", strict=True))
SHORT_ROWS = 5000
MANY_COLUMNS = 8
_JSON_NUMBERS = {int, float, type(None)}
_WRITTEN_WITH = {
    ".": r"^[-+]?(\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})?(\.\d*)?([eE][-+]?\d+)?$",
    ",": r"^[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)?(,\d*)?([eE][-+]?\d+)?$",
}


@dataclass(frozen=True)
class Numbers:
    values: pl.Series  # null where the cell is missing or stray
    stray: pl.Series  # true where the cell holds something that is no finite number


def read_numbers(table: Table, name: str) -> Numbers:
    cells = table.column(name)
    if cells.dtype.is_numeric():
        values = cells.cast(pl.Float64).fill_nan(None)
        return _finite(values, values.is_null())
    if (plain := _plain(table, cells)) is not None:
        if cells.head(1000).str.contains(".", literal=True).any():
            table.used_marks.add(".")
        return _finite(plain, plain.is_null() | plain.is_nan())
    cells = cells.str.replace_many(_TO_ASCII)
    text = _bare(cells)
    marks = _marks(text)
    mark = table.decimal or _decimal_mark(table, name, text, marks)
    if text.str.contains(mark, literal=True).any():
        table.used_marks.add(mark)
    values = _parse(text, mark)
    if marks - {mark}:
        # A cell that only the other mark can explain is not ambiguous.
        values = values.fill_null(_parse(text, "," if mark == "." else "."))
    values = values.zip_with(~cells.str.contains("%", literal=True).fill_null(False), values / 100)
    return _finite(values, cells.str.strip_chars().str.to_lowercase().is_in(MISSING_WORDS).fill_null(True))


def read_number_columns(table: Table, names: list[str]) -> tuple[np.ndarray, dict[str, Numbers]]:
    """(rows, names) with NaN where there is no number, and the columns that hold stray cells."""
    if (values := json_numbers(table, names)) is not None:
        return values, {}
    plain = plain_columns(table, names)
    columns = {name: read_numbers(table, name) for name in names if name not in plain}
    values = np.column_stack([plain[name] if name in plain else columns[name].values.to_numpy() for name in names])
    return values, {name: numbers for name, numbers in columns.items() if numbers.stray.any()}


def json_numbers(table: Table, names: list[str]) -> np.ndarray | None:
    """(rows, names), NaN for null, if a request sent nothing but finite numbers and nulls in these columns."""
    columns = [table.values_of(name) or () for name in names]
    if not all(cells and _JSON_NUMBERS.issuperset(map(type, cells)) for cells in columns):
        return None
    try:
        values = np.fromiter(chain.from_iterable(columns), float).reshape(len(names), table.rows).T
    except OverflowError:
        return None
    return None if np.isinf(values).any() else values


def _plain(table: Table, cells: pl.Series) -> pl.Series | None:
    """Most columns are written as programs write numbers, and need none of the slower rules."""
    values = cells.cast(pl.Float64, strict=False)
    if table.decimal == "," or values.null_count() != cells.null_count() + (cells == "").sum():
        return None
    pointed = cells.filter(cells.str.contains(".", literal=True)).head(1000)
    return values if pointed.is_empty() or not pointed.str.contains(_EITHER_MARK).all() else None


def _finite(values: pl.Series, missing: pl.Series) -> Numbers:
    finite = values.is_finite().fill_null(False)
    return Numbers(values.set(~finite, None), ~finite & ~missing)


def _bare(cells: pl.Series) -> pl.Series:
    text = cells.str.replace_all(_UNITS, "").str.strip_chars().str.strip_prefix("'")
    text = text.str.replace(r"^\((.+)\)$", "-$1").str.replace(r"^(\d.*)-$", "-$1")
    # Only between groups of three: 5'11 and "1 2" are not 511 and 12.
    return text.zip_with(~text.str.contains(_SPACED_GROUPS).fill_null(False), text.str.replace_all(r"[\s'’]", ""))


def _parse(text: pl.Series, mark: str) -> pl.Series:
    plain = text.str.replace_all("," if mark == "." else ".", "", literal=True).str.replace(",", ".", literal=True)
    return plain.cast(pl.Float64, strict=False).set(~text.str.contains(_WRITTEN_WITH[mark]).fill_null(False), None)


def _marks(text: pl.Series) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    point, comma = (text.str.contains(pattern) & text.str.contains(r"\d") for pattern in _WRITTEN_WITH.values())
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def _decimal_mark(table: Table, name: str, text: pl.Series, own_marks: set[str]) -> str:
    """Cells such as 1,234 do not settle it. The rest of the column does, or the other columns, or the user must."""
    open_cells = text.str.contains(_EITHER_MARK).fill_null(False)
    # One mistyped cell must not turn a whole column of 1.234 into thousands.
    settled = 10 * text.filter(~open_cells).str.contains("[.,]").sum() > open_cells.sum()
    if not open_cells.any() or (settled and len(own_marks) == 1):
        return "," if own_marks == {","} else "."
    others = set().union(*(marks for other, marks in _marks_by_column(table).items() if other != table.find(name)))
    has_commas = text.filter(open_cells).str.contains(",", literal=True).any()
    if not has_commas and "," not in others and table.delimiter != ";":
        return "."
    if len(marks := own_marks | others) == 1:
        return marks.pop()
    if table.source_decimal:
        return table.source_decimal
    row = int(open_cells.arg_true()[0])
    raise InvalidInputError(
        "ambiguous_number",
        f"In column {name!r}, data row {row + 1}, {text[row]!r} could have a decimal mark or a thousands mark. "
        "Send decimal=. or decimal=, to say which is the file's decimal mark.",
    )


def _marks_by_column(table: Table) -> dict[str, set[str]]:
    """From the columns of numbers only: an address such as 192.168.100.200 says nothing."""
    if table.marks is None:
        table.marks = {}
        for position, name in enumerate(table.names[:200]):
            if (cells := table.load(position).head(2000)).dtype == pl.String:
                text = _bare(cells)
                if text.str.contains("|".join(_WRITTEN_WITH.values())).sum() > 0.9 * text.count():
                    table.marks[name] = _marks(text)
    return table.marks


def plain_columns(table: Table, names: list[str]) -> dict[str, np.ndarray]:
    """Those that hold only finite numbers as programs write them, with NaN for an empty cell.

    They are read together, since in a short table each call to polars costs more than a column's cells.
    """
    if table.rows > SHORT_ROWS or len(names) < MANY_COLUMNS or table.decimal == ",":
        return {}
    found = dict[str, np.ndarray]()
    step = 1 + BATCH_CELLS // table.rows
    for start in range(0, len(names), step):
        columns = {name: table.load(table.position(name)) for name in names[start : start + step]}
        checkpoint()
        found |= _plain_texts(table, {name: cells for name, cells in columns.items() if cells.dtype == pl.String})
        typed = {name: cells.to_numpy().astype(float) for name, cells in columns.items() if cells.dtype.is_numeric()}
        found |= {name: values for name, values in typed.items() if not np.isinf(values).any()}
    return found


def _plain_texts(table: Table, columns: dict[str, pl.Series]) -> dict[str, np.ndarray]:
    if not columns:
        return {}
    cells = pl.concat(columns.values(), rechunk=True).fill_null("")
    shape = (len(columns), table.rows)
    values = cells.cast(pl.Float64, strict=False).to_numpy().reshape(shape)
    empty, pointed, unclear, padded = (
        cells.str.contains(pattern).to_numpy().reshape(shape) for pattern in ("^$", r"\.", _EITHER_MARK, r"^0\d+$")
    )
    has_point = pointed.any(axis=1)
    is_plain = (
        (np.isfinite(values) | empty).all(axis=1)
        & ~padded.any(axis=1)
        & (~has_point | (pointed & ~unclear).any(axis=1))
    )
    if (has_point & is_plain).any():
        table.used_marks.add(".")
    return {name: own for name, own, plain in zip(columns, values, is_plain, strict=True) if plain}
