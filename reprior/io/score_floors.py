"""What a score of "none at all" is worth: a probability of 0, or a log-probability of −inf or −9999.

A model gives it to the true class now and then, so taken at its word it would outweigh all the other scores.
"""

import numpy as np
from scipy.special import log_softmax

# For probabilities, unless the source shows that more is due.
PROBABILITY_FLOOR = 1e-8
# Far past certainty, and far from overflow in single precision.
LARGEST_LOGIT = 1e6
# A floor stays below all but this share of the real scores.
LOWEST_SHARE = 0.05
# A file has at most this many numbers that stand for none, each at least this far below the real logits.
MOST_STAND_INS = 3
LEAST_GAP = 15


def logit_floor(logits: np.ndarray, labels: np.ndarray) -> float:
    """A log-probability, from the source's rows and their classes by position."""
    is_none = logits <= _highest_stand_in(logits)
    logs = log_softmax(logits, axis=1)
    if is_none.any() and not is_none.all():
        return _measured_floor(logs, is_none, labels)
    # Only later rows can hold one.
    return float(min(2 * logs.min(), np.log(PROBABILITY_FLOOR)))


def probability_floor(probabilities: np.ndarray, labels: np.ndarray) -> float | None:
    """A log-probability, or None where the usual floor will do."""
    if not (is_none := probabilities <= 0).any():
        return None
    floor = _measured_floor(np.log(probabilities.clip(PROBABILITY_FLOOR)), is_none, labels)
    return floor if floor > np.log(PROBABILITY_FLOOR) else None


def _measured_floor(logs: np.ndarray, is_none: np.ndarray, labels: np.ndarray) -> float:
    """How often such a score belongs to the true class."""
    rate = (is_none[np.arange(len(labels)), labels].sum() + 0.5) / (is_none.sum() + 1)
    return float(min(np.log(rate), np.quantile(logs[~is_none], LOWEST_SHARE)))


def _highest_stand_in(logits: np.ndarray) -> float:
    """It lies further below the real values than these lie apart."""
    values = np.unique(logits)
    for position in reversed(range(min(MOST_STAND_INS, len(values) - 1))):
        if values[position] < 0 and values[position + 1] - values[position] > max(
            values[-1] - values[position + 1], LEAST_GAP
        ):
            return float(values[position])
    return -np.inf
