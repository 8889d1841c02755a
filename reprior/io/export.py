"""Write a frame as CSV that a spreadsheet will not run."""

from collections.abc import Sequence
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

_FORMULA = r"^(\s*[-=+@]|[\t\r\n])"
_PLAIN_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"


def write_csv(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """Text that starts like a formula gets a leading ', in the header too. A plain number such as -1 does not."""
    columns = [_guarded(cells) if cells.dtype in (pl.String, pl.Categorical, pl.Enum) else cells for cells in frame]
    # The header is written as a row, since guarding could give two columns one name.
    header = _guarded(pl.Series(frame.columns, dtype=pl.String))
    pl.DataFrame([header.to_list()], orient="row").write_csv(file, include_header=False)
    pl.DataFrame(columns).write_csv(file, include_header=False)


def _guarded(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String)
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_PLAIN_NUMBER)
    return text.zip_with(~runs.fill_null(False), "'" + text)


def predictions_frame(
    ids: Sequence[str | None] | pl.Series,
    labels: Sequence[str] | pl.Series,
    classes: Sequence[str],
    probabilities: ArrayLike,
) -> pl.DataFrame:
    scores = {f"p_{name}": column for name, column in zip(classes, np.transpose(probabilities), strict=True)}
    return pl.DataFrame({"id": pl.Series(ids, dtype=pl.String), "predicted_label": labels, **scores})
