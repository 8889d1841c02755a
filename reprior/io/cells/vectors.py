"""Read cells that each hold a list of numbers, such as an embedding. Entry 3 of `v` is the column `v.3`."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from reprior.core.errors import InvalidInputError
from reprior.io.cells.categories import as_text
from reprior.io.cells.numbers import MISSING_WORDS
from reprior.io.cells.sparse_vectors import SPARSE_START, entries_of, is_spark_vector
from reprior.io.number_text import LIST_ENTRY, parse_lists
from reprior.io.table import Table

# A sparse vector is filled in, which bounds its length, and the numbers in its column.
LONGEST_SPARSE = 2**14
MOST_FILLED_CELLS = 100_000_000
# What NumPy, PyTorch, Spark, R, Julia and SQL print around the numbers.
_TYPE_NAME = r"(?i:array|tensor|c|(dense)?vector|wrappedarray|arrayseq|list|float(32|64)) ?"
_WRAPPERS = rf"^{_TYPE_NAME}[(\[]|,\s*(dtype|device|grad_fn)=.*\)$|np\.(float|int)\d+"
_OPEN = r"[\[({\s]"
_CLOSE = r"[\])}\s]"
_GAP = r"[\[\](){},;|\s]+"
_LIST = rf"^{_OPEN}*({LIST_ENTRY}({_GAP}{LIST_ENTRY})*)?,?{_CLOSE}*$"
_PRINTED_ENTRY = rf"(np\.\w+\()?{LIST_ENTRY}"
_START_WITH_BRACKET = rf"^({_TYPE_NAME}[(\[]|[\[({{]){_OPEN}*{_PRINTED_ENTRY}({_GAP}{_PRINTED_ENTRY}|{_CLOSE}*$)"
_START_WITHOUT_BRACKET = rf"^-?\d*\.\d+(e-?\d+)?([,;|\s]+{LIST_ENTRY}){{2}}"
_INTERVAL = r"^(\(.*\]|\[.*\))$"
_PART_NAME = re.compile(r"(?P<vector>.*)\.(0|[1-9]\d{0,5})", re.DOTALL)


def holds_vectors(cells: pl.Series) -> bool:
    """Whether most cells are lists of one length. A row's tags vary in number, and (0, 5] is an interval."""
    if _has_sparse_rows(cells.head(1000)):
        return True
    if not (cells.dtype == pl.String or _are_number_lists(cells)):
        return False
    sample = cells.drop_nulls().head(50)
    if sample.dtype == pl.String:
        sample = as_text(sample).drop_nulls()
        starts_like_list = sample.str.contains(f"{_START_WITH_BRACKET}|{_START_WITHOUT_BRACKET}")
        if (starts_like_list & ~sample.str.contains(_INTERVAL)).sum() <= 0.8 * len(sample):
            return False
    rows_by_length = np.bincount(_as_lists(sample).list.len().to_numpy(), minlength=3)
    return bool(rows_by_length[2:].max() > 0.8 * rows_by_length[1:].sum())


def read_vectors(table: Table, name: str) -> np.ndarray:
    """A matrix of (rows, length). An empty cell is a row of NaN."""
    cells = table.cells(name)
    if _has_sparse_rows(cells):
        cells = _filled_in(cells, name)
    elif cells.dtype == pl.String:
        cells = _checked_text(cells, name)
    elif not _are_number_lists(cells):
        raise _not_a_vector(name, 0, "it is no list of numbers")
    lists = _as_lists(cells)
    lengths = lists.list.len().fill_null(0).to_numpy()
    is_filled = lengths > 0
    length = int(np.bincount(lengths[is_filled], minlength=1).argmax())
    is_odd = is_filled & (lengths != length)
    if is_odd.any():
        row = int(is_odd.argmax())
        raise _not_a_vector(name, row, f"it has {lengths[row]} numbers, and most rows have {length}")
    numbers = lists.filter(is_filled).explode().to_numpy()
    vectors = np.full((len(lists), length), np.nan, np.result_type(numbers, np.float32), order="F")
    if length:
        vectors[is_filled] = numbers.reshape(-1, length)
    return vectors


def part_names(name: str, length: int) -> list[str]:
    return [f"{name}.{position}" for position in range(length)]


def with_vector_parts(table: Table, wanted: Iterable[str]) -> Table:
    """Where the table lacks a wanted column such as `v.3`, and has `v`, it gains a column for each entry of `v`."""
    lacking = [_PART_NAME.fullmatch(name) for name in wanted if table.find(name) is None]
    vectors = dict.fromkeys(table.find(match["vector"]) for match in lacking if match)
    for name in vectors:
        if name is not None:
            table = _with_parts_of(table, name)
    return table


def _with_parts_of(table: Table, name: str) -> Table:
    vectors = read_vectors(table, name)
    return table.extended(part_names(name, vectors.shape[1]), lambda position: pl.Series(vectors[:, position]))


def _are_number_lists(cells: pl.Series) -> bool:
    return isinstance(cells.dtype, pl.List | pl.Array) and cells.head(0).explode().dtype.is_numeric()


def _has_sparse_rows(cells: pl.Series) -> bool:
    if isinstance(cells.dtype, pl.Struct):
        return is_spark_vector(cells.struct.fields)
    return cells.dtype == pl.String and bool(cells.str.contains(SPARSE_START).any())


def _filled_in(cells: pl.Series, name: str) -> pl.Series:
    """Each cell as a list of all its numbers, whether it was written as sparse or as dense."""
    if cells.dtype == pl.String:
        cells = _without_missing(cells)
    rows: list[np.ndarray] = []
    for row, cell in enumerate(cells):
        try:
            length, indices, values = entries_of([] if cell is None else cell)
        except ValueError as error:
            raise _not_a_vector(name, row, f"{str(cell)[:60]!r} is no sparse or dense vector") from error
        if length > LONGEST_SPARSE or length * len(cells) > MOST_FILLED_CELLS:
            raise InvalidInputError(
                "not_a_vector",
                f"Column {name!r} holds sparse vectors of {length:,} numbers, which are too large to fill in. Save the "
                'rows in the libsvm format, as Spark\'s write.format("libsvm") does.',
            )
        rows.append(np.zeros(length))
        rows[-1][indices] = values
    return pl.Series(rows, dtype=pl.List(pl.Float64))


def _without_missing(cells: pl.Series) -> pl.Series:
    text = as_text(cells)
    return text.set(text.str.to_lowercase().is_in(MISSING_WORDS).fill_null(False), None)


def _checked_text(cells: pl.Series, name: str) -> pl.Series:
    """Each cell must be a list of numbers, or missing. A missing one becomes null."""
    text = _without_missing(cells)
    is_no_list = ~text.str.replace_all(_WRAPPERS, "").str.contains(_LIST)
    if is_no_list.any():
        row = is_no_list.arg_true()[0]
        has_ellipsis = "..." in text[row] or "…" in text[row]
        cause = "was cut short when it was printed" if has_ellipsis else "is no list of numbers"
        raise _not_a_vector(name, row, f"{text[row][:60]!r} {cause}")
    return text


def _as_lists(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return parse_lists(cells.str.replace_all(_WRAPPERS, ""))
    return cells.arr.to_list() if isinstance(cells.dtype, pl.Array) else cells


def _not_a_vector(name: str, row: int, cause: str) -> InvalidInputError:
    return InvalidInputError(
        "not_a_vector",
        f"Column {name!r}, data row {row + 1}: {cause}. Save every vector whole, as with tolist(). If the column holds "
        "something else, say so in column_types or ignore_columns.",
    )
