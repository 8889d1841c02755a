"""The shapes that a shift's log weights may have, each as a covariance with a typical variance of 1."""

import numpy as np
from scipy.special import ndtri, softmax

from reprior.estimators.scores import Scores
from reprior.inference.hypotheses import MOST_CLASSES_IN_FULL
from reprior.numerics.weighted import standardised

# The chances that each class moves by itself, and that all rare ones grow, as in a target made of equal classes.
UNORDERED_CHANCES = (0.9, 0.1)
# For grades and bins: the chances of a tilt, of a bend, and of each moving by itself.
ORDERED_CHANCES = (0.55, 0.35, 0.1)


def shapes_of(scores: Scores) -> tuple[np.ndarray, tuple[float, ...]]:
    """The covariances, (shapes, K, K), and the chance of each."""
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
    """The curve behind noisy log weights with these variances, by Gaussian process regression over the shapes."""
    sizes = np.array([0, 0.3, 1, 3])
    # The constant leaves the weights' common level free.
    kernels = np.concatenate([size**2 * _ordered_shapes(positions, prior) for size in sizes]) + 1
    covariances = kernels + np.diag(variances)
    solved = np.linalg.solve(covariances, log_weights)
    log_evidence = -(solved @ log_weights + np.linalg.slogdet(covariances).logabsdet) / 2
    log_priors = np.log(np.tile(ORDERED_CHANCES, len(sizes)))
    return softmax(log_priors + log_evidence) @ np.matvec(kernels, solved)


def _ordered_shapes(positions: np.ndarray, prior: np.ndarray) -> np.ndarray:
    size = len(prior)
    midranks = prior.cumsum() - prior / 2
    # A tilt is linear in the label, its normal score or its rank. A skewed label's normal score is often its logarithm.
    lines = np.column_stack([standardised(line, prior) for line in (positions, ndtri(midranks), midranks)])
    tilt = lines @ lines.T / 3
    # A bend is a random walk of the second order.
    second_differences = np.diff(np.eye(size), 2, axis=0)
    curves = np.linalg.pinv(second_differences)
    typical_variance = prior @ np.square(curves).sum(axis=1)
    bend = curves @ curves.T / (typical_variance or 1)
    return np.stack([tilt / 4, (tilt + bend) / 4, tilt / 4 + np.eye(size) / 2])
