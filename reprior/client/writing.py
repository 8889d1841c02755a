"""Rows in memory as a file, which the service reads as the library would have read the rows."""

import os
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
import polars as pl
from scipy import sparse

from reprior.core.errors import InvalidInputError
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.reading import as_cells, read_content
from reprior.io.table import Table, cell_text


def write_rows(data: Any, fields: Mapping[str, Any], file: IO[bytes]) -> tuple[str, dict[str, str]]:
    """`data` is rows, or a tuple of rows, labels and perhaps groups. Gives a file name, and upload fields to add."""
    rows, labels, groups = (*data, None)[:3] if isinstance(data, tuple) and len(data) in (2, 3) else (data, None, None)
    if isinstance(rows, str | os.PathLike):
        raise InvalidInputError("bad_labels", "A file must hold its own labels. Or read it into a data frame first.")
    content = read_content(rows, ReadOptions(kind="scores" if fields.get("kind") == "scores" else None), Settings())
    count = content.rows if isinstance(content, Table) else len(content)
    beside = {"label_column": _texts(labels, count, "labels"), "group_column": _texts(groups, count, "groups")}
    beside = {field: cells for field, cells in beside.items() if cells is not None}
    if not isinstance(content, Table):
        keys = {"label_column": "y", "group_column": fields.get("group_column", "groups")}
        arrays: dict[str, Any] = {keys[field]: np.array(cells) for field, cells in beside.items()}
        x = content.content
        # The second form is that of scipy.sparse.save_npz.
        matrix = (
            {"x": x}
            if not isinstance(x, sparse.csr_array)
            else {"format": b"csr", "shape": x.shape, "data": x.data, "indices": x.indices, "indptr": x.indptr}
        )
        np.savez(file, **matrix, **arrays)
        return "array.npz", {}
    columns: dict[str, Any] = {name: content.load(position) for position, name in enumerate(content.names)}
    names = {"label_column": "label", "group_column": "(group)"} | dict(fields)
    pl.DataFrame(columns | {names[field]: cells for field, cells in beside.items()}).write_parquet(file)
    return "frame.parquet", {field: names[field] for field in beside}


def _texts(values: Any, rows: int, what: str) -> Any:
    if (cells := as_cells(values)) is None:
        return None
    if cells.shape not in ((rows,), (rows, 1)):
        raise InvalidInputError(f"bad_{what}", f"There are {rows} rows, but the {what} have the shape {cells.shape}.")
    return [cell_text(cell.decode() if isinstance(cell, bytes) else cell) for cell in cells.ravel()]
