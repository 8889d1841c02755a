"""Mechanism transfer (Teshima, Sato and Sugiyama, 2020): new target rows, from the components of a few real ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import torch
from sklearn.svm import OneClassSVM

from reprior.learners.transfer.expansion import Expansion, left_out_errors, shares_by_error
from reprior.learners.transfer.flow import Flow
from reprior.numerics.gram import at_most, gaussian, median_distance

# For each network: the rows that are made, and how many of them become centres of the kernel ridge.
MADE_ROWS = 240
MADE_CENTRES = 24
# The made rows' total weight, over the real ones'. The bandwidth in median distances. The ridge.
SETTINGS = list(product((0.25, 2), (1, 2), (0.01, 0.3)))
SUPPORT_ROWS = 2000


@dataclass(frozen=True)
class MadeRows:
    rows: np.ndarray  # (made, d + 1), with the label last
    parents: np.ndarray  # (made, d + 1): the real row that each component came from


def make_rows(flows: Sequence[Flow], real: np.ndarray, source: np.ndarray) -> list[MadeRows]:
    """A row is dropped if it lies further outside the source than the real rows do."""
    support = OneClassSVM(nu=0.1).fit(at_most(source, SUPPORT_ROWS))
    least = min(support.decision_function(real).min(), 0)
    made = []
    for number, flow in enumerate(flows):
        parents = np.random.default_rng(number).integers(len(real), size=(MADE_ROWS, real.shape[1]))
        components = flow(torch.tensor(real, dtype=torch.float32)).gather(0, torch.tensor(parents))
        rows = flow.inverse(components).numpy().astype(float)
        kept = np.isfinite(rows).all(axis=1) & (
            support.decision_function(np.nan_to_num(rows, posinf=0, neginf=0)) >= least
        )
        made.append(MadeRows(rows[kept], parents[kept]))
    return made


def fit_mechanism(real: np.ndarray, made: Sequence[MadeRows]) -> tuple[Expansion, np.ndarray]:
    """Kernel ridges on the real and the made rows, averaged by their errors, and the real rows' left-out errors.

    A row is left out with every row that was made from it. The paper keeps those in, which flatters the error.
    """
    fits = [partial(_kernel_ridge, real, own, *settings) for own, settings in product(made, SETTINGS)]
    errors = np.array([left_out_errors(fit, real[:, :-1], real[:, -1]) for fit in fits])
    # Nor may a row's own error have chosen the shares that it is predicted with.
    left_out = [shares_by_error(np.delete(errors, row, axis=1)) @ errors[:, row] for row in range(len(real))]
    return Expansion.mean([fit(np.ones(len(real), bool)) for fit in fits], shares_by_error(errors)), np.array(left_out)


def _kernel_ridge(
    real: np.ndarray, made: MadeRows, say: float, width: float, ridge: float, kept: np.ndarray
) -> Expansion:
    real = real[kept]
    more = made.rows[kept[made.parents].all(axis=1)]
    rows = np.r_[real, more]
    weights = np.r_[np.ones(len(real)), np.full(len(more), say * len(real) / max(len(more), 1))]
    x = rows[:, :-1]
    mean = np.average(rows[:, -1], weights=weights)
    centres = x[: len(real) + MADE_CENTRES]
    bandwidth = width * median_distance(real[:, :-1])
    bumps = gaussian(x, centres, bandwidth)
    gram = (bumps.T * weights) @ bumps + ridge * bumps[: len(centres)] + 1e-6 * np.eye(len(centres))
    amounts = np.linalg.solve(gram, bumps.T @ (weights * (rows[:, -1] - mean)))
    return Expansion(mean, np.zeros(x.shape[1]), centres, np.full(len(centres), bandwidth), amounts)
