"""A job estimates from its target's cases alone. The rows that are empty in every feature only get a prediction."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from reprior.artifact.model import Model
from reprior.core.decisions import cost_matrix, decide
from reprior.core.errors import InvalidInputError, Notice
from reprior.features.cases import case_columns, case_columns_of, empty_rows, empty_rows_notice
from reprior.io.export import predictions_frame
from reprior.io.splitting import period_part
from reprior.pipeline.resolving import Job


@dataclass(frozen=True)
class EmptyRows:
    given: Job
    # The same job without them.
    job: Job
    # Their positions in the given target.
    rows: np.ndarray

    @classmethod
    def of(cls, given: Job) -> Self:
        target = given.target
        # An audit has drawn its rows from the whole target, and its labels say what the empty ones are.
        if target is None or given.audit:
            return cls(given, given, np.arange(0))
        rows = empty_rows(target, _case_columns(given))
        if not len(rows):
            return cls(given, given, rows)
        if len(rows) == len(target):
            raise InvalidInputError("no_rows", "Every row of the target is empty in every feature.")
        kept = np.delete(np.arange(len(target)), rows)
        cases = period_part(target, kept)
        cases.file_rows = None if target.file_rows is None else target.file_rows[kept]
        cases.warnings = target.warnings
        if cases.labels is not None and not cases.labels.count():
            cases.labels = None
        return cls(given, replace(given, target=cases), rows)

    @property
    def warnings(self) -> list[Notice]:
        target = self.given.target
        if target is None or not len(self.rows):
            return []
        return [empty_rows_notice(self.rows if target.file_rows is None else target.file_rows[self.rows])]

    def put_back(self, predictions: pl.DataFrame, model: Model) -> pl.DataFrame:
        """The cases' predictions, with one for each empty row in its place. The model gives it only its prior."""
        target = self.given.target
        if target is None or not len(self.rows):
            return predictions
        prior = model.manifest.in_class_order(model.manifest.prior)
        costs = cost_matrix(model.manifest.costs, model.classes)
        probabilities = np.tile(prior, (len(self.rows), 1))
        labels = pl.Series(model.classes).gather(decide(probabilities, costs))
        sets = [model.classes] * len(self.rows) if "prediction_set" in predictions.columns else None
        means = predictions.get_column("predicted_value", default=None)
        values = None if means is None else np.full(len(self.rows), means.mean())
        added = predictions_frame(target.row_ids.gather(self.rows), labels, model.classes, probabilities, sets, values)
        places = np.r_[np.delete(np.arange(len(target)), self.rows), self.rows]
        return pl.concat([predictions, added], how="diagonal_relaxed")[places.argsort()]


def _case_columns(job: Job) -> list[str]:
    if job.source is not None:
        return case_columns(job.source, job.options.by)
    assert job.model is not None
    return case_columns_of(job.model.manifest.input)
