"""What is asked of a model, the same in the API's process and in an imported model's own."""

import base64
from dataclasses import dataclass
from itertools import accumulate, pairwise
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


def _array_to_text(array: np.ndarray) -> str:
    return base64.b64encode(safetensors.numpy.save({"array": np.ascontiguousarray(array)})).decode()


def _array_from_text(text: str | np.ndarray) -> np.ndarray:
    return text if isinstance(text, np.ndarray) else safetensors.numpy.load(base64.b64decode(text))["array"]


Array = Annotated[np.ndarray, PlainValidator(_array_from_text), PlainSerializer(_array_to_text)]


@dataclass
class Query:
    """The rows are in one of the first three fields."""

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
    def of(cls, found: Prediction, ids: list[str | None], warnings: list[Notice], rows: slice = slice(None)) -> Self:
        values = None if found.values is None else found.values[rows]
        return cls(found.labels[rows], found.probabilities[rows], ids, warnings, found.sets, values)


@dataclass
class ScoredRows:
    """`Model.outputs`'s arrays, with the rows' ids."""

    logits: Array
    fold_logits: Array
    representation: Array
    ids: list[str | None]
    warnings: list[Notice]


@dataclass
class Revision:
    """`Model.revised`'s arguments, and where its artifact goes."""

    path: Path
    prior: Array
    head: Array | None
    fields: dict[str, Any]


@dataclass
class LoadedModel:
    model: Model
    settings: Settings

    def predict(self, queries: list[Query]) -> list[Answer]:
        """Several queries must be instances or arrays, with one prior and one set of costs: see `can_run_jointly`."""
        prior = queries[0].target_prior
        costs = queries[0].costs
        if len(queries) == 1:
            dataset = self._read(queries[0])
            prediction = self.model.predict(dataset, prior, costs, coverage=queries[0].coverage)
            return [Answer.of(prediction, self._ids(queries[0], dataset), prediction.warnings)]
        requests: list[Any] = [query.rows for query in queries]
        features, notices = prepare_jointly(self.model, requests)
        prediction = self.model.predict_features(features, prior, costs)
        edges = pairwise(accumulate(map(len, requests), initial=0))
        return [
            Answer.of(prediction, self._ids(query), own, slice(*ends))
            for query, ends, own in zip(queries, edges, notices, strict=True)
        ]

    def score(self, query: Query) -> ScoredRows:
        dataset = self._read(query)
        scored = self.model.outputs(dataset)
        ids = self._ids(query, dataset)
        return ScoredRows(scored.logits, scored.fold_logits, scored.representation, ids, scored.warnings)

    def reference(self) -> Reference:
        return self.model.reference

    def revise(self, revision: Revision) -> Manifest:
        revised = self.model.revised(revision.prior, revision.head, **revision.fields)
        revised.save(revision.path)
        return revised.manifest

    def _ids(self, query: Query, dataset: Dataset | None = None) -> list[str | None]:
        if query.file and dataset:
            return dataset.row_ids.to_list()
        return instance_ids(query.rows, self.model.manifest.read_options.id_column)

    def _read(self, query: Query) -> Dataset:
        dataset = self.model.read(query.rows, query.options, query.metadata)
        self.settings.enforce("max_predict_rows", len(dataset), "Rows to predict")
        return dataset
