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

# Each flow makes this many rows, and this many of them become centres of the kernel ridge.
MADE_ROWS = 240
MADE_CENTRES = 24
# The candidates for the made rows' total weight over the real rows', the bandwidth in median distances, and the ridge.
SETTINGS = list(product((0.25, 2), (1, 2), (0.01, 0.3)))
# The source's support is estimated from this many rows.
SUPPORT_ROWS = 2000


@dataclass(frozen=True)
class MadeRows:
    rows: np.ndarray  # (made, d + 1), with the label last
    parents: np.ndarray  # (made, d + 1): the real row that each component came from


def make_rows(flows: Sequence[Flow], real: np.ndarray, source: np.ndarray) -> list[MadeRows]:
    """With each flow, combine the real rows' independent components at random, and map them back to rows.

    A made row is dropped if it lies further outside the source's support than any real row does.
    """
    support = OneClassSVM(nu=0.1).fit(at_most(source, SUPPORT_ROWS))
    least_support = min(support.decision_function(real).min(), 0)
    made = []
    for number, flow in enumerate(flows):
        parents = np.random.default_rng(number).integers(len(real), size=(MADE_ROWS, real.shape[1]))
        components = flow(torch.tensor(real, dtype=torch.float32))
        rows = flow.inverse(components.gather(0, torch.tensor(parents))).numpy().astype(float)
        is_supported = support.decision_function(np.nan_to_num(rows, posinf=0, neginf=0)) >= least_support
        kept = is_supported & np.isfinite(rows).all(axis=1)
        made.append(MadeRows(rows[kept], parents[kept]))
    return made


def fit_mechanism(real: np.ndarray, made: Sequence[MadeRows]) -> tuple[Expansion, np.ndarray]:
    """Kernel ridges on the real and the made rows, averaged by their errors, and the real rows' left-out errors.

    A row is left out with every row that was made from it. The paper keeps those in, which understates the error.
    """
    fits = [partial(_kernel_ridge, real, rows, *settings) for rows, settings in product(made, SETTINGS)]
    errors = np.array([left_out_errors(fit, real[:, :-1], real[:, -1]) for fit in fits])
    all_rows = np.ones(len(real), bool)
    average = Expansion.mean([fit(all_rows) for fit in fits], shares_by_error(errors))
    # For the average's error on a row, the models' shares are chosen without that row too.
    average_errors = [shares_by_error(np.delete(errors, row, axis=1)) @ errors[:, row] for row in range(len(real))]
    return average, np.array(average_errors)


def _kernel_ridge(
    real: np.ndarray, made: MadeRows, made_weight: float, relative_bandwidth: float, ridge: float, kept: np.ndarray
) -> Expansion:
    """Fit to the real rows that are `kept`, and to the rows that were made from those alone."""
    real = real[kept]
    made_rows = made.rows[kept[made.parents].all(axis=1)]
    rows = np.r_[real, made_rows]
    weights = np.ones(len(rows))
    weights[len(real) :] = made_weight * len(real) / max(len(made_rows), 1)
    x = rows[:, :-1]
    y = rows[:, -1]
    mean = np.average(y, weights=weights)
    centres = x[: len(real) + MADE_CENTRES]
    bandwidth = relative_bandwidth * median_distance(real[:, :-1])
    kernel = gaussian(x, centres, bandwidth)
    normal_matrix = (kernel.T * weights) @ kernel + ridge * kernel[: len(centres)] + 1e-6 * np.eye(len(centres))
    amounts = np.linalg.solve(normal_matrix, kernel.T @ (weights * (y - mean)))
    return Expansion(mean, np.zeros(x.shape[1]), centres, np.full(len(centres), bandwidth), amounts)
