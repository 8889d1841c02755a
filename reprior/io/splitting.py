"""Parts of one file: its rows with a label and the others, or its rows of one day, week or month."""

import numpy as np

from reprior.core.errors import InvalidInputError
from reprior.core.ordered import not_for_tags
from reprior.core.series import Every
from reprior.io.cells.dates import read_dates
from reprior.io.dataset import Dataset, Summary
from reprior.io.roles import ROLES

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
    return {name: np.array(rows) for name, rows in periods.rows()}


def period_part(whole: Dataset, rows: np.ndarray) -> Dataset:
    part = _part(whole, rows)
    part.labels = None if whole.labels is None else whole.labels.gather(rows)
    part.ratings = whole.ratings and {rater: labels.gather(rows) for rater, labels in whole.ratings.items()}
    part.summary = whole.summary.model_copy(update={"rows": len(rows), "class_counts": part.class_counts})
    return part


def _part(whole: Dataset, rows: np.ndarray) -> Dataset:
    part = whole.take(rows)
    part.file_rows = rows
    part.metadata = whole.metadata.take(rows) if whole.metadata else None
    for role in ROLES:
        role.assign(part, role.take(role.values(whole), rows))
    return part
