"""A tilt is the part of the rows' weights that follows their scores, and not their classes. It has two readings.

A survey's tilt undoes how its rows were picked, so label shift holds with the whole weights. A tilt of views makes some
inputs count for more, so label shift holds only without it. The figures go by the whole weights either way.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, fdtrc, softmax

from reprior.estimators.likelihood import maximum_likelihood_prior
from reprior.estimators.scores import Scores
from reprior.inference.constants import FITTED
from reprior.inference.hypotheses import log_fit, log_fit_under_drift
from reprior.inference.residuals import Residual, score_residual
from reprior.numerics.gram import at_most

# The chance of finding a tilt in weights that have none.
LEVEL = 0.01
MOST_ROWS = 20_000
ROWS_A_CLASS = 20
# A weight under this share of the mean stands for 0, which has no logarithm.
NEGLIGIBLE = 1e-8
# A tilt is not followed into this share of the rows at either end, since a few scores can be extreme.
ENDS = 0.005
# The rows may have drifted under both readings, so no misfit lowers a reading's odds by more than this factor.
LEAST_SUPPORT = 0.05


class Untilted(NamedTuple):
    """The second reading."""

    weights: np.ndarray  # (m,): the target's, with the source's tilt in place of their own
    chance: float


def untilted_reading(scores: Scores, misfit: Residual) -> Untilted | None:
    """None if the target's weights show no tilt. `misfit` is the scores' residual under the whole weights."""
    if scores.target_weights is None:
        return None
    logits = scores.target.mean(axis=0, dtype=float)
    prior = maximum_likelihood_prior(scores.with_target(scores.target))
    probabilities = softmax(logits + scores.log_weights(prior), axis=1)
    slopes = _slopes(scores.target_weights, probabilities, logits)
    if not slopes.any():
        return None
    source_slopes = _slopes(scores.weights, np.equal.outer(scores.labels, range(len(prior))), scores.source)
    source_tilt = _tilt(logits, source_slopes)
    # The rest of the weights cannot spoil a label shift, and would only hide a misfit in its noise.
    plain = replace(scores, target_weights=source_tilt)
    plain_misfit = score_residual(plain, maximum_likelihood_prior(plain))
    chance = expit(_log_support(plain_misfit) - _log_support(misfit))
    return Untilted(scores.target_weights * source_tilt / _tilt(logits, slopes), float(chance))


def _slopes(weights: np.ndarray, classes: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """(K,): the log weights' slopes on the logits, given each row's chances of the `classes`. Zeros if by chance."""
    size = logits.shape[1]
    rows = at_most(np.flatnonzero(weights > NEGLIGIBLE * weights.mean()), MOST_ROWS)
    log_weights = np.log(weights[rows] / weights.mean())
    if len(rows) < ROWS_A_CLASS * size:
        return np.zeros(size)
    centred = logits[rows] - logits[rows].mean(axis=1, keepdims=True)
    _, plain_error, plain_rank = _regression(classes[rows].astype(float), log_weights)
    coefficients, error, rank = _regression(np.c_[classes[rows], centred].astype(float), log_weights)
    if rank <= plain_rank:
        return np.zeros(size)
    f_ratio = max(plain_error - error, 0) / (rank - plain_rank) / (error / (len(rows) - rank) + 1e-12)
    is_clear = fdtrc(rank - plain_rank, len(rows) - rank, f_ratio) < LEVEL
    return (coefficients[size:] - coefficients[size:].mean()) * is_clear


def _regression(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float, int]:
    """The coefficients by least squares, the sum of the squared errors, and the rank."""
    coefficients, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-5)
    return coefficients, float(np.square(y - x @ coefficients).sum()), int(rank)


def _tilt(logits: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    logs = logits @ slopes
    logs = logs.clip(*np.quantile(logs, [ENDS, 1 - ENDS]))
    return np.exp(logs - logs.max()).clip(NEGLIGIBLE)


def _log_support(misfit: Residual) -> float:
    """The log Bayes factor of label shift against drift."""
    log_factor = log_fit(misfit, 0) - log_fit_under_drift(misfit, FITTED.usual_score_residual)
    return float(np.logaddexp(log_factor, np.log(LEAST_SUPPORT)))
