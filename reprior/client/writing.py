"""Rows in memory as a file, which the service reads as the library would have read the rows."""

import os
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
import polars as pl
from scipy import sparse

from reprior.core.errors import InvalidInputError
from reprior.core.read_options import Kind, ReadOptions
from reprior.core.settings import Settings
from reprior.io.reading import as_cells, read_content
from reprior.io.table import Table, cell_text

# What follows the rows in a tuple, by the upload field that names its column.
BESIDE_THE_ROWS = {"label_column": "labels", "group_column": "groups"}


def write_rows(data: Any, fields: Mapping[str, Any], file: IO[bytes]) -> tuple[str, dict[str, str]]:
    """`data` is rows, or a tuple of rows, labels and perhaps groups. Gives a file name, and upload fields to add."""
    is_tuple = isinstance(data, tuple) and len(data) in (2, 3)
    rows, *beside = data if is_tuple else [data]
    if isinstance(rows, str | os.PathLike):
        raise InvalidInputError("bad_labels", "A file must hold its own labels. Or read it into a data frame first.")
    kind: Kind | None = "scores" if fields.get("kind") == "scores" else None
    content = read_content(rows, ReadOptions(kind=kind), Settings())
    count = content.rows if isinstance(content, Table) else len(content)
    added_columns = {
        field: _as_texts(values, count, what)
        for (field, what), values in zip(BESIDE_THE_ROWS.items(), beside, strict=False)
        if values is not None
    }
    if isinstance(content, Table):
        return "frame.parquet", _write_table(content, added_columns, fields, file)
    _write_array(content.content, added_columns, fields, file)
    return "array.npz", {}


def _write_table(
    table: Table, added_columns: dict[str, list[str]], fields: Mapping[str, Any], file: IO[bytes]
) -> dict[str, str]:
    """Gives the upload fields that name the added columns."""
    names = {"label_column": "label", "group_column": "(group)", **fields}
    columns: dict[str, Any] = {name: table.load(position) for position, name in enumerate(table.names)}
    for field, cells in added_columns.items():
        columns[names[field]] = cells
    pl.DataFrame(columns).write_parquet(file)
    return {field: names[field] for field in added_columns}


def _write_array(x: Any, added_columns: dict[str, list[str]], fields: Mapping[str, Any], file: IO[bytes]) -> None:
    names = {"label_column": "y", "group_column": fields.get("group_column", "groups")}
    arrays: dict[str, Any] = {names[field]: np.array(cells) for field, cells in added_columns.items()}
    if isinstance(x, sparse.csr_array):  # In the layout of scipy.sparse.save_npz.
        np.savez(file, format=b"csr", shape=x.shape, data=x.data, indices=x.indices, indptr=x.indptr, **arrays)
    else:
        np.savez(file, x=x, **arrays)


def _as_texts(values: Any, rows: int, what: str) -> list[str]:
    cells = as_cells(values)
    assert cells is not None
    if cells.shape not in ((rows,), (rows, 1)):
        raise InvalidInputError(f"bad_{what}", f"There are {rows} rows, but the {what} have the shape {cells.shape}.")
    return [cell_text(cell.decode() if isinstance(cell, bytes) else cell) for cell in cells.ravel()]
