"""The default estimator for grades and bins, whose neighbours look too alike for plain EM."""

import numpy as np
from scipy.special import softmax

from reprior.estimators.calibration import implied_prior
from reprior.estimators.scores import Fit, Scores
from reprior.numerics.gram import at_most
from reprior.numerics.weighted import standardised

# EM finds the broad shape of a shift first, and fits noise later.
EM_STEPS = 8
# In standard errors. A shape of the label that the scores follow less closely would only add noise to the fit.
LEAST_CORRELATION = 3
# Rows of all the folds. With more, the source's noise is all that is left.
MOST_ROWS = 1_000_000


def early_stopped_em(scores: Scores) -> Fit:
    source = scores.calibration([scores.source])
    target = softmax(scores.calibration([at_most(scores.stacked_target, MOST_ROWS)]), axis=1)
    assumed = implied_prior(source, scores.weights)

    def reweighted_mean(weights: np.ndarray) -> np.ndarray:
        return weights * ((1 / (target @ weights)) @ target) / len(target)

    # A class estimated at zero still needs a signal, or nothing would bound it.
    prior = assumed
    for _ in range(EM_STEPS):
        prior = reweighted_mean(prior / assumed + 0.02)
    weights = prior / assumed + 0.02
    shapes = _followed_shapes(scores)
    return Fit(prior, softmax(source + np.log(weights), axis=1) @ shapes, reweighted_mean(weights) @ shapes)


def _followed_shapes(scores: Scores) -> np.ndarray:
    """(K, J): the label itself, and those of its ever faster waves that the scores of held-out rows follow."""
    assert scores.positions is not None
    prior = scores.source_prior
    size = len(prior)
    waves = np.cos(np.pi * np.outer((np.arange(size) + 0.5) / size, np.arange(1, size - 1)))
    roots = np.sqrt(prior)[:, None]
    orthogonal = np.linalg.qr(roots * np.c_[np.ones(size), standardised(scores.positions, prior), waves]).Q / roots
    shapes = orthogonal[:, 1:]

    weights = scores.weights / scores.weights.sum()
    expected = scores.probabilities @ shapes
    expected -= weights @ expected
    correlations = weights @ (expected * shapes[scores.labels]) / np.sqrt(weights @ expected**2 + 1e-12)
    is_followed = correlations * np.sqrt(scores.class_sizes.sum()) > LEAST_CORRELATION
    return shapes[:, is_followed | (np.arange(size - 1) == 0)]
