"""What is asked of a model, and what it answers. Both are the same in the API's process and in a sandbox."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from reprior.artifact.manifest import Manifest
from reprior.artifact.model import Prediction
from reprior.artifact.sets import Sets
from reprior.core.errors import Notice
from reprior.core.options import Costs
from reprior.core.read_options import ReadOptions
from reprior.io.formats.records import flat_columns
from reprior_service.prediction.columns import Columns, is_quicker_by_column
from reprior_service.prediction.packing import Array

ALL_ROWS = slice(None)


@dataclass
class Query:
    """A request for predictions or scores. Its rows are in one of the first four fields."""

    instances: list[Any] | None = None
    columns: Columns | None = None
    array: Array | None = None
    file: Path | None = None
    # With these, `columns` are read as a file's are, and otherwise as instances.
    options: ReadOptions | None = None
    metadata: Path | None = None
    target_prior: dict[str, float] | None = None
    costs: Costs | None = None
    coverage: float | None = None

    @classmethod
    def of_instances(cls, instances: list[Any], manifest: Manifest) -> Self:
        """In the form that is quickest for this model."""
        if is_quicker_by_column(len(instances), manifest) and (columns := flat_columns(instances)):
            return cls(columns=Columns.of(columns, manifest))
        return cls(instances=instances)

    @property
    def rows(self) -> list[Any] | Columns | np.ndarray | Path:
        return next(rows for rows in (self.instances, self.columns, self.array, self.file) if rows is not None)


@dataclass
class Answer:
    labels: list[str]
    probabilities: Array  # (rows, classes)
    ids: list[str | None]
    warnings: list[Notice]
    sets: Sets | None = None
    values: Array | None = None  # (rows,)

    @classmethod
    def of(cls, prediction: Prediction, ids: list[str | None], warnings: list[Notice], rows: slice = ALL_ROWS) -> Self:
        values = None if prediction.values is None else prediction.values[rows]
        return cls(prediction.labels[rows], prediction.probabilities[rows], ids, warnings, prediction.sets, values)


@dataclass
class ScoredRows:
    """The arrays that `Model.outputs` returns, with the rows' ids."""

    logits: Array
    fold_logits: Array
    representation: Array
    ids: list[str | None]
    warnings: list[Notice]
    empty_rows: list[int]


@dataclass
class Revision:
    """The arguments of `Model.revised`, and the path that the new artifact is written to."""

    path: Path
    prior: Array
    head: Array | None
    fields: dict[str, Any]
