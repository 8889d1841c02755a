"""Estimates for parts of the target, and for its groups."""

from dataclasses import replace

import numpy as np

from reprior.core.options import EstimatorName
from reprior.estimators import ESTIMATORS, estimate, settled
from reprior.estimators.scores import Estimate, Scores
from reprior.estimators.shrinkage import shrink_together
from reprior.estimators.uncertainty import Z_95, covariance

# More rows of one group tell little more of its class, and each costs a pass over all groups.
ROWS_FROM_A_GROUP = 5


def estimate_segments(parts: list[Scores], estimator: EstimatorName) -> list[tuple[Estimate, np.ndarray]]:
    """For each part: the estimate among its rows, and the proportions to expect of its next rows."""
    if parts[0].positions is not None:
        return [(found, found.prior) for found in (estimate(part, estimator) for part in parts)]
    fits = [ESTIMATORS[estimator](part) for part in parts]
    # The source's noise moves all parts alike. Counted as theirs, it would make real differences look like chance.
    own = [covariance(part, fit, of_source=False) for part, fit in zip(parts, fits, strict=True)]
    shrunk = shrink_together([fit.prior for fit in fits], own, np.array([part.draws for part in parts]))
    estimates = []
    for part, fit, own_covariance, (prior, variance, expected) in zip(parts, fits, own, shrunk, strict=True):
        variance = variance + np.diag(covariance(part, fit) - own_covariance).clip(0)
        # The interval always holds what the part's own scores say.
        estimates.append((settled(part, fit, prior, np.maximum(variance, ((prior - fit.prior) / Z_95) ** 2)), expected))
    return estimates


def estimate_groups(scores: Scores, estimator: EstimatorName) -> tuple[Estimate, int]:
    """The proportions among the target's groups, and their number. Every group counts the same, whatever its size."""
    assert scores.target_groups is not None
    shuffled = np.random.default_rng(0).permutation(len(scores.target_groups))
    order = shuffled[np.argsort(scores.target_groups[shuffled], kind="stable")]
    _, firsts, sizes = np.unique(scores.target_groups[order], return_index=True, return_counts=True)
    # Each turn takes one row from every group. Turns are stacked as folds are, so they do not add to the rows.
    turns = [scores.target[:, order[firsts + turn % sizes]] for turn in range(min(ROWS_FROM_A_GROUP, sizes.max()))]
    weights = scores.weights
    if scores.groups is not None:
        _, members, counts = np.unique(scores.groups, return_inverse=True, return_counts=True)
        weights = weights / counts[members]
    by_group = replace(scores, weights=weights, target=np.concatenate(turns), target_groups=None)
    return estimate(by_group, estimator), len(sizes)
