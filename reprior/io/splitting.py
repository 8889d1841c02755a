"""Parts of one file: its rows with a label and the others, or its rows of one day, week or month."""

from dataclasses import replace

import numpy as np

from reprior.core.errors import InvalidInputError
from reprior.core.series import Every
from reprior.io.cells.dates import read_dates
from reprior.io.dataset import Dataset, Summary
from reprior.io.table import Table

PERIOD_NAMES = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
# More than a year of days. Each is a job.
MOST_PERIODS = 400


def split_summary(whole: Summary) -> tuple[Summary, Summary]:
    """Both parts keep what was judged of the whole file, such as its columns' types."""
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
    return (
        whole.model_copy(update={"rows": labelled, "warnings": warnings}),
        whole.model_copy(update={"rows": whole.rows - labelled, "class_counts": None, "warnings": []}),
    )


def split_by_label(whole: Dataset) -> tuple[Dataset, Dataset]:
    """Each row keeps its id, which by default is its position in the whole file."""
    summaries = split_summary(whole.summary)
    assert whole.labels is not None
    has_label = whole.labels.is_not_null().to_numpy()
    source, target = (_part(whole, np.flatnonzero(has_label == wanted)) for wanted in (True, False))
    source.labels = whole.labels.drop_nulls()
    source.summary, target.summary = summaries
    return source, target


def period_rows(whole: Dataset, date_column: str, every: Every) -> dict[str, np.ndarray]:
    """Each period's rows, in the order of time. Weeks are ISO's, which begin on Monday."""
    table = whole.content if isinstance(whole.content, Table) else whole.metadata
    if table is None:
        raise InvalidInputError("missing_column", "`date_column` needs a table, or pictures with `metadata`.")
    days = read_dates(table, table.require(date_column, "the date_column"))
    if len(undated := days.is_null().arg_true()):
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
    return {
        name: np.array(rows)
        for name, rows in sorted(names.to_frame().with_row_index().group_by("period").agg("index").rows())
    }


def period_part(whole: Dataset, rows: np.ndarray) -> Dataset:
    part = _part(whole, rows)
    part.labels = None if whole.labels is None else whole.labels.gather(rows)
    part.summary = whole.summary.model_copy(update={"rows": len(rows), "class_counts": part.class_counts})
    return part


def _part(whole: Dataset, rows: np.ndarray) -> Dataset:
    return replace(
        whole.take(rows),
        ids=whole.row_ids.gather(rows),
        groups=None if whole.groups is None else np.unique(whole.groups[rows], return_inverse=True)[1],
        domains=None if whole.domains is None else whole.domains.gather(rows),
        metadata=whole.metadata and whole.metadata.take(rows),
        file_rows=rows,
    )
