"""From hypotheses that disagree to the one answer that a job acts on. The intervals do not depend on this."""

import numpy as np
from scipy.special import logit, ndtri

from reprior.inference.rows import Rows
from reprior.inference.shift import class_variances
from reprior.numerics.simplex import normalised

MEDIAN_STEPS = 4
# Hypotheses whose shares differ by less than this are averaged.
MEDIAN_SOFTNESS = 0.015
# The changes of a class's log odds at which its share is worked out. Others are interpolated.
LOG_ODDS_MOVES = np.arange(-14, 14.1, 0.5)
# Six equally likely values that stand for a standard normal.
Z_SCORES = ndtri((np.arange(6) + 0.5) / 6)
LEAST_SHARE = 1e-9


def median_weights(chances: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The weights that make a mean of the hypotheses' `answers`, (H, K), nearly their median, by Weiszfeld's steps.

    A mean would let an unlikely large shift pull every estimate, and the exact median would jump.
    """
    weights = chances
    for _ in range(MEDIAN_STEPS):
        squared_distances = np.square(answers - weights @ answers).mean(axis=1)
        weights = normalised(chances / np.sqrt(squared_distances + MEDIAN_SOFTNESS**2))
    return weights


def cautious_chances(chances: np.ndarray, misses: np.ndarray, tolerable_miss: float) -> np.ndarray:
    """(H,): how much say each hypothesis has in the answer, which is its chance times its precision.

    A large shift that a weak model sees through drift could be almost anywhere. Acting on it gains little if it is
    real, and loses much if it is not.
    """
    return normalised(chances / (tolerable_miss**2 + misses**2))


def expected_misses(rows: Rows, source_prior: np.ndarray, priors: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """(H,): the total variation by which each hypothesis expects its own shares to be off, even if it is true.

    `priors`, (H, K), are its proportions, and `covariances` those of its log weights. Each class is set against all
    the others, which is exact for two.
    """
    priors = priors.clip(LEAST_SHARE, 1 - LEAST_SHARE)
    moves = logit(priors) - logit(source_prior)
    deviations = np.sqrt(class_variances(covariances, priors)) / (1 - priors)
    row_odds_against = np.expm1(-rows.logs).clip(LEAST_SHARE)
    odds_factors = np.exp(-LOG_ODDS_MOVES)
    misses = np.zeros(len(priors))
    for odds_against, move, deviation in zip(row_odds_against.T, moves.T, deviations.T, strict=True):
        curve = np.reciprocal(1 + np.outer(odds_factors, odds_against)) @ rows.weights
        share = np.interp(move, LOG_ODDS_MOVES, curve)
        possible_shares = np.interp(move + np.outer(Z_SCORES, deviation), LOG_ODDS_MOVES, curve)
        misses += np.abs(possible_shares - share).mean(axis=0) / 2
    return misses
