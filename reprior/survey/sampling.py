"""Draw units with unequal but known chances, and foresee how narrow an answer they will give."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from reprior.survey.direct import UNSEEN_MISTAKES
from reprior.survey.estimate import score_distance

# This share of the draws is spread equally over all rows, whatever a model doubts.
EQUAL_SHARE = 0.4
# In planning for a width, this share of the rows is taken to be of any class, whatever the model says.
SURPRISES = 0.2
# Units are shuffled within this share of a step. Without that, a line of m units holds only m / n different samples.
SHUFFLED_STEP = 0.7


def doubts(probabilities: np.ndarray, focus: list[int]) -> np.ndarray:
    """The standard deviation of each row's label. The best draw gives each row a chance in proportion to it."""
    chosen = probabilities[:, focus or slice(None)]
    return np.sqrt((chosen * (1 - chosen)).sum(axis=1, dtype=float).clip(0) + 1e-6)


def hedged(deviations: np.ndarray, equal_share: float = EQUAL_SHARE) -> np.ndarray:
    """Sizes with a mean of 1. A share of the draws is spread equally, which bounds the loss if the model is wrong."""
    return equal_share + (1 - equal_share) * deviations / deviations.mean()


def chance_factor(sizes: np.ndarray, count: float) -> float:
    """The factor that makes the chances sum to `count`, once those above 1 are cut to 1."""
    if count >= len(sizes):
        return 2 / sizes.min()
    # If the j largest units are cut, the others share count − j. The right j is the one with the largest factor.
    cut = np.arange(int(np.ceil(count)))
    sums_of_others = np.sort(sizes).cumsum()[::-1][cut]
    return float(((count - cut) / sums_of_others).max())


def systematic_sample(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Positions at equal steps along the summed chances, from a random start.

    Where like units stand next to one another, some of every kind are drawn.
    """
    is_sure = chances >= 1
    others = np.flatnonzero(~is_sure)
    count = round(chances[others].sum())
    if not count:
        return np.flatnonzero(is_sure)
    others = others[np.argsort(chances[others].cumsum() + SHUFFLED_STEP * rng.random(len(others)))]
    line = chances[others].cumsum()
    steps = (rng.random() + np.arange(count)) * line[-1] / count
    return np.r_[np.flatnonzero(is_sure), others[np.searchsorted(line, steps)]]


def class_variances(probabilities: np.ndarray) -> np.ndarray:
    """(rows, K): how much each row's label is expected to vary, for a model that is sometimes sure and wrong."""
    probabilities = probabilities.astype(float)
    surprising = (probabilities.mean(axis=0) + 1 / probabilities.shape[1]) / 2
    likely = (1 - SURPRISES) * probabilities + SURPRISES * surprising
    return likely * (1 - likely)


def expected_width(
    variances: np.ndarray, weights: np.ndarray, sizes: np.ndarray, size: int, count: int, is_share: bool = True
) -> float:
    """The widest interval to expect from drawing `count` of `size` rows. The arrays are about a sample of the rows."""
    is_drawable = sizes > 0
    sizes = sizes[is_drawable]
    chances = (sizes * chance_factor(sizes, count / size * len(weights))).clip(max=1)
    exposures = (weights[is_drawable] / weights.sum()) ** 2 * (1 / chances - 1) * len(weights) / size
    allowance = UNSEEN_MISTAKES * exposures.sum() if is_share else 0
    variance = (exposures @ variances[is_drawable]).max()
    # A share near a half gets no allowance for unseen mistakes, and one that the model is sure of gets all of it.
    growth = allowance * np.sqrt(max(1 - 4 * variance / (exposures.sum() or 1), 0))
    return float(2 * score_distance(variance, growth, 0))


def fewest_rows(width_with: Callable[[int], float], width: float, size: int) -> int:
    """About the fewest labels with which no interval is expected to exceed `width`, among `size` rows."""
    counts = np.unique(np.geomspace(1, size, 150).round().astype(int)).tolist()
    return counts[bisect_left(counts[:-1], True, key=lambda count: width_with(count) <= width)]
