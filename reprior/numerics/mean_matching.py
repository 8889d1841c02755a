"""Kernel mean matching, as in Eq. 11 of the ALS paper: weight a class's pseudo-labelled rows to match its source rows.

The kernel matrices and their products stay on a torch device, in single precision. Only vectors come back.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch

from reprior.numerics.gram import Nystroem, at_most, median_distance
from reprior.numerics.quadratic import solve_inside_simplex, solve_on_simplex
from reprior.numerics.simplex import descend_on_simplex

# Up to this many rows OSQP solves the problem exactly. Its time grows with the cube of the rows.
OSQP_ROWS = 100
# With less than this on its diagonal, a Gram matrix in single precision may be singular.
LEAST_RIDGE = 1e-3
# Past this many rows, the Gram matrix is replaced by a low-rank one on `LANDMARKS` rows, to bound the memory.
DENSE_ROWS = 3_000
LANDMARKS = 400
# The most rows whose kernel to the landmarks is held at once.
PART_ROWS = 10_000
# As a share of the largest eigenvalue. In single precision, a smaller one is only rounding error.
LEAST_EIGENVALUE = 1e-8
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Matched:
    """The weights, and the maximum mean discrepancy (MMD) to the source without and with them."""

    weights: np.ndarray  # π: not negative, with a mean of 1
    mmd_before: float
    mmd_after: float


@dataclass(frozen=True)
class Kernel:
    """The Gaussian kernel on a device."""

    origin: np.ndarray
    bandwidth: float
    device: torch.device

    def tensor(self, rows: np.ndarray) -> torch.Tensor:
        """The rows are centred, since distances come from inner products, which lose their digits far from 0."""
        return torch.from_numpy((rows - self.origin).astype(np.float32)).to(self.device)

    def __call__(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        squared_distances = torch.addmm(b.square().sum(dim=1), a, b.T, alpha=-2)
        squared_distances += a.square().sum(dim=1, keepdim=True)
        # The limits keep the bandwidth's square within single precision.
        bandwidth = min(max(self.bandwidth, 1e-11), 1e11)
        return squared_distances.clamp_(min=0).mul_(-0.5 / bandwidth**2).exp_()


def match_means(
    source: np.ndarray, picked: np.ndarray, beta: float, bandwidth: float | None = None, device: torch.device = CPU
) -> Matched:
    """Find the weights π of the m `picked` rows.

    With u = π/m on the simplex, Eq. 11 is uᵀKu − 2κᵀu + βm²‖u‖², where K is the picked rows' Gram matrix and κ is
    each one's mean kernel to the source. The default bandwidth is the median distance between rows.
    """
    landmarks = np.r_[at_most(source, LANDMARKS // 2), at_most(picked, LANDMARKS // 2)]
    bandwidth = bandwidth or median_distance(at_most(landmarks, LANDMARKS // 2))
    kernel = Kernel(picked.mean(axis=0, dtype=float), bandwidth, device)
    if max(len(source), len(picked)) <= DENSE_ROWS:
        return _match_exactly(kernel.tensor(source), kernel.tensor(picked), beta, kernel)
    return _match_in_parts(source, picked, beta, kernel, landmarks)


def _match_exactly(source: torch.Tensor, picked: torch.Tensor, beta: float, kernel: Kernel) -> Matched:
    count = len(picked)
    ridge = beta * count**2
    within_source = _to_numpy(kernel(source, source).mean(dim=1)).mean()
    kappa = _to_numpy(kernel(picked, source).mean(dim=1))
    # With the 1 kept apart, the products of identical rows sum to exactly the same value.
    gram_less_one = kernel(picked, picked).sub_(1)

    def times_gram(u: np.ndarray) -> np.ndarray:
        return _to_numpy(gram_less_one @ gram_less_one.new_tensor(u)) + u.sum()

    def mmd(u: np.ndarray) -> float:
        return float(np.sqrt(max(u @ times_gram(u) - 2 * kappa @ u + within_source, 0)))

    if count <= OSQP_ROWS:
        quadratic = _to_numpy(gram_less_one) + 1 + ridge * np.eye(count)
        inside = solve_inside_simplex(quadratic, kappa) if ridge > LEAST_RIDGE else None
        shares = solve_on_simplex(quadratic, kappa) if inside is None else inside
    else:
        shares = descend_on_simplex(lambda u: times_gram(u) + ridge * u, kappa)
    return Matched(shares * count, mmd(np.full(count, 1 / count)), mmd(shares))


def _match_in_parts(
    source: np.ndarray, picked: np.ndarray, beta: float, kernel: Kernel, landmark_rows: np.ndarray
) -> Matched:
    """Match each random part of the picked rows to the source by itself, in the space of Nyström features."""
    count = len(picked)
    landmarks = kernel.tensor(landmark_rows)
    whitening = Nystroem(landmark_rows - kernel.origin, kernel.bandwidth, LEAST_EIGENVALUE).whitening
    blocks = (kernel.tensor(source[start : start + PART_ROWS]) for start in range(0, len(source), PART_ROWS))
    source_mean = sum(_to_numpy(kernel(block, landmarks).sum(dim=0)) for block in blocks) / len(source)

    def match_part(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows' weights, and their total discrepancy from the source's mean without and with those."""
        centred = kernel(kernel.tensor(picked[rows]), landmarks).sub_(landmarks.new_tensor(source_mean))
        # Each row's weight is penalised as much as it would be in one problem of all rows.
        ridge = beta * count * len(rows)

        def discrepancy(u: np.ndarray) -> np.ndarray:
            return _to_numpy(centred.new_tensor(u) @ centred) @ whitening

        def times_gram(u: np.ndarray) -> np.ndarray:
            return _to_numpy(centred @ centred.new_tensor(whitening @ discrepancy(u)))

        weights = len(rows) * descend_on_simplex(lambda u: times_gram(u) + ridge * u, np.zeros(len(rows)))
        return weights, np.array([discrepancy(np.ones(len(rows))), discrepancy(weights)])

    weights = np.empty(count)
    discrepancies = np.zeros((2, whitening.shape[1]))
    shuffled = np.random.default_rng(0).permutation(count)
    for rows in np.array_split(shuffled, math.ceil(count / PART_ROWS)):
        weights[rows], part_discrepancies = match_part(rows)
        discrepancies += part_discrepancies
    mmd_before, mmd_after = np.linalg.norm(discrepancies / count, axis=1).tolist()
    return Matched(weights, mmd_before, mmd_after)


def _to_numpy(values: torch.Tensor) -> np.ndarray:
    return values.cpu().numpy().astype(float)
