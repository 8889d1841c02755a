"""The default estimator for grades and bins, whose neighbours look too alike for plain EM."""

import numpy as np
from scipy.special import softmax

from reprior.estimators.calibration import implied_prior
from reprior.estimators.scores import Fit, Scores
from reprior.numerics.gram import at_most
from reprior.numerics.weighted import standardised

# EM finds the broad shape of a shift first, and fits noise later.
EM_STEPS = 8
# This is added to each importance weight. A class at zero still needs a signal, or nothing would bound its share.
WEIGHT_OFFSET = 0.02
# A contrast whose correlation with the scores is below this many standard errors would only add noise to the fit.
LEAST_CORRELATION = 3
# The most target rows, over all folds. With more, only the source's noise is left.
MOST_ROWS = 1_000_000


def early_stopped_em(scores: Scores) -> Fit:
    source = scores.calibration([scores.source])
    target = softmax(scores.calibration([at_most(scores.stacked_target, MOST_ROWS)]), axis=1)
    source_prior = implied_prior(source, scores.weights)

    def mean_posterior(weights: np.ndarray) -> np.ndarray:
        return weights * ((1 / (target @ weights)) @ target) / len(target)

    prior = source_prior
    for _ in range(EM_STEPS):
        prior = mean_posterior(prior / source_prior + WEIGHT_OFFSET)
    weights = prior / source_prior + WEIGHT_OFFSET
    contrasts = _predictable_contrasts(scores)
    signals = softmax(source + np.log(weights), axis=1) @ contrasts
    return Fit(prior, signals, mean_posterior(weights) @ contrasts)


def _predictable_contrasts(scores: Scores) -> np.ndarray:
    """The linear contrast of the classes, and those others that the scores of held-out rows predict, as (K, J)."""
    assert scores.positions is not None
    contrasts = _contrasts(scores.positions, scores.source_prior)
    weights = scores.weights / scores.weights.sum()
    predicted = scores.probabilities @ contrasts
    predicted -= weights @ predicted
    correlations = weights @ (predicted * contrasts[scores.labels]) / np.sqrt(weights @ predicted**2 + 1e-12)
    is_kept = correlations * np.sqrt(scores.class_sizes.sum()) > LEAST_CORRELATION
    is_kept[0] = True
    return contrasts[:, is_kept]


def _contrasts(positions: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The label's value and then ever faster cosines of its rank, made orthonormal under the prior, as (K, K − 1)."""
    classes = len(prior)
    cosines = np.cos(np.pi * np.outer((np.arange(classes) + 0.5) / classes, np.arange(1, classes - 1)))
    functions = np.c_[np.ones(classes), standardised(positions, prior), cosines]
    root_prior = np.sqrt(prior)[:, None]
    orthonormal = np.linalg.qr(root_prior * functions).Q / root_prior
    return orthonormal[:, 1:]
