"""Parts of one file: its rows with a label and the others, or its rows of one day, week or month."""

import io
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.ordered import not_for_tags
from reprior.core.series import Every
from reprior.io.cells.dates import read_dates
from reprior.io.dataset import Dataset, Summary
from reprior.io.labels.classes import require_clear_labels
from reprior.io.roles import ROLES
from reprior.io.scratch import Spill
from reprior.io.table import Table, as_parquet

PERIOD_NAMES = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
# Each period becomes a job. This allows for a year of days.
MOST_PERIODS = 400


def split_summary(whole: Summary) -> tuple[Summary, Summary]:
    """Both parts keep what was judged of the whole file, such as its columns' types."""
    if whole.label_kind == "tags":
        raise not_for_tags()
    labelled = sum((whole.class_counts or {}).values())
    if not labelled:
        raise InvalidInputError("no_labels", "No row of the `dataset` has a label. Name its column in label_column.")
    if labelled == whole.rows:
        require_clear_labels(whole.warnings)
        raise InvalidInputError(
            "no_target",
            "Every row of the `dataset` has a label, so none is left to estimate. Leave the label empty in the rows to "
            "adapt to, or give `source` and `target`.",
        )
    warnings = [notice for notice in whole.warnings if notice.code != "missing_labels"]
    source = whole.model_copy(update={"rows": labelled, "warnings": warnings})
    target = whole.model_copy(update={"rows": whole.rows - labelled, "class_counts": None, "warnings": []})
    return source, target


def split_by_label(whole: Dataset) -> tuple[Dataset, Dataset]:
    """Each row keeps its id, which by default is its position in the whole file."""
    summaries = split_summary(whole.summary)
    assert whole.labels is not None
    has_label = whole.labels.is_not_null().to_numpy()
    source = _part(whole, np.flatnonzero(has_label))
    target = _part(whole, np.flatnonzero(~has_label))
    source.labels = whole.labels.drop_nulls()
    source.summary, target.summary = summaries
    return source, target


def period_rows(whole: Dataset, date_column: str, every: Every) -> dict[str, np.ndarray]:
    """Each period's rows, in the order of time. Weeks are ISO's, which begin on Monday."""
    table = whole.table
    if table is None:
        raise InvalidInputError("missing_column", "`date_column` needs a table, or pictures with `metadata`.")
    days = read_dates(table, table.require(date_column, "the date_column"))
    undated = days.is_null().arg_true()
    if len(undated):
        raise InvalidInputError(
            "not_a_date",
            f"{len(undated)} rows have no date in {date_column!r}, the first being data row {undated[0] + 1}. "
            "Fill them in or remove them.",
        )
    names = days.dt.strftime(PERIOD_NAMES[every]).alias("period")
    if names.n_unique() > MOST_PERIODS:
        raise InvalidInputError(
            "too_many_periods",
            f"The rows span {names.n_unique():,} {every}s, and one call takes {MOST_PERIODS}. Choose longer periods.",
        )
    periods = names.to_frame().with_row_index().group_by("period").agg("index").sort("period")
    return {name: rows.to_numpy().astype(np.int64) for name, rows in zip(*periods, strict=True)}


def require_period(period: str, periods: Mapping[str, np.ndarray]) -> np.ndarray:
    if period not in periods:
        raise InvalidInputError("no_rows", f"No row falls in the period {period!r}. The target has {quoted(periods)}.")
    return periods[period]


def period_part(whole: Dataset, rows: np.ndarray) -> Dataset:
    part = _part(whole, rows)
    if whole.labels is not None:
        part.set_labels(whole.labels.gather(rows), [])
    part.ratings = whole.ratings and {rater: labels.gather(rows) for rater, labels in whole.ratings.items()}
    part.summary = whole.summary.model_copy(update={"rows": len(rows), "class_counts": part.class_counts})
    return part


class PeriodParts:
    """The periods of one file. A column is read once and cut into all of them, so a part costs only its own rows."""

    def __init__(self, whole: Dataset, periods: Mapping[str, np.ndarray]) -> None:
        self._whole = whole
        self._periods = periods
        self._spill = Spill()
        # By a column's position and then by period: the number of that piece in the spill.
        self._pieces: dict[int, dict[str, int]] = {}

    def part(self, period: str) -> Dataset:
        part = period_part(self._whole, require_period(period, self._periods))
        assert part.table is not None
        table = replace(part.table, load=partial(self._cells, period))
        if isinstance(part.content, Table):
            part.content = table
        else:
            part.metadata = table
        return part

    def _cells(self, period: str, position: int) -> pl.Series:
        if position not in self._pieces:
            assert self._whole.table is not None
            column = self._whole.table.load(position)
            if column.dtype == pl.Object:  # Only a frame in memory has these, and no file can hold them.
                return column.gather(self._periods[period])
            self._pieces[position] = {
                name: self._spill.add(io.BytesIO(as_parquet(column.gather(rows))))
                for name, rows in self._periods.items()
            }
        return pl.read_parquet(self._spill.read(self._pieces[position][period])).to_series()


def _part(whole: Dataset, rows: np.ndarray) -> Dataset:
    part = whole.take(rows)
    part.file_rows = rows
    part.metadata = whole.metadata.take(rows) if whole.metadata else None
    for role in ROLES:
        role.assign(part, role.take(role.values(whole), rows))
    return part
