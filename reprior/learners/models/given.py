"""The scores of a user's own model, in place of a trained one."""

from dataclasses import dataclass

import numpy as np

from reprior.artifact.graph import Graph
from reprior.estimators.confusion import label_log_likelihoods
from reprior.learners.base import Learner, Params, TrainingSet


@dataclass(frozen=True)
class GivenScores(Learner):
    # For each class, its column among the scores.
    columns: tuple[int, ...] = ()

    name = "scores"
    trains = False

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        return {"columns": np.array(self.columns, np.int64)}

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return graph.op("Gather", x, params["columns"], axis=1)


@dataclass(frozen=True)
class GivenLabels(Learner):
    """A predicted label counts as its log likelihood under each class."""

    # Only a source's own weights may change the likelihoods, and not those that a method trains with.
    is_weighted: bool = False

    name = "labels"
    trains = False

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        weights = examples.weights.astype(float) if self.is_weighted else None
        evidence = label_log_likelihoods(examples.x, examples.labels, examples.classes, weights)
        return {"evidence": evidence.astype(np.float32)}

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return graph.op("MatMul", x, params["evidence"])
