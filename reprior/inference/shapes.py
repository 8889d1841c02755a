"""The shapes that a shift's log weights may have, each as a covariance with a typical variance of 1."""

import numpy as np
from scipy.special import ndtri, softmax

from reprior.estimators.scores import Scores
from reprior.inference.hypotheses import MOST_CLASSES_IN_FULL
from reprior.numerics.weighted import standardised

# Classes move each by itself, or the rare ones all grow, as when a target was put together with equal classes.
UNORDERED_CHANCES = (0.9, 0.1)
# Grades and bins tilt, or bend, or move each by itself.
ORDERED_CHANCES = (0.55, 0.35, 0.1)


def shapes_of(scores: Scores) -> tuple[np.ndarray, tuple[float, ...]]:
    """(shapes, K, K), and the chance of each."""
    prior = scores.source_prior
    if len(prior) == 2:
        return np.eye(2)[None], (1.0,)
    if scores.positions is not None:
        return _ordered_shapes(scores.positions, prior), ORDERED_CHANCES
    if len(prior) > MOST_CLASSES_IN_FULL:
        return np.eye(len(prior))[None], (1.0,)
    # With the largest size of shift, going all the way to equal classes is one standard deviation.
    rarity = np.log(prior).mean() - np.log(prior)
    return np.stack([np.eye(len(prior)), np.outer(rarity, rarity) / 9]), UNORDERED_CHANCES


def smoothed(log_weights: np.ndarray, variances: np.ndarray, positions: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The curve behind log weights that chance has moved by these variances."""
    sizes = np.array([0, 0.3, 1, 3])
    # The constant leaves the weights' common level free.
    kernels = np.concatenate([size**2 * _ordered_shapes(positions, prior) for size in sizes]) + 1
    totals = kernels + np.diag(variances)
    solved = np.linalg.solve(totals, log_weights)
    evidence = -(solved @ log_weights + np.linalg.slogdet(totals).logabsdet) / 2
    return softmax(np.log(np.tile(ORDERED_CHANCES, len(sizes))) + evidence) @ np.matvec(kernels, solved)


def _ordered_shapes(positions: np.ndarray, prior: np.ndarray) -> np.ndarray:
    size = len(prior)
    middles = prior.cumsum() - prior / 2
    # A tilt may go by the label, by its normal score, which is its logarithm for many a skewed one, or by its rank.
    lines = np.column_stack([standardised(line, prior) for line in (positions, ndtri(middles), middles)])
    tilt = lines @ lines.T / 3
    curves = np.linalg.pinv(np.diff(np.eye(size), 2, axis=0))
    bends = curves @ curves.T / (prior @ np.square(curves).sum(axis=1) or 1)
    return np.stack([tilt / 4, (tilt + bends) / 4, tilt / 4 + np.eye(size) / 2])
