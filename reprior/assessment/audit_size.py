"""How an audit weighs the rows in its draw, and how narrow an answer a number of labels can be expected to give."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np

from reprior.core.results import Advice
from reprior.numerics.gram import at_most
from reprior.numerics.weighted import Z_95

# This share of the draws is spread equally over all rows. It bounds the loss where the model is sure and wrong.
EQUAL_SHARE = 0.5
# In planning for a width, this share of the rows is taken to be of any class, whatever the model says.
SURPRISES = 0.2
# Wilson's interval allows for mistakes that were not drawn. An audit's makes this share of that allowance.
UNSEEN = 0.5
# An interval narrower than this needs no audit. The advised audit reaches this width, and gains at least a third.
GOOD_WIDTH = 0.1
ADVICE_ROWS = 2000


def advice_for(probabilities: np.ndarray, bounds: np.ndarray) -> Advice | None:
    """How many labels would help a target whose rows have these probabilities, and whose shares these intervals."""
    widest = np.ptp(bounds, axis=1).max()
    if widest < GOOD_WIDTH:
        return None
    width = round(min(GOOD_WIDTH, widest * 2 / 3), 2)
    size = len(probabilities)
    expected = partial(expected_share_width, at_most(probabilities, ADVICE_ROWS), size, focus=[])
    return Advice(labels=fewest_rows(expected, width, size), width=width)


def fewest_rows(expected_width: Callable[[int], float], width: float, size: int) -> int:
    """About the fewest labels with which no interval is expected to exceed `width`, in a target of `size` rows."""
    counts = np.unique(np.geomspace(1, size, 150).round().astype(int)).tolist()
    return counts[bisect_left(counts[:-1], True, key=lambda rows: expected_width(rows) <= width)]


def expected_share_width(probabilities: np.ndarray, size: int, rows: int, focus: list[int]) -> float:
    """The widest interval to expect from auditing `rows` of `size` rows. `probabilities` are those of a sample."""
    probabilities = probabilities.astype(float)
    others = stand_ins(draw_sizes(doubts(probabilities, focus)), rows / size)
    surprising = (probabilities.mean(axis=0) + 1 / probabilities.shape[1]) / 2
    likely = (1 - SURPRISES) * probabilities + SURPRISES * surprising
    variances = others @ (likely * (1 - likely)) * size / len(others)
    half_widths = interval_reach(variances, others.mean())
    return float(2 * half_widths[focus or slice(None)].max() / size)


def stand_ins(sizes: np.ndarray, share: float) -> np.ndarray:
    """How many other rows each would stand for, were it drawn in an audit of this share of them."""
    if share >= 1:
        return np.zeros(len(sizes))
    chances = (sizes * chance_factor(sizes, share * len(sizes))).clip(max=1)
    return 1 / chances - 1


def doubts(probabilities: np.ndarray, focus: list[int]) -> np.ndarray:
    """The standard deviation of each row's label. The best draw gives each row a chance in proportion to it."""
    chosen = probabilities[:, focus or slice(None)]
    return np.sqrt((chosen * (1 - chosen)).sum(axis=1, dtype=float).clip(0) + 1e-6)


def draw_sizes(deviations: np.ndarray) -> np.ndarray:
    """What the rows' chances are in proportion to, with a mean of 1."""
    return EQUAL_SHARE + (1 - EQUAL_SHARE) * deviations / deviations.mean()


def chance_factor(sizes: np.ndarray, rows: float) -> float:
    """The factor that makes the chances sum to `rows`, once those above 1 are cut to 1."""
    # If the j largest rows are cut, the others share rows − j. The right j is the one with the largest factor.
    cut = np.arange(min(int(np.ceil(rows)), len(sizes)))
    sums_of_others = np.sort(sizes).cumsum()[::-1][cut]
    return float(((rows - cut) / sums_of_others).max())


def interval_reach(variances: np.ndarray, units: np.ndarray | float) -> np.ndarray:
    """How far an interval goes to one side, in rows. One more mistake that way would count as `units` rows.

    As in Wilson's interval, the variance is taken at the interval's end, so it is not 0 where no mistake was drawn.
    """
    half = Z_95**2 * UNSEEN * units / 2
    return half + np.sqrt(half**2 + Z_95**2 * variances)
