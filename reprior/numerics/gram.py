"""Distances and Gaussian kernels, in blocks that fit in memory."""

from collections.abc import Iterator

import numpy as np

# A block of this many doubles takes 32 MB.
BLOCK_CELLS = 2**22


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    step = max(BLOCK_CELLS // max(columns, 1), 1)
    return (slice(start, start + step) for start in range(0, rows, step))


def at_most(rows: np.ndarray, most: int) -> np.ndarray:
    """All the rows, or a random sample of `most` if there are more. It keeps their order, and never varies."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a = a.astype(float, copy=False)
    b = b.astype(float, copy=False)
    distances = (-2 * a) @ b.T
    distances += np.einsum("ij,ij->i", a, a)[:, None]
    distances += np.einsum("ij,ij->i", b, b)
    return np.maximum(distances, 0, out=distances)


def median_distance(x: np.ndarray) -> float:
    """The median distance between rows that differ, so that repeated rows cannot make it 0."""
    x = at_most(x, 500).astype(float)
    x -= x.mean(axis=0)
    distances = squared_distances(x, x)
    apart = distances[distances > 1e-12 * max(distances.max(), 1e-12)]
    return float(np.sqrt(np.median(apart))) if len(apart) else 1.0


def gaussian(a: np.ndarray, b: np.ndarray, bandwidth: float) -> np.ndarray:
    """The Gaussian kernel of each row of `a` with each row of `b`."""
    # The limits keep the bandwidth's square from overflowing or vanishing.
    limit = float(np.finfo(float).max) ** 0.3
    bandwidth = min(max(float(bandwidth), 1 / limit), limit)
    exponents = squared_distances(a, b)
    exponents *= -0.5 / bandwidth**2
    return np.exp(exponents, out=exponents)


class Nystroem:
    """Nyström's features Φ(x) = k(x, landmarks) · whitening, with which Φ(a)Φ(b)ᵀ is near the Gaussian kernel k(a, b).

    Directions are dropped whose eigenvalue is below `least_eigenvalue` times the largest.
    """

    def __init__(self, landmarks: np.ndarray, bandwidth: float, least_eigenvalue: float = 1e-9) -> None:
        self.landmarks = landmarks
        self.bandwidth = bandwidth
        eigenvalues, eigenvectors = np.linalg.eigh(gaussian(landmarks, landmarks, bandwidth))
        kept = eigenvalues > least_eigenvalue * eigenvalues.max()
        self.whitening = eigenvectors[:, kept] / np.sqrt(eigenvalues[kept])

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return gaussian(x, self.landmarks, self.bandwidth) @ self.whitening
