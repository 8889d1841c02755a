"""Predictions as a frame, and any frame as CSV in which a spreadsheet finds no formula to run."""

from collections.abc import Sequence
from typing import IO

import numpy as np
import orjson
import polars as pl
from numpy.typing import ArrayLike

from reprior.io.number_text import PROGRAM_NUMBER, matches

_FORMULA = r"^(\s*[-=+@]|[\t\r\n])"
# A spreadsheet only takes ASCII digits for a number.
_ASCII_NUMBER = f"(?-u:{PROGRAM_NUMBER})"


def write_csv(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """Text that starts like a formula gets a leading ', in the header too. A plain number such as -1 does not."""
    columns = [_guarded(cells) if cells.dtype in (pl.String, pl.Categorical, pl.Enum) else cells for cells in frame]
    # The header is written as a row, since guarding could give two columns one name.
    header = _guarded(pl.Series(frame.columns, dtype=pl.String))
    pl.DataFrame([header.to_list()], orient="row").write_csv(file, include_header=False)
    pl.DataFrame(columns).write_csv(file, include_header=False)


def _guarded(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String)
    is_formula = text.str.contains(_FORMULA).fill_null(False) & ~matches(text, _ASCII_NUMBER)
    return text.zip_with(~is_formula, "'" + text)


def predictions_frame(
    ids: Sequence[str | None] | pl.Series,
    labels: Sequence[str] | pl.Series,
    classes: Sequence[str],
    probabilities: ArrayLike,
    sets: Sequence[Sequence[str]] | None = None,
    values: ArrayLike | None = None,
) -> pl.DataFrame:
    scores = {f"p_{name}": column for name, column in zip(classes, np.transpose(probabilities), strict=True)}
    frame = pl.DataFrame({"id": pl.Series(ids, dtype=pl.String), "predicted_label": labels, **scores})
    if values is not None:
        frame = frame.with_columns(predicted_value=np.asarray(values, float))
    if sets is not None:
        frame = frame.with_columns(sets_column(sets))
    return frame


def sets_column(sets: Sequence[Sequence[str]]) -> pl.Series:
    """Each set is a JSON list, since a class's name may hold any separator."""
    return pl.Series("prediction_set", [orjson.dumps(names).decode() for names in sets], pl.String)


def probability_columns(predictions: pl.DataFrame, classes: Sequence[str]) -> pl.DataFrame:
    """They are found by position, since polars would take some classes' names for patterns."""
    return predictions.select(pl.nth(range(2, 2 + len(classes))))
