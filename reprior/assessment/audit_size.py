"""How an audit weighs the rows in its draw, and how narrow an answer a number of labels can be expected to give."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np

from reprior.core.results import Advice
from reprior.numerics.gram import at_most
from reprior.numerics.weighted import Z_95

# Of the draws, shared equally among all rows. It bounds the loss where the model is sure and wrong.
EQUAL_SHARE = 0.5
# In planning for a width, this share of the rows is taken to be of any class, whatever the model says.
SURPRISES = 0.2
# How much of Wilson's allowance for mistakes that were not drawn is made. docs/audits.md has the coverage with it.
UNSEEN = 0.5
# An interval narrower than this needs no audit. One is advised that would reach it, and gain a third at the least.
GOOD_WIDTH = 0.1
ADVICE_ROWS = 2000


def advice_for(probabilities: np.ndarray, bounds: np.ndarray) -> Advice | None:
    """For a target with these rows, whose shares have these intervals."""
    if (widest := np.ptp(bounds, axis=1).max()) < GOOD_WIDTH:
        return None
    width = round(min(GOOD_WIDTH, widest * 2 / 3), 2)
    size = len(probabilities)
    expected = partial(expected_share_width, at_most(probabilities, ADVICE_ROWS), size, focus=[])
    return Advice(labels=fewest_rows(expected, width, size), width=width)


def fewest_rows(expected_width: Callable[[int], float], width: float, size: int) -> int:
    """With which no interval is expected to be wider, in a target of this `size`."""
    counts = np.unique(np.geomspace(1, size, 150).round().astype(int)).tolist()
    return counts[bisect_left(counts[:-1], True, key=lambda rows: expected_width(rows) <= width)]


def expected_share_width(probabilities: np.ndarray, size: int, rows: int, focus: list[int]) -> float:
    """`probabilities` are those of a sample of the target."""
    probabilities = probabilities.astype(float)
    others = stand_ins(draw_sizes(doubts(probabilities, focus)), rows / size)
    surprising = (probabilities.mean(axis=0) + 1 / probabilities.shape[1]) / 2
    likely = (1 - SURPRISES) * probabilities + SURPRISES * surprising
    variances = others @ (likely * (1 - likely)) * size / len(others)
    return float(2 * interval_reach(variances, others.mean())[focus or slice(None)].max() / size)


def stand_ins(sizes: np.ndarray, share: float) -> np.ndarray:
    """How many other rows each would stand for, were it drawn in an audit of this share of them."""
    if share >= 1:
        return np.zeros(len(sizes))
    return 1 / (sizes * chance_factor(sizes, share * len(sizes))).clip(max=1) - 1


def doubts(probabilities: np.ndarray, focus: list[int]) -> np.ndarray:
    """The standard deviation of each row's label, which is the best chance to give it."""
    chosen = probabilities[:, focus or slice(None)]
    return np.sqrt((chosen * (1 - chosen)).sum(axis=1, dtype=float).clip(0) + 1e-6)


def draw_sizes(deviations: np.ndarray) -> np.ndarray:
    """What the rows' chances are in proportion to, with a mean of 1."""
    return EQUAL_SHARE + (1 - EQUAL_SHARE) * deviations / deviations.mean()


def chance_factor(sizes: np.ndarray, rows: float) -> float:
    """The factor that makes the chances sum to `rows`, once those above 1 are cut to 1."""
    ordered = np.sort(sizes)[::-1]
    most = min(int(np.ceil(rows)), len(ordered))
    return float(((rows - np.arange(most)) / ordered[::-1].cumsum()[::-1][:most]).max())


def interval_reach(variances: np.ndarray, units: np.ndarray | float) -> np.ndarray:
    """How far an interval goes to one side, in rows. One more mistake that way would count as `units` rows.

    As in Wilson's interval, the variance is taken at the interval's end, so it is not 0 where no mistake was drawn.
    """
    half = Z_95**2 * UNSEEN * units / 2
    return half + np.sqrt(half**2 + Z_95**2 * variances)
