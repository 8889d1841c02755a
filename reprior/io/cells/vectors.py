"""Read cells that each hold a list of numbers, such as an embedding. Entry 3 of `v` is the column `v.3`."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from reprior.core.errors import InvalidInputError
from reprior.io.cells.categories import as_text
from reprior.io.cells.numbers import MISSING_WORDS
from reprior.io.table import Table

_NUMBER = r"(?i:[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)|null|none)"
# What NumPy, PyTorch and R print around the numbers.
_DRESSING = r"^(array|tensor|c)\(|,\s*(dtype|device|grad_fn)=.*\)$|np\.(float|int)\d+"
_OPEN = r"[\[({\s]"
_CLOSE = r"[\])}\s]"
_GAP = r"[\[\](){},;|\s]+"
_LIST = rf"^{_OPEN}*({_NUMBER}({_GAP}{_NUMBER})*)?,?{_CLOSE}*$"
_BEGINS_LIKE_ONE = (
    rf"^((array|tensor|c)\(|[\[({{]){_OPEN}*(np\.\w+\()?{_NUMBER}({_GAP}(np\.\w+\()?{_NUMBER}|{_CLOSE}*$)"
)
_BARE = rf"^-?\d*\.\d+(e-?\d+)?([,;|\s]+{_NUMBER}){{2}}"
_PART = re.compile(r"(.*)\.(0|[1-9]\d{0,5})", re.DOTALL)


def holds_vectors(cells: pl.Series) -> bool:
    """Lists of any length, such as a row's tags, are something else. So are intervals such as (0, 5]."""
    if not (cells.dtype == pl.String or isinstance(cells.dtype, pl.List | pl.Array)):
        return False
    sample = cells.drop_nulls().head(50)
    if sample.dtype == pl.String:
        sample = as_text(sample).drop_nulls()
        begins = sample.str.contains(f"{_BEGINS_LIKE_ONE}|{_BARE}") & ~sample.str.contains(r"^(\(.*\]|\[.*\))$")
        if begins.sum() <= 0.8 * len(sample):
            return False
    elif not sample.explode().dtype.is_numeric():
        return False
    lengths = _as_lists(sample).list.len().to_numpy()
    counts = np.bincount(lengths, minlength=3)
    return bool(counts[2:].max() > 0.8 * counts[1:].sum())


def read_vectors(table: Table, name: str) -> np.ndarray:
    """(rows, length). An empty cell is a row of NaN."""
    cells = table.cells(name)
    if cells.dtype == pl.String:
        cells = as_text(cells)
        cells = cells.set(cells.str.to_lowercase().is_in(MISSING_WORDS).fill_null(False), None)
        if len(rows := (~cells.str.replace_all(_DRESSING, "").str.contains(_LIST)).arg_true()):
            cause = (
                "was cut short when it was printed"
                if re.search(r"\.\.\.|…", cells[rows[0]])
                else "is no list of numbers"
            )
            raise _refusal(name, rows[0], f"{cells[rows[0]][:60]!r} {cause}")
    elif not isinstance(cells.dtype, pl.List | pl.Array) or not cells.head(0).explode().dtype.is_numeric():
        raise _refusal(name, 0, "it is no list of numbers")
    lists = _as_lists(cells)
    lengths = lists.list.len().fill_null(0).to_numpy()
    length = int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    if len(odd := np.flatnonzero((lengths > 0) & (lengths != length))):
        raise _refusal(name, odd[0], f"it has {lengths[odd[0]]} numbers, and most rows have {length}")
    numbers = lists.filter(lengths > 0).explode().to_numpy()
    vectors = np.full((len(lists), length), np.nan, np.result_type(numbers, np.float32), order="F")
    vectors[lengths > 0] = numbers.reshape(-1, length) if length else 0
    return vectors


def part_names(name: str, length: int) -> list[str]:
    return [f"{name}.{position}" for position in range(length)]


def with_vector_parts(table: Table, wanted: Iterable[str]) -> Table:
    """Where it lacks a wanted column such as `v.3`, and has `v`, it gains all of `v`'s entries."""
    lacking = [part for name in wanted if table.find(name) is None and (part := _PART.fullmatch(name))]
    for name in dict.fromkeys(table.find(part[1]) for part in lacking):
        if name is not None:
            table = _with_parts_of(table, name)
    return table


def _with_parts_of(table: Table, name: str) -> Table:
    vectors = read_vectors(table, name)
    return table.extended(part_names(name, vectors.shape[1]), lambda position: pl.Series(vectors[:, position]))


def _as_lists(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return cells.str.replace_all(_DRESSING, "").str.extract_all(_NUMBER).cast(pl.List(pl.Float64), strict=False)
    return cells.arr.to_list() if isinstance(cells.dtype, pl.Array) else cells


def _refusal(name: str, row: int, cause: str) -> InvalidInputError:
    return InvalidInputError(
        "not_a_vector",
        f"Column {name!r}, data row {row + 1}: {cause}. Save every vector whole, as with tolist(). If the column holds "
        "something else, say so in column_types or ignore_columns.",
    )
