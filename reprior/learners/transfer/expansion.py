"""The one form that every model of a few target rows takes, so that they can be averaged and served alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from reprior.artifact.graph import Graph
from reprior.numerics.gram import squared_distances


@dataclass(frozen=True)
class Expansion:
    """A kernel expansion: intercept + x · slopes + Σ amount · exp(−|x − centre|² / (2 · bandwidth²))."""

    intercept: float
    slopes: np.ndarray  # (d,)
    centres: np.ndarray  # (c, d)
    bandwidths: np.ndarray  # (c,)
    amounts: np.ndarray  # (c,)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        kernel = np.exp(-squared_distances(x, self.centres) / (2 * self.bandwidths**2))
        return self.intercept + x @ self.slopes + kernel @ self.amounts

    @classmethod
    def mean(cls, parts: Sequence[Self], shares: np.ndarray) -> Self:
        """The expansion whose value is the weighted mean of the parts' values."""
        return cls(
            intercept=shares @ [part.intercept for part in parts],
            slopes=shares @ np.array([part.slopes for part in parts]),
            centres=np.concatenate([part.centres for part in parts]),
            bandwidths=np.concatenate([part.bandwidths for part in parts]),
            amounts=np.concatenate([share * part.amounts for share, part in zip(shares, parts, strict=True)]),
        )

    def emit(self, graph: Graph, x: str) -> str:
        """Add the nodes that compute it, as (rows, 1)."""
        # The rows are centred, since float32 would lose the distances between close rows that lie far from 0.
        middle = self.centres.mean(axis=0)
        x = graph.op("Sub", x, middle)
        centres = self.centres - middle
        squared_norms = graph.op("ReduceSumSquare", x, [1])
        other_terms = graph.op("Gemm", x, -2 * centres.T, np.square(centres).sum(axis=1))
        squared_distances = graph.op("Relu", graph.op("Add", other_terms, squared_norms))
        kernel = graph.op("Exp", graph.op("Mul", squared_distances, -0.5 / self.bandwidths**2))
        linear_part = graph.op("Gemm", x, self.slopes[:, None], [self.intercept + middle @ self.slopes])
        return graph.op("Gemm", kernel, self.amounts[:, None], linear_part)


def left_out_errors(fit: Callable[[np.ndarray], Expansion], x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's leave-one-out residual. `fit` takes a mask of the rows to learn from."""
    predictions = []
    for row in range(len(x)):
        model = fit(np.arange(len(x)) != row)
        predictions.append(model(x[row : row + 1])[0])
    return y - predictions


def shares_by_error(errors: np.ndarray) -> np.ndarray:
    """Each model's share in an average, from the leave-one-out residuals as (models, rows).

    Among a handful of rows the least error is often luck, so a model that is nearly as good keeps a share.
    """
    rows = errors.shape[1]
    mean_squares = np.square(errors).mean(axis=1)
    return softmax(-(rows - 2) / 4 * np.log(mean_squares + 1e-9 * mean_squares.max() + 1e-300))
