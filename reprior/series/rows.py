"""Whether two targets hold the same rows, so that the labels of one are labels of the other."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from reprior.io.columns import PART_OF_LABEL
from reprior.io.dataset import Dataset
from reprior.io.pictures import Pictures
from reprior.io.table import Table, is_nested, name_key

# From some rows' positions to what they hold in one column, or in an array or an archive.
Reader = Callable[[np.ndarray], bytes]


def digest_of(target: Dataset) -> str:
    return digests_of(target, {"": np.arange(len(target))})[""]


def digests_of(whole: Dataset, parts: Mapping[str, np.ndarray]) -> dict[str, str]:
    """Equal for the same rows in the same order, whatever their labels and their places in a file.

    Digests are stored, so a change here would make every period's rows look new.
    """
    digests = {name: hashlib.sha256() for name in parts}
    for read in _readers(whole):
        for name, rows in parts.items():
            digests[name].update(hashlib.sha256(read(rows)).digest())
    return {name: digest.hexdigest() for name, digest in digests.items()}


def _readers(whole: Dataset) -> Iterator[Reader]:
    if isinstance(whole.content, Pictures):
        yield partial(_picture_bytes, whole.content)
    elif not isinstance(whole.content, Table):
        yield partial(_array_bytes, whole.content)
    if whole.weights is not None:
        yield partial(_array_bytes, whole.weights)
    if table := whole.table:
        roles = whole.table_roles.values()
        labels = {role.name for role in roles if role.type in ("label", "rater") or role.reason == PART_OF_LABEL}
        names = [name for name in table.names if name not in labels]
        if not names and table is whole.content:
            names = table.names  # Only their labels tell these rows from others.
        for name in sorted(names, key=name_key):
            yield _column_reader(table.cells(name))


def _picture_bytes(pictures: Pictures, rows: np.ndarray) -> bytes:
    return b"".join(hashlib.sha256(pictures.read(int(row))).digest() for row in rows)


def _array_bytes(array: np.ndarray | sparse.csr_array, rows: np.ndarray) -> bytes:
    part = array[rows]
    if isinstance(part, np.ndarray):
        return part.tobytes()
    return part.data.tobytes() + np.concatenate([part.indptr, part.indices], dtype=np.int64).tobytes()


def _nested_bytes(cells: pl.Series, rows: np.ndarray) -> bytes:
    return b"".join(hashlib.sha256(ascii(cell).encode()).digest() for cell in cells.gather(rows).to_list())


def _column_reader(cells: pl.Series) -> Reader:
    """A number counts by its value, since one file may hold it as text and another as a number."""
    if is_nested(cells.dtype) or cells.dtype == pl.Duration:
        return partial(_nested_bytes, cells)
    plain = cells if cells.dtype.is_numeric() else cells.cast(pl.String)
    numbers = plain.cast(pl.Float64, strict=False)
    values = numbers.fill_nan(None).fill_null(np.inf).to_numpy()
    if numbers.null_count() == plain.null_count():
        return lambda rows: values[rows].tobytes()
    words = plain.set(numbers.is_not_null(), None).fill_null("")
    is_word = (words != "").to_numpy()

    def read(rows: np.ndarray) -> bytes:
        places = np.flatnonzero(is_word[rows])
        text = "\0".join(words.gather(rows[places]))
        return values[rows].tobytes() + places.astype(np.int64).tobytes() + text.encode()

    return read
