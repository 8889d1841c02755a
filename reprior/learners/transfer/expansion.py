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
    """intercept + x · slopes + Σ amount · exp(−|x − centre|² / (2 · bandwidth²))."""

    intercept: float
    slopes: np.ndarray  # (d,)
    centres: np.ndarray  # (c, d)
    bandwidths: np.ndarray  # (c,)
    amounts: np.ndarray  # (c,)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        bumps = np.exp(-squared_distances(x, self.centres) / (2 * self.bandwidths**2))
        return self.intercept + x @ self.slopes + bumps @ self.amounts

    @classmethod
    def mean(cls, parts: Sequence[Self], shares: np.ndarray) -> Self:
        return cls(
            shares @ [part.intercept for part in parts],
            shares @ np.array([part.slopes for part in parts]),
            np.concatenate([part.centres for part in parts]),
            np.concatenate([part.bandwidths for part in parts]),
            np.concatenate([share * part.amounts for share, part in zip(shares, parts, strict=True)]),
        )

    def emit(self, graph: Graph, x: str) -> str:
        """(rows, 1). About the centres' mean, since float32 would lose the distances between far, close rows."""
        middle = self.centres.mean(axis=0)
        x = graph.op("Sub", x, middle)
        centres = self.centres - middle
        lengths = graph.op("ReduceSumSquare", x, [1])
        distances = graph.op("Add", graph.op("Gemm", x, -2 * centres.T, np.square(centres).sum(axis=1)), lengths)
        bumps = graph.op("Exp", graph.op("Mul", graph.op("Relu", distances), -0.5 / self.bandwidths**2))
        line = graph.op("Gemm", x, self.slopes[:, None], [self.intercept + middle @ self.slopes])
        return graph.op("Gemm", bumps, self.amounts[:, None], line)


def left_out_errors(fit: Callable[[np.ndarray], Expansion], x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """`fit` takes a mask of the rows to learn from."""
    return np.array([y[row] - fit(np.arange(len(x)) != row)(x[row : row + 1])[0] for row in range(len(x))])


def shares_by_error(errors: np.ndarray) -> np.ndarray:
    """For (models, rows). Among a handful of rows the least error is often luck, so near rivals keep a share."""
    squares = np.square(errors).mean(axis=1)
    return softmax(-(errors.shape[1] - 2) / 4 * np.log(squares + 1e-9 * squares.max() + 1e-300))
