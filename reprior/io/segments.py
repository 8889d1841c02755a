"""A dataset's rows by the values of the column `by`."""

import numpy as np
import polars as pl

from reprior.core.errors import InvalidInputError, quoted
from reprior.io.cells.categories import in_reading_order
from reprior.io.dataset import Dataset

# Each segment has its own posterior and diagnosis, so this bounds a job's time and its result's size.
MOST_SEGMENTS = 2_000


def rows_by_value(values: pl.Series) -> dict[str, np.ndarray]:
    groups = values.to_frame("value").with_row_index().group_by("value").agg("index")
    return {value: np.array(rows) for value, rows in groups.iter_rows()}


def segment_values(target: Dataset, by: str) -> pl.Series:
    """Each row's segment."""
    values = target.segments(by)
    if values is None:
        columns = f"The columns are {quoted(target.table.names, 20)}." if target.table else "The rows have no columns."
        raise InvalidInputError("missing_column", f"There is no column {by!r} (for `by`). {columns}")
    if values.n_unique() > MOST_SEGMENTS:
        raise InvalidInputError(
            "too_many_segments",
            f"The column {by!r} has {values.n_unique():,} values, and `by` takes {MOST_SEGMENTS:,}. Choose a coarser "
            "column.",
        )
    return values


def segment_rows(target: Dataset, by: str) -> dict[str, np.ndarray]:
    """The rows of each segment, with the segments in reading order."""
    rows = rows_by_value(segment_values(target, by))
    return {name: rows[name] for name in in_reading_order(rows)}
