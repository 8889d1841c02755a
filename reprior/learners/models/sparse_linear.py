"""Multinomial logistic regression on sparse rows, which are never filled in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax

from reprior.artifact.graph import Graph
from reprior.features.tensors import Tensors
from reprior.learners.base import Learner, Params, TrainingSet
from reprior.learners.views.plain import Tick, View

# A column whose largest value is past this many times the usual one's is scaled down, as an age among 0/1 columns is.
LARGEST_RATIO = 3
# The mean length of a row, as for an embedding.
LENGTH = 4


@dataclass(frozen=True)
class SparseRows(View):
    def compute(self, tensors: Tensors, tick: Tick) -> Any:
        return tensors.sparse_rows

    def emit(self, graph: Graph) -> str:
        graph.input("columns", np.int64, ["entries"])
        return graph.input("values", np.float32, ["entries"])


class SparseLinear(Learner):
    name = "linear"
    # A column that one row holds has a weight only for that row's sake.
    reflects_single_rows = True

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        whole = sparse.csr_array(examples.x)
        largest = abs(whole).max(axis=0).toarray().ravel()
        used = np.flatnonzero(largest)
        scales = np.minimum(1, LARGEST_RATIO * np.median(largest[used] if len(used) else 1) / largest[used])
        x = whole[:, used] @ sparse.diags_array(scales)
        length = np.sqrt(np.square(x.data).sum() / x.shape[0]) / LENGTH or 1
        x, rows = sparse.csr_array(x / length, dtype=np.float32), np.arange(x.shape[0])

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            weight, bias = np.split(values.reshape(-1, examples.classes).astype(np.float32), [-1])
            logs = log_softmax(x @ weight + bias, axis=1)
            errors = np.exp(logs)
            errors[rows, examples.labels] -= 1
            errors *= examples.weights[:, None]
            fit = -np.dot(logs[rows, examples.labels].astype(float), examples.weights)
            # The bias's small penalty keeps it finite for a class with no rows.
            value = fit + np.square(weight).sum(dtype=float) / 2 + np.square(bias).sum() / 200
            return value, np.r_[x.T @ errors + weight, errors.sum(axis=0) + bias / 100].ravel().astype(float)

        options = {"maxiter": max(self.scaled(60), 30), "maxcor": 5, "ftol": 1e-6}
        zeros = np.zeros((len(used) + 1) * examples.classes)
        fitted = minimize(loss, zeros, jac=True, method="L-BFGS-B", options=options).x.reshape(-1, examples.classes)
        weight = np.zeros((whole.shape[1], examples.classes), np.float32)
        weight[used] = fitted[:-1] * (scales / length)[:, None]
        return {"weight": weight, "bias": fitted[-1].astype(np.float32)}

    def logits(self, params: Params, x: np.ndarray) -> np.ndarray:
        return x @ params["weight"] + params["bias"]

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        products = graph.op("MatMul", graph.op("Unsqueeze", x, [1]), graph.op("Gather", params["weight"], "columns"))
        return graph.op("Add", graph.op("Squeeze", products, [1]), params["bias"])
