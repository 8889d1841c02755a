"""Whether a source's labels show its score columns to be in another order than they are said to be."""

import math

import numpy as np
import scipy
from scipy.special import ndtri_exp, softmax

from reprior.io.score_floors import PROBABILITY_FLOOR

# At most about this often, scores that say nothing of the classes seem to be in another order.
FALSE_ALARMS = 0.001
# Added to each share, so that no single row decides.
LEAST_SHARE = 0.01


def better_order(logits: np.ndarray, codes: np.ndarray) -> np.ndarray | None:
    """For each class the column that suits it, if that clearly beats the given order."""
    shares = _shares(logits)
    classes = shares.shape[1]
    class_means = np.array([shares[codes == code].mean(axis=0) for code in range(classes)])
    _, order = scipy.optimize.linear_sum_assignment(np.log(class_means + LEAST_SHARE), maximize=True)
    moved = np.count_nonzero(order != np.arange(classes))
    # Among many orders, one always fits a little better by chance.
    return order if fits_better(order, logits, codes, choices=math.perm(classes, moved)) else None


def fits_better(order: np.ndarray, logits: np.ndarray, codes: np.ndarray, choices: int = 1) -> bool:
    """Whether the order, which is the best of so many `choices`, clearly beats the given one."""
    shares = _shares(logits) + LEAST_SHARE
    rows = np.arange(len(codes))
    gains = np.log(shares[rows, order[codes]] / shares[rows, codes])
    standard_error = np.sqrt(np.square(gains).sum())
    least_gain = -ndtri_exp(math.log(FALSE_ALARMS) - math.log(choices))
    return bool(gains.sum() > least_gain * standard_error)


def _shares(logits: np.ndarray) -> np.ndarray:
    """Each probability over its column's mean, so that a model's leaning to one class does not count."""
    probabilities = softmax(logits, axis=1)
    return probabilities / (probabilities.mean(axis=0) + PROBABILITY_FLOOR)
