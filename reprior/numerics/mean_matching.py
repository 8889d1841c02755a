"""Eq. 11 of the ALS paper, for one class: weight its pseudo-labelled rows to look like its source rows.

The kernel matrices and their products are on a torch device, in single precision. Only vectors come back.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch

from reprior.numerics.gram import LowRank, at_most, median_distance
from reprior.numerics.simplex import Product, descend_on_simplex, solve_on_simplex

# Up to here OSQP solves exactly, and its time grows with the cube. benchmarks/alignment.py times the solvers.
OSQP_ROWS = 100
# Past this, the Gram matrix is replaced by a low-rank one on `LANDMARKS` rows, to bound the memory.
DENSE_ROWS = 3_000
LANDMARKS = 400
# The most rows whose kernel to the landmarks is held at once.
PART_ROWS = 10_000
# As a share of the largest eigenvalue. Below it, single precision leaves only rounding.
LEAST_EIGENVALUE = 1e-8
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Matched:
    weights: np.ndarray  # π: not negative, with a mean of 1
    mmd_before: float
    mmd_after: float


@dataclass(frozen=True)
class Kernel:
    """The Gaussian kernel. Distances come from inner products, which lose their digits far from `origin`."""

    origin: np.ndarray
    bandwidth: float
    device: torch.device

    def placed(self, rows: np.ndarray) -> torch.Tensor:
        return torch.from_numpy((rows - self.origin).astype(np.float32)).to(self.device)

    def __call__(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        distances = torch.addmm(b.square().sum(dim=1), a, b.T, alpha=-2).add_(a.square().sum(dim=1, keepdim=True))
        return distances.clamp_(min=0).mul_(-0.5 / min(max(self.bandwidth, 1e-11), 1e11) ** 2).exp_()


def match_means(
    source: np.ndarray, picked: np.ndarray, beta: float, bandwidth: float | None = None, device: torch.device = CPU
) -> Matched:
    """With u = π/m on the simplex, Eq. 11 is uᵀKu − 2κᵀu + βm²‖u‖², where κ is each row's mean kernel to the source."""
    origin = picked.mean(axis=0, dtype=float)
    both = np.r_[at_most(source, LANDMARKS // 2), at_most(picked, LANDMARKS // 2)]
    kernel = Kernel(origin, bandwidth or median_distance(at_most(both, LANDMARKS // 2)), device)
    if max(len(source), len(picked)) <= DENSE_ROWS:
        return _match_exactly(kernel.placed(source), kernel.placed(picked), beta, kernel)
    return _match_in_parts(source, picked, beta, kernel, both)


def _match_exactly(source: torch.Tensor, picked: torch.Tensor, beta: float, kernel: Kernel) -> Matched:
    count = len(picked)
    within_source = _vector(kernel(source, source).mean(dim=1)).mean()
    to_source = _vector(kernel(picked, source).mean(dim=1))
    less_one = kernel(picked, picked).sub_(1)

    def times_gram(u: np.ndarray) -> np.ndarray:
        # With the 1 kept apart, identical rows sum to exactly the same value.
        return _vector(less_one @ less_one.new_tensor(u)) + u.sum()

    def mmd(u: np.ndarray) -> float:
        return float(np.sqrt(max(u @ times_gram(u) - 2 * to_source @ u + within_source, 0)))

    if count <= OSQP_ROWS:
        shares = solve_on_simplex(_vector(less_one) + 1 + beta * count**2 * np.eye(count), to_source)
    else:
        shares = _descend(times_gram, to_source, beta * count**2)
    return Matched(shares * count, mmd(np.full(count, 1 / count)), mmd(shares))


def _match_in_parts(source: np.ndarray, picked: np.ndarray, beta: float, kernel: Kernel, marks: np.ndarray) -> Matched:
    """Each random part of the picked rows is matched to the source by itself, under the same penalty for each row."""
    count = len(picked)
    landmarks = kernel.placed(marks)
    whitening = LowRank(marks - kernel.origin, kernel.bandwidth).whitening(LEAST_EIGENVALUE)
    blocks = (source[start : start + PART_ROWS] for start in range(0, len(source), PART_ROWS))
    centre = sum(_vector(kernel(kernel.placed(block), landmarks).sum(dim=0)) for block in blocks) / len(source)

    def match_part(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their weights, and how far they sum from the source's mean without and with those."""
        gaps = kernel(kernel.placed(picked[rows]), landmarks).sub_(landmarks.new_tensor(centre))

        def embedded(u: np.ndarray) -> np.ndarray:
            return _vector(gaps.new_tensor(u) @ gaps) @ whitening

        def times_gram(u: np.ndarray) -> np.ndarray:
            return _vector(gaps @ gaps.new_tensor(whitening @ embedded(u)))

        own = len(rows) * _descend(times_gram, np.zeros(len(rows)), beta * count * len(rows))
        return own, np.array([embedded(np.ones(len(rows))), embedded(own)])

    weights = np.empty(count)
    sums = np.zeros((2, whitening.shape[1]))
    for rows in np.array_split(np.random.default_rng(0).permutation(count), math.ceil(count / PART_ROWS)):
        weights[rows], own_sums = match_part(rows)
        sums += own_sums
    return Matched(weights, *np.linalg.norm(sums / count, axis=1).tolist())


def _descend(times_gram: Product, to_source: np.ndarray, ridge: float) -> np.ndarray:
    return descend_on_simplex(lambda u: times_gram(u) + ridge * u, to_source)


def _vector(values: torch.Tensor) -> np.ndarray:
    return values.cpu().numpy().astype(float)
