"""One file as a job's source and its target: the rows with a label, and the others."""

from dataclasses import replace

import numpy as np

from reprior.core.errors import InvalidInputError
from reprior.io.dataset import Dataset, Summary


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


def _part(whole: Dataset, rows: np.ndarray) -> Dataset:
    return replace(
        whole.take(rows),
        ids=whole.row_ids.gather(rows),
        groups=None if whole.groups is None else np.unique(whole.groups[rows], return_inverse=True)[1],
        domains=None if whole.domains is None else whole.domains.gather(rows),
        metadata=whole.metadata and whole.metadata.take(rows),
        file_rows=rows,
    )
