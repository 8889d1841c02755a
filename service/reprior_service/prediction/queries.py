"""What is asked of a model, and what it answers. Both are the same in the API's process and in a sandbox."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import safetensors.numpy
from pydantic import PlainSerializer, PlainValidator

from reprior.artifact.manifest import Manifest
from reprior.artifact.model import Model, Prediction
from reprior.artifact.reference import Reference
from reprior.artifact.sets import Sets
from reprior.core.errors import Notice
from reprior.core.options import Costs
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.features.instances import instance_ids
from reprior.io.dataset import Dataset
from reprior_service.prediction.joint_runs import prepare_jointly

ALL_ROWS = slice(None)


def _array_to_text(array: np.ndarray) -> str:
    return base64.b64encode(safetensors.numpy.save({"array": np.ascontiguousarray(array)})).decode()


def _array_from_text(value: str | np.ndarray) -> np.ndarray:
    if isinstance(value, np.ndarray):
        return value
    return safetensors.numpy.load(base64.b64decode(value))["array"]


# In a sandbox's messages, an array is Base64 of safetensors, which keeps every bit and can hold no code.
Array = Annotated[np.ndarray, PlainValidator(_array_from_text), PlainSerializer(_array_to_text)]


@dataclass
class Query:
    """A request for predictions or scores. Its rows are in one of the first three fields."""

    instances: list[Any] | None = None
    array: Array | None = None
    file: Path | None = None
    options: ReadOptions | None = None
    metadata: Path | None = None
    target_prior: dict[str, float] | None = None
    costs: Costs | None = None
    coverage: float | None = None

    @property
    def rows(self) -> list[Any] | np.ndarray | Path:
        return next(rows for rows in (self.instances, self.array, self.file) if rows is not None)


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


@dataclass
class LoadedModel:
    """A model that runs in this process. `Sandbox` has the same methods."""

    model: Model
    settings: Settings

    def predict(self, queries: list[Query]) -> list[Answer]:
        """Several queries must be instances or arrays, with one prior and one set of costs: see `can_run_jointly`."""
        if len(queries) == 1:
            return [self._predict_alone(queries[0])]
        return self._predict_jointly(queries)

    def score(self, query: Query) -> ScoredRows:
        dataset = self._read(query)
        scored = self.model.outputs(dataset)
        ids = self._ids(query, dataset)
        return ScoredRows(
            scored.logits, scored.fold_logits, scored.representation, ids, scored.warnings, scored.empty_rows
        )

    def reference(self) -> Reference:
        return self.model.reference

    def revise(self, revision: Revision) -> Manifest:
        revised = self.model.revised(revision.prior, revision.head, **revision.fields)
        revised.save(revision.path)
        return revised.manifest

    def _predict_alone(self, query: Query) -> Answer:
        dataset = self._read(query)
        prediction = self.model.predict(dataset, query.target_prior, query.costs, coverage=query.coverage)
        return Answer.of(prediction, self._ids(query, dataset), prediction.warnings)

    def _predict_jointly(self, queries: list[Query]) -> list[Answer]:
        requests: list[Any] = [query.rows for query in queries]
        features, warnings = prepare_jointly(self.model, requests)
        prediction = self.model.predict_features(features, queries[0].target_prior, queries[0].costs)
        answers = []
        start = 0
        for query, rows, own_warnings in zip(queries, requests, warnings, strict=True):
            end = start + len(rows)
            answers.append(Answer.of(prediction, self._ids(query), own_warnings, slice(start, end)))
            start = end
        return answers

    def _ids(self, query: Query, dataset: Dataset | None = None) -> list[str | None]:
        if query.file and dataset:
            return dataset.row_ids.to_list()
        return instance_ids(query.rows, self.model.manifest.read_options.id_column)

    def _read(self, query: Query) -> Dataset:
        dataset = self.model.read(query.rows, query.options, query.metadata)
        self.settings.enforce("max_predict_rows", len(dataset), "Rows to predict")
        return dataset
