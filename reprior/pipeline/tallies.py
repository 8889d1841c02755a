"""A tally is a table with one row for each kind of row, whose weight says how many there were: a confusion table, say.

Other weights leave a dataset worth fewer rows than it has. A tally is worth more, and a fold that left out one of its
rows would lose a whole kind. So a job takes it as the rows that it stands for.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from reprior.core.errors import Notice
from reprior.io.cells.categories import as_text
from reprior.io.dataset import Dataset
from reprior.io.splitting import period_part
from reprior.io.table import Table
from reprior.pipeline.resolving import Job

# A tally has at least this share of the rows that its columns' values allow. A sample of that size would repeat some.
LEAST_FILLED = 0.25
# A labeller may have this many answers that are no class, such as "unsure".
OTHER_ANSWERS = 2
# A larger tally is written out as about this many rows, which then share its weights.
MOST_ROWS = 100_000


@dataclass(frozen=True)
class Tallies:
    given: Job
    # The same job, with each tally written out.
    job: Job
    # If the target is a tally: where each of its rows first stands among those that were written out.
    first_copies: np.ndarray | None
    warnings: list[Notice]

    @classmethod
    def of(cls, given: Job) -> Self:
        # An audit's labels are of the target's own rows.
        datasets = {"source": given.source, "target": None if given.audit else given.target}
        job = given
        first_copies = None
        warnings = []
        for role, dataset in datasets.items():
            if dataset is None or dataset.weights is None or not _is_tally(dataset, _most_answers(given)):
                continue
            total = dataset.weights.sum()
            copies = np.ceil(dataset.weights * min(MOST_ROWS / total, 1)).astype(int).clip(1)
            rows = _written_out(dataset, copies)
            if role == "source":
                job = replace(job, source=rows)
            else:
                job = replace(job, target=rows)
                first_copies = copies.cumsum() - copies
            warnings.append(_read_as_tally(role, total))
        return cls(given, job, first_copies, warnings)


def _most_answers(job: Job) -> int:
    """How many different answers the job's labeller may give. It is 0 for a job that has none."""
    if job.source_options.score_type != "label":
        return 0
    if job.model:
        return len(job.model.classes) + OTHER_ANSWERS
    assert job.source is not None
    return len(job.source.summary.class_counts or ()) + OTHER_ANSWERS


def _is_tally(dataset: Dataset, most_answers: int) -> bool:
    """Whether the weights are whole, and no two rows are equal although every column has only a few values."""
    table = dataset.content
    weights = dataset.weights
    if not isinstance(table, Table) or weights is None or dataset.groups is not None:
        return False
    if (weights % 1).any() or weights.max() == 1:
        return False
    weight_columns = [name for name, column in dataset.roles.items() if column.type == "weight"]
    columns = []
    for name in table.names:
        if name in weight_columns:
            continue
        cells = as_text(table.column(name))
        if cells.n_unique() > max(table.rows / 2, most_answers):
            return False
        columns.append(cells.alias(name))
    possible_rows = math.prod(cells.n_unique() for cells in columns)
    return possible_rows <= table.rows / LEAST_FILLED and not pl.DataFrame(columns).is_duplicated().any()


def _written_out(tally: Dataset, copies: np.ndarray) -> Dataset:
    assert tally.weights is not None
    rows = np.repeat(np.arange(len(tally)), copies)
    dataset = period_part(tally, rows)
    dataset.weights = (tally.weights / copies)[rows]
    dataset.file_rows = None if tally.file_rows is None else tally.file_rows[rows]
    dataset.warnings = tally.warnings
    return dataset


def _read_as_tally(role: str, total: float) -> Notice:
    message = (
        f"The {role} has one row of each kind, so its weight_column is read as counts of {total:,.0f} separate cases. "
        "If it holds sums of something else, such as views, the intervals are too narrow: send a row for each case."
    )
    return Notice(code="read_as_counts", message=message)
