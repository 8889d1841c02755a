"""Kish's design effect, for rows that come in groups and so are not independent."""

import numpy as np

from reprior.estimators.row_weights import relative
from reprior.numerics.weighted import totals


def within_group_correlation(residuals: np.ndarray, groups: np.ndarray) -> float:
    """The intraclass correlation, from 0 to 1. With no pair of rows in a group to look at, the safe answer is 1."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    squares = np.square(residuals, dtype=float).sum(axis=1)
    # These are sums over the pairs of rows within a group: of their products, and of the most that those could be.
    products = np.square(totals(residuals.astype(float), members, len(sizes))).sum() - squares.sum()
    bound = (sizes[members] - 1) @ squares
    return float(np.clip(products / bound, 0, 1)) if bound > 0 else 1.0


def design_effect(groups: np.ndarray, correlation: float, weights: np.ndarray | None = None) -> float:
    """The factor by which the groups raise the variance of a mean, beyond what the rows' `weights` do."""
    _, members = np.unique(groups, return_inverse=True)
    weights = relative(weights, len(groups))
    masses = np.bincount(members, weights)
    mean_size = masses @ masses / (weights @ weights)  # of the group that a random row is in
    return float(1 + (mean_size - 1) * correlation)
