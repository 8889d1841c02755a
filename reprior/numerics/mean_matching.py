"""Eq. 11 of the ALS paper, for one class: weight its pseudo-labelled rows to look like its source rows."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import ssymv

from reprior.numerics.gram import LowRank, at_most, gaussian, median_distance, row_blocks
from reprior.numerics.simplex import Product, descend_on_simplex, solve_on_simplex

# Up to here OSQP solves exactly, and its time grows with the cube. benchmarks/alignment.py times the solvers.
OSQP_ROWS = 100
# Past this, the Gram matrix is replaced by a low-rank one on `LANDMARKS` rows, to bound the memory.
DENSE_ROWS = 3_000
STRIP_ROWS = 500
LANDMARKS = 400
# The most rows whose features are held at once.
PART_ROWS = 10_000


@dataclass(frozen=True)
class Matched:
    weights: np.ndarray  # π: not negative, with a mean of 1
    mmd_before: float
    mmd_after: float


def match_means(source: np.ndarray, picked: np.ndarray, beta: float, bandwidth: float | None = None) -> Matched:
    """With u = π/m on the simplex, Eq. 11 is uᵀKu − 2κᵀu + βm²‖u‖², where κ is each row's mean kernel to the source."""
    # Distances come from inner products, which lose their digits far from the origin.
    origin = picked.mean(axis=0, dtype=float)
    both = np.r_[at_most(source, LANDMARKS // 2), at_most(picked, LANDMARKS // 2)] - origin
    bandwidth = bandwidth or median_distance(both)
    if max(len(source), len(picked)) <= DENSE_ROWS:
        return _match_exactly(source - origin, picked - origin, beta, bandwidth)
    return _match_in_parts(source, picked, beta, origin, LowRank(both, bandwidth))


def _match_exactly(source: np.ndarray, picked: np.ndarray, beta: float, bandwidth: float) -> Matched:
    """The three kernel matrices are most of the work. Single precision halves it."""
    source, picked, count = source.astype(np.float32), picked.astype(np.float32), len(picked)
    within_source = _times_exact_gram(source, bandwidth)(np.full(len(source), 1 / len(source))).mean()
    to_source = gaussian(picked, source, bandwidth, np.float32).mean(axis=1).astype(float)
    times_gram = _times_exact_gram(picked, bandwidth)

    def mmd(u: np.ndarray) -> float:
        return float(np.sqrt(max(u @ times_gram(u) - 2 * to_source @ u + within_source, 0)))

    shares = _solve(times_gram, to_source, beta * count**2)
    return Matched(shares * count, mmd(np.full(count, 1 / count)), mmd(shares))


def _match_in_parts(
    source: np.ndarray, picked: np.ndarray, beta: float, origin: np.ndarray, kernel: LowRank
) -> Matched:
    """Each random part of the picked rows is matched to the source by itself, under the same penalty for each row."""
    count, blocks = len(picked), row_blocks(len(source), LANDMARKS + source.shape[1])
    centre = np.sum([kernel(source[block] - origin).sum(axis=0) for block in blocks], axis=0) / len(source)
    weights, sums = np.empty(count), np.zeros((2, len(centre)))
    for rows in np.array_split(np.random.default_rng(0).permutation(count), math.ceil(count / PART_ROWS)):
        features = kernel(picked[rows] - origin)
        shares = _solve(_times_low_rank_gram(features), features @ centre, beta * count * len(rows))
        weights[rows] = shares * len(rows)
        sums += [features.sum(axis=0), weights[rows] @ features]
    return Matched(weights, *np.linalg.norm(sums / count - centre, axis=1).tolist())


def _times_exact_gram(x: np.ndarray, bandwidth: float) -> Product:
    """The matrix is symmetric, so only half of it is computed, and read."""
    upper = np.zeros((len(x), len(x)), np.float32)
    for start in range(0, len(x), STRIP_ROWS):
        strip = slice(start, start + STRIP_ROWS)
        upper[strip, start:] = gaussian(x[strip], x[start:], bandwidth, np.float32) - 1
    # With the 1 kept apart, identical rows sum to exactly the same value.
    return lambda u: ssymv(1, upper.T, u, lower=True).astype(float) + u.sum()


def _times_low_rank_gram(features: np.ndarray) -> Product:
    single = features.astype(np.float32)
    return lambda u: (single @ (u.astype(np.float32) @ single)).astype(float)


def _solve(times_gram: Product, to_source: np.ndarray, ridge: float) -> np.ndarray:
    if (count := len(to_source)) <= OSQP_ROWS:
        return solve_on_simplex(np.array([times_gram(row) + ridge * row for row in np.eye(count)]), to_source)
    return descend_on_simplex(lambda u: times_gram(u) + ridge * u, to_source)
