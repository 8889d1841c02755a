"""Proportions of classes that have an order, whose log weights are likely to lie on a smooth curve.

The curve is a tilt, plus bends that a penalty on its second differences holds back, plus a little for each class by
itself. How large each part is, is left to the evidence: the estimate averages over a grid of sizes.
"""

from itertools import product

import numpy as np
from scipy.special import ndtri, softmax

from reprior.estimators.scores import Scores
from reprior.estimators.uncertainty import signal_moments
from reprior.numerics.gram import at_most

# Standard deviations of each part of the log weights, with their chances before any row is seen.
TILTS = {0.0: 0.25, 0.3: 0.3, 1.0: 0.45}
BENDS = {0.0: 0.4, 0.15: 0.25, 0.5: 0.2, 1.5: 0.1, 4.0: 0.05}
ROUGHNESSES = {0.0: 0.9, 0.25: 0.07, 1.0: 0.03}
# In standard errors. A shape of the label that the scores follow less closely would only add noise to the fit.
LEAST_CORRELATION = 3
# The signals are made anew from each estimate, this many times. Each fit takes up to this many Gauss-Newton steps.
REFITS, STEPS = 3, 30
# The share of `_leaning_within_classes` that is allowed for, give or take as much: it may be there or not.
LEANING = 0.75
# Rows of all the folds. With more, the source's noise is all that is left.
MOST_ROWS = 1_000_000


def smooth_estimate(scores: Scores) -> tuple[np.ndarray, np.ndarray]:
    """The proportions among the target's rows, and their covariance.

    The target's mean signals are matched to the reweighted source's, which needs no calibration to be right.
    """
    assert scores.positions is not None
    source, target = (scores.calibration([side]) for side in (scores.source, at_most(scores.stacked_target, MOST_ROWS)))
    assumed, shapes = scores.source_prior, _followed_shapes(scores)
    kernels, chances = _curves(scores.positions, assumed)
    prior, curves = assumed, np.zeros((len(chances), len(assumed)))
    for _ in range(REFITS):
        # A class estimated at zero still needs a signal, or nothing would bound it.
        move = np.log(prior / assumed + 0.02).astype(np.float32)
        signals = softmax(source + move, axis=1) @ shapes
        wanted = softmax(target + move, axis=1).mean(axis=0, dtype=float) @ shapes
        leaning = LEANING * _leaning_within_classes(scores, source, signals, prior)
        noise = signal_moments(scores, signals, prior)[1] + np.outer(leaning, leaning)
        by_chance = kernels + np.diag(sampling_variance(prior, scores.draws, scores.class_sizes))
        means = (scores.class_averager @ signals).T
        curves, priors, covariances, evidence = _fit(means, wanted - leaning, noise, assumed, by_chance, curves)
        shares = softmax(np.log(chances) + evidence)
        prior = shares @ priors
    return prior, np.tensordot(shares, covariances, 1) + ((priors - prior).T * shares) @ (priors - prior)


def sampling_variance(prior: np.ndarray, rows: float, class_sizes: np.ndarray) -> np.ndarray:
    """Of each log weight, since both sides' proportions are those of a sample."""
    return 1 / (rows * prior + 1) + 1 / (class_sizes + 1)


def smoothed(log_weights: np.ndarray, variances: np.ndarray, positions: np.ndarray, assumed: np.ndarray) -> np.ndarray:
    """The curve behind log weights that chance has moved by these variances."""
    kernels, chances = _curves(positions, assumed)
    totals = kernels + 1 + np.diag(variances)
    solved = np.linalg.solve(totals, log_weights)
    evidence = -(solved @ log_weights + np.linalg.slogdet(totals)[1]) / 2
    return softmax(np.log(chances) + evidence) @ np.matvec(kernels + 1, solved)


def _curves(positions: np.ndarray, assumed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each size of the parts: the covariance of the log weights, and its chance."""
    size, middles = len(assumed), assumed.cumsum() - assumed / 2
    # A tilt may go by the label, by its normal score, which is its logarithm for many a skewed one, or by its rank.
    lines = np.column_stack([_standardised(line, assumed) for line in (positions, ndtri(middles), middles)])
    bends = np.linalg.pinv(np.diff(np.eye(size), 2, axis=0))
    parts = [lines @ lines.T / 3, bends @ bends.T / (assumed @ np.square(bends).sum(axis=1) or 1), np.eye(size)]
    sizes = np.array(list(product(TILTS, BENDS, ROUGHNESSES)))
    chances = np.prod(list(product(TILTS.values(), BENDS.values(), ROUGHNESSES.values())), axis=1)
    return np.tensordot(sizes**2, parts, 1), chances


def _followed_shapes(scores: Scores) -> np.ndarray:
    """(K, J): the label itself, and those of its ever faster waves that the scores of held-out rows follow."""
    assert scores.positions is not None
    prior, size = scores.source_prior, len(scores.classes)
    waves = np.cos(np.pi * np.outer((np.arange(size) + 0.5) / size, np.arange(1, size - 1)))
    roots = np.sqrt(prior)[:, None]
    shapes = (np.linalg.qr(roots * np.c_[np.ones(size), _standardised(scores.positions, prior), waves])[0] / roots)[
        :, 1:
    ]
    expected, weights = scores.probabilities @ shapes, scores.weights / scores.weights.sum()
    expected -= weights @ expected
    correlations = weights @ (expected * shapes[scores.labels]) / np.sqrt(weights @ expected**2 + 1e-12)
    is_followed = correlations * np.sqrt(scores.class_sizes.sum()) > LEAST_CORRELATION
    return shapes[:, is_followed | (np.arange(size - 1) == 0)]


def _leaning_within_classes(scores: Scores, logits: np.ndarray, signals: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """How far the mean signals move if the weights go on rising within each class.

    Grades are often cut from something finer, such as a price. Where that has shifted, a grade's rows crowd towards one
    end.
    """
    steps = np.pad(np.diff(np.log(prior / scores.source_prior + 0.02)), 1, "edge")
    # The gentler of the steps to both sides, and none at a peak: a cliff says nothing of a slope.
    rises = np.median([steps[:-1], steps[1:], np.zeros(len(prior))], axis=0)
    pulls = np.gradient(logits - np.log(scores.source_prior), axis=1)[np.arange(len(logits)), scores.labels]
    # The mean place in a class of width 1, under a likelihood with that slope. Near 0 it is a twelfth of the slope.
    places = pulls / (np.hypot(6, pulls) * 2)
    places -= (scores.class_averager @ places)[scores.labels]
    return (prior * rises) @ (scores.class_averager @ (places[:, None] * signals))


def _fit(
    means: np.ndarray,
    wanted: np.ndarray,
    noise: np.ndarray,
    assumed: np.ndarray,
    kernels: np.ndarray,
    curves: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each kernel: the likeliest log weights, their proportions, those's covariance, and Laplace's evidence."""
    for step in range(STEPS):
        priors = softmax(np.log(assumed) + curves, axis=1)
        changes = priors[:, :, None] * (np.eye(len(assumed)) - priors[:, None])
        slopes = means @ changes
        gaps, reach = wanted - priors @ means.T + np.matvec(slopes, curves), slopes @ kernels
        totals = reach @ slopes.mT + noise
        solved = np.linalg.solve(totals, gaps[..., None])[..., 0]
        moves = np.vecmat(solved, reach) - curves
        if np.abs(np.matvec(changes, moves)).max() < 1e-5 or step == STEPS - 1:
            break
        # Later steps are shorter, which ends the swinging of a curve that cannot reach the target.
        curves = curves + moves / np.abs(moves).max(axis=1, keepdims=True).clip(1) / (1 + step // 10)
    covariances = changes @ (kernels - reach.mT @ np.linalg.solve(totals, reach)) @ changes
    return curves, priors, covariances, -(np.vecdot(gaps, solved) + np.linalg.slogdet(totals)[1]) / 2


def _standardised(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    centred = values - shares @ values
    return centred / np.sqrt(shares @ centred**2)
