"""Distances and Gaussian kernels, in blocks that fit in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# 32 MB of doubles at a time.
BLOCK_CELLS = 2**22


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    step = max(BLOCK_CELLS // max(columns, 1), 1)
    return (slice(start, start + step) for start in range(0, rows, step))


def at_most(rows: np.ndarray, most: int) -> np.ndarray:
    """The same sample every time, in the rows' order."""
    return rows if len(rows) <= most else rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a = a.astype(float, copy=False)
    b = b.astype(float, copy=False)
    distances = (-2 * a) @ b.T
    distances += np.einsum("ij,ij->i", a, a)[:, None]
    distances += np.einsum("ij,ij->i", b, b)
    return np.maximum(distances, 0, out=distances)


def median_distance(x: np.ndarray) -> float:
    """Among rows that differ, so that repeated rows cannot make it 0."""
    x = at_most(x, 500).astype(float)
    x -= x.mean(axis=0)
    distances = squared_distances(x, x)
    apart = distances[distances > 1e-12 * max(distances.max(), 1e-12)]
    return float(np.sqrt(np.median(apart))) if len(apart) else 1.0


def gaussian(a: np.ndarray, b: np.ndarray, bandwidth: float) -> np.ndarray:
    exponents = squared_distances(a, b)
    limit = float(np.finfo(float).max) ** 0.3
    exponents *= -0.5 / min(max(float(bandwidth), 1 / limit), limit) ** 2
    return np.exp(exponents, out=exponents)


@dataclass(frozen=True)
class LowRank:
    """Nyström's map Φ, with Φ(a)Φ(b)ᵀ near the Gaussian kernel of a and b."""

    landmarks: np.ndarray
    bandwidth: float

    def whitening(self, least_eigenvalue: float) -> np.ndarray:
        values, vectors = np.linalg.eigh(gaussian(self.landmarks, self.landmarks, self.bandwidth))
        kept = values > least_eigenvalue * values.max()
        return vectors[:, kept] / np.sqrt(values[kept])

    @cached_property
    def _whitening(self) -> np.ndarray:
        return self.whitening(1e-9)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return gaussian(x, self.landmarks, self.bandwidth) @ self._whitening
