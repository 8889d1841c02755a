"""How many labels an audit would need, to narrow a job's answer."""

from functools import partial

import numpy as np

from reprior.core.results import Advice
from reprior.numerics.gram import at_most
from reprior.survey.sampling import class_variances, doubts, expected_width, fewest_rows, hedged

# An interval narrower than this needs no audit. The advised audit reaches this width, and gains at least a third.
GOOD_WIDTH = 0.1
ADVICE_ROWS = 2000


def advice_for(probabilities: np.ndarray, bounds: np.ndarray, weights: np.ndarray | None = None) -> Advice | None:
    """For a target whose rows have these probabilities and weights, and whose shares have these intervals."""
    widest = np.ptp(bounds, axis=1).max()
    if widest < GOOD_WIDTH:
        return None
    width = round(min(GOOD_WIDTH, widest * 2 / 3), 2)
    size = len(probabilities)
    rows = at_most(np.arange(size), ADVICE_ROWS)
    row_weights = np.ones(len(rows)) if weights is None else weights[rows] / weights.mean() + 1e-12
    sizes = row_weights * hedged(doubts(probabilities[rows], []))
    forecast = partial(expected_width, class_variances(probabilities[rows]), row_weights, sizes, size)
    return Advice(labels=fewest_rows(forecast, width, size), width=width)
