"""Whether a row of figures has moved, and since when.

Its level is taken to stay, then to move at a steady pace, and then to stay again. A step is the shortest such ramp.
The ramp that fits best is reported, with an interval that allows for the search.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

# A model's errors may pass with each period, or drift. For the second, this much of their variance is counted again,
# with this correlation from one period to the next.
LASTING_SHARE = 0.5
CORRELATION = 0.85
# The periods that no ramp fits at this level, such as those before a turn, are left out.
MISFIT_LEVEL = 0.005
# Real ups and downs are told from a trend's turns by the median, which takes this many periods.
FEWEST_FOR_SCATTER = 6
SIMULATIONS = 4000


class Move(NamedTuple):
    # The place of the last period before it.
    start: int
    difference: float
    margin: float


def find_move(values: np.ndarray, draw_variances: np.ndarray, errors: np.ndarray) -> Move:
    """For two periods or more. `errors` are the standard errors of the values, beside the draw of the rows."""
    places = np.arange(len(values))
    lasting = LASTING_SHARE * CORRELATION ** np.abs(places[:, None] - places) * np.outer(errors, errors)
    passing = draw_variances + errors**2
    covariance = lasting + np.diag(passing + _scatter(values, passing))
    for first in range(len(values) - 1):
        move, misfit = _best_ramp(values[first:], covariance[first:, first:])
        if misfit <= chdtri(max(len(values) - first - 2, 1), MISFIT_LEVEL):
            break
    is_clear = abs(move.difference) > move.margin
    if is_clear:
        return move._replace(start=first + move.start)
    # The best of many ramps would overstate a move that may not be there, so this is the one over all the periods.
    differences, spreads, _ = _fit(values[first:], covariance[first:, first:], _whole_ramp(len(values) - first))
    margin = _critical_score(len(values) - first) * spreads[0]
    return Move(first, differences[0], max(margin, abs(differences[0])))


def _scatter(values: np.ndarray, passing: np.ndarray) -> float:
    """The variance of the figure's own ups and downs, beyond those that its errors explain."""
    if len(values) < FEWEST_FOR_SCATTER:
        return 0
    bends = np.diff(values, 2) ** 2 / 6
    return max(float(np.median(bends) / chdtri(1, 0.5) - np.median(passing)), 0)


def _best_ramp(values: np.ndarray, covariance: np.ndarray) -> tuple[Move, float]:
    starts, ramps = _ramps(len(values))
    differences, spreads, misfit_of_level = _fit(values, covariance, ramps)
    scores = differences / spreads
    best = int(np.abs(scores).argmax())
    move = Move(int(starts[best]), differences[best], _critical_score(len(values)) * spreads[best])
    return move, misfit_of_level - scores[best] ** 2


def _fit(values: np.ndarray, covariance: np.ndarray, ramps: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """By generalised least squares: each ramp's height, its standard error, and the χ² of a level with no ramp."""
    precision = _about_level(np.linalg.inv(covariance))
    weighted = ramps @ precision
    informations = (weighted * ramps).sum(axis=1)
    deviations = values - values.mean()
    return weighted @ deviations / informations, informations**-0.5, deviations @ precision @ deviations


def _about_level(precision: np.ndarray) -> np.ndarray:
    """The precision that is left once a constant level has been fitted."""
    sums = precision.sum(axis=0)
    return precision - np.outer(sums, sums) / sums.sum()


def _whole_ramp(count: int) -> np.ndarray:
    return np.linspace(0, 1, count)[None]


@cache
def _ramps(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each one's start, and (ramps, count): its course from 0 to 1."""
    starts, ends = np.triu_indices(count, 1)
    return starts, ((np.arange(count) - starts[:, None]) / (ends - starts)[:, None]).clip(0, 1)


@cache
def _critical_score(count: int) -> float:
    """With no move, the best of the ramps gets more than this many standard errors in 5% of series."""
    _, ramps = _ramps(count)
    contrasts = ramps - ramps.mean(axis=1, keepdims=True)
    contrasts /= np.linalg.norm(contrasts, axis=1, keepdims=True)
    scores = contrasts @ np.random.default_rng(0).standard_normal((count, SIMULATIONS))
    return float(np.quantile(np.abs(scores).max(axis=0), 0.95))
