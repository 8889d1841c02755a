"""pandas frames, whose cells may be any Python object."""

import io
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from PIL import Image

from reprior.core.installs import importing_for
from reprior.io.table import Table, cell_text


def table_from_pandas(frame: Any) -> Table:
    columns = [cells for _, cells in frame.items()]
    nested: dict[int, pl.DataType] = {
        position: pl.Object() for position, cells in enumerate(columns) if _is_nested(cells)
    }

    def load(position: int) -> pl.Series:
        cells = columns[position]
        if cells.dtype.kind in "iufmM":  # Numbers, durations and times keep their type.
            return pl.from_pandas(cells.sparse.to_dense() if hasattr(cells, "sparse") else cells)  # type: ignore[return-value]
        typed = _nested_series(cells) if position in nested else None
        return load_text(position) if typed is None else typed

    @cache
    def load_text(position: int) -> pl.Series:
        cells = columns[position]
        if _is_arrow_text(cells):
            texts = pl.Series(cells.array.__arrow_array__())
            return texts.fill_null("") if texts.has_nulls() else texts
        values = cells.to_numpy(object, na_value=None)
        return pl.Series([cell_text(value) for value in values], dtype=pl.String)

    return Table([str(name) for name in frame.columns], len(frame), load, nested=nested)


def _is_arrow_text(cells: Any) -> bool:
    """Such a column, which is the default for text from pandas 3 on, needs no look at each cell."""
    return cells.dtype.type is str and getattr(cells.dtype, "storage", None) == "pyarrow"


def _is_nested(cells: Any) -> bool:
    """The first filled cell decides. A list of words, such as a text's tokens, is read as text."""
    if cells.dtype.kind not in "OV" or _is_arrow_text(cells):
        return False
    first = next(iter(cells.dropna()), None)
    if isinstance(first, list):
        return bool(first) and not isinstance(first[0], str)
    return isinstance(first, bytes | dict | np.ndarray | Image.Image)


def _nested_series(cells: Any) -> pl.Series | None:
    """None where the cells are of mixed types. Those are read as the text that they print."""
    with importing_for("A column of lists or pictures", "Install it"):
        import pyarrow as pa

    values = cells.to_numpy(object, na_value=None)
    try:
        return pl.Series(pa.array([_encoded(cell) if isinstance(cell, Image.Image) else cell for cell in values]))
    except pa.ArrowException:
        return None


def _encoded(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "TIFF" if picture.mode in ("F", "CMYK") else "PNG")
    return file.getvalue()
