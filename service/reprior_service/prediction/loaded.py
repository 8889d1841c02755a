"""A model that answers queries in this process."""

from dataclasses import dataclass

import numpy as np

from reprior.artifact.manifest import Manifest
from reprior.artifact.model import Model
from reprior.artifact.reference import Reference
from reprior.core.errors import Notice
from reprior.core.settings import Settings
from reprior.features.instances import instance_ids, row_numbers
from reprior.io.dataset import Dataset
from reprior_service.prediction.joint_runs import read_as_one_table
from reprior_service.prediction.queries import Answer, Query, Revision, ScoredRows

Ids = list[str | None]


@dataclass
class LoadedModel:
    """`Sandbox` has the same methods."""

    model: Model
    settings: Settings

    def predict(self, queries: list[Query]) -> list[Answer]:
        """Several queries must have no files, one prior and one set of costs: see `can_run_jointly`."""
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
        features, ids, warnings = self._prepare_jointly(queries)
        prediction = self.model.predict_features(features, queries[0].target_prior, queries[0].costs)
        answers = []
        start = 0
        for own_ids, own_warnings in zip(ids, warnings, strict=True):
            end = start + len(own_ids)
            answers.append(Answer.of(prediction, own_ids, own_warnings, slice(start, end)))
            start = end
        return answers

    def _prepare_jointly(self, queries: list[Query]) -> tuple[np.ndarray, list[Ids], list[list[Notice]]]:
        """The features of all the rows, and each query's ids and warnings."""
        features = read_as_one_table(self.model, [query.instances or [] for query in queries])
        if features is not None:
            id_column = self.model.manifest.read_options.id_column
            return features, [instance_ids(query.instances, id_column) for query in queries], [[] for _ in queries]
        blocks = []
        ids = []
        warnings = []
        for query in queries:
            dataset = self._read(query)
            block, feature_warnings = self.model.manifest.input.prepare(dataset)
            blocks.append(block)
            ids.append(self._ids(query, dataset))
            warnings.append([*dataset.warnings, *feature_warnings])
        return np.concatenate(blocks, dtype=np.float32), ids, warnings

    def _ids(self, query: Query, dataset: Dataset) -> Ids:
        is_read_as_file = query.file or query.options
        if is_read_as_file:
            return row_numbers(len(dataset)) if dataset.ids is None else dataset.ids.to_list()
        rows = dataset.content if query.columns else query.rows
        return instance_ids(rows, self.model.manifest.read_options.id_column)

    def _read(self, query: Query) -> Dataset:
        rows = query.columns.table(self.settings) if query.columns else query.rows
        dataset = self.model.read(rows, query.options, query.metadata)
        self.settings.enforce("max_predict_rows", len(dataset), "Rows to predict")
        return dataset
