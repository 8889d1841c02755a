"""pandas frames, whose cells may be any Python object."""

import io
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from PIL import Image

from reprior.core.installs import importing_for
from reprior.io.table import Table, cell_text


def table_from_pandas(frame: Any) -> Table:
    firsts = (next(iter(cells.dropna()), None) if cells.dtype.kind in "OV" else None for _, cells in frame.items())
    nested = {
        i: pl.Object()
        for i, cell in enumerate(firsts)
        if isinstance(cell, bytes | dict | np.ndarray | Image.Image) or _is_numbers_or_scores(cell)
    }

    def load(position: int) -> pl.Series:
        cells = frame.iloc[:, position]
        if cells.dtype.kind in "iufmM":
            return pl.from_pandas(cells.sparse.to_dense() if hasattr(cells, "sparse") else cells)  # type: ignore[return-value]
        if position in nested:
            values = cells.to_numpy(object, na_value=None)
            with importing_for("A column of lists or pictures", "Install it"):
                import pyarrow as pa

            with suppress(pa.ArrowException):  # Cells of mixed types are read as the text that they print.
                return pl.Series(
                    pa.array([_encoded(cell) if isinstance(cell, Image.Image) else cell for cell in values])
                )
        return texts(position)

    @cache
    def texts(position: int) -> pl.Series:
        values = frame.iloc[:, position].to_numpy(object, na_value=None)
        return pl.Series([cell_text(value) for value in values], dtype=pl.String)

    return Table([str(name) for name in frame.columns], len(frame), load, nested=dict(nested))


def _is_numbers_or_scores(cell: Any) -> bool:
    """A list of words, such as a text's tokens, is read as text."""
    return isinstance(cell, list) and bool(cell) and not isinstance(cell[0], str)


def _encoded(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "TIFF" if picture.mode in ("F", "CMYK") else "PNG")
    return file.getvalue()
