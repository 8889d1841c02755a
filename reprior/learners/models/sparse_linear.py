"""Multinomial logistic regression on sparse rows, which are never filled in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import log_softmax

from reprior.artifact.graph import Graph
from reprior.features.tensors import Tensors
from reprior.learners.base import LinearModel, Params, TrainingSet
from reprior.learners.models.linear import minimise_penalised
from reprior.learners.views.plain import OnProgress, View

# A column is scaled down if its largest value is over this many times the median column's, like an age among flags.
LARGEST_RATIO = 3
# The rows are scaled to this root-mean-square norm, which is also an embedding's.
LENGTH = 4


@dataclass(frozen=True)
class SparseRows(View):
    """A sparse matrix. The graph takes the columns and the values of each row's entries."""

    def compute(self, tensors: Tensors, on_progress: OnProgress) -> Any:
        return tensors.sparse_rows

    def emit(self, graph: Graph) -> str:
        graph.input("columns", np.int64, ["entries"])
        return graph.input("values", np.float32, ["entries"])


class SparseLinear(LinearModel):
    name = "linear"
    # The weight of a column that only one row holds shows that row.
    reflects_single_rows = True

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        x = sparse.csr_array(examples.x)
        weight = np.zeros((x.shape[1], examples.classes), np.float32)
        maxima = abs(x).max(axis=0).toarray().ravel()
        used = np.flatnonzero(maxima)
        usual_maximum = np.median(maxima[used] if len(used) else 1)
        scales = np.minimum(1, LARGEST_RATIO * usual_maximum / maxima[used])
        x = x[:, used] @ sparse.diags_array(scales)
        divisor = np.sqrt(np.square(x.data).sum() / x.shape[0]) / LENGTH or 1
        coefficients = self._minimise(sparse.csr_array(x / divisor, dtype=np.float32), examples)
        weight[used] = coefficients[:-1] * (scales / divisor)[:, None]
        return {"weight": weight, "bias": coefficients[-1]}

    def _minimise(self, x: sparse.csr_array, examples: TrainingSet) -> np.ndarray:
        """The coefficients of the scaled rows `x`, as (columns + 1, classes). The bias comes last."""
        rows = np.arange(x.shape[0])

        def log_loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
            log_probabilities = log_softmax(x @ coefficients[:-1] + coefficients[-1], axis=1)
            loss = -np.dot(log_probabilities[rows, examples.labels].astype(float), examples.weights)
            residuals = np.exp(log_probabilities)
            residuals[rows, examples.labels] -= 1
            residuals *= examples.weights[:, None]
            return loss, np.vstack([x.T @ residuals, residuals.sum(axis=0)])

        shape = (x.shape[1] + 1, examples.classes)
        return minimise_penalised(log_loss, shape, steps=max(self.scaled(60), 30), history=5)

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        products = graph.op("MatMul", graph.op("Unsqueeze", x, [1]), graph.op("Gather", params["weight"], "columns"))
        return graph.op("Add", graph.op("Squeeze", products, [1]), params["bias"])
