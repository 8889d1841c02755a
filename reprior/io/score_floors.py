"""The floor for scores that rule a class out: a probability of 0, or a log-probability of −inf or −9999.

A model rules out the true class now and then. Taken at its word, that one score would outweigh all the others.
"""

import numpy as np
from scipy.special import log_softmax

# This is the floor for probabilities, unless the source shows that a higher one is due.
PROBABILITY_FLOOR = 1e-8
# Far past certainty, and far from overflow in single precision.
LARGEST_LOGIT = 1e6
# A floor stays below all but this share of the real scores.
LOWEST_SHARE = 0.05
# A file has at most this many numbers that stand in for −inf, each at least this far below the real logits.
MOST_STAND_INS = 3
LEAST_GAP = 15


def logit_floor(logits: np.ndarray, labels: np.ndarray) -> float:
    """The floor as a log-probability, from the source's rows and their classes by position."""
    is_ruled_out = logits <= _highest_stand_in(logits)
    logs = log_softmax(logits, axis=1)
    if is_ruled_out.any() and not is_ruled_out.all():
        return _measured_floor(logs, is_ruled_out, labels)
    # The source rules nothing out, so the floor only matters for later rows.
    return float(min(2 * logs.min(), np.log(PROBABILITY_FLOOR)))


def probability_floor(probabilities: np.ndarray, labels: np.ndarray) -> float | None:
    """The floor as a log-probability, or None where the usual one will do."""
    is_ruled_out = probabilities <= 0
    if not is_ruled_out.any():
        return None
    floor = _measured_floor(np.log(probabilities.clip(PROBABILITY_FLOOR)), is_ruled_out, labels)
    return floor if floor > np.log(PROBABILITY_FLOOR) else None


def _measured_floor(logs: np.ndarray, is_ruled_out: np.ndarray, labels: np.ndarray) -> float:
    """The log of how often a class that is ruled out is the true one."""
    mistakes = is_ruled_out[np.arange(len(labels)), labels].sum()
    rate = (mistakes + 0.5) / (is_ruled_out.sum() + 1)
    return float(min(np.log(rate), np.quantile(logs[~is_ruled_out], LOWEST_SHARE)))


def _highest_stand_in(logits: np.ndarray) -> float:
    """A stand-in for −inf lies further below the real values than these lie apart."""
    values = np.unique(logits)
    for position in reversed(range(min(MOST_STAND_INS, len(values) - 1))):
        gap = values[position + 1] - values[position]
        range_above = values[-1] - values[position + 1]
        if values[position] < 0 and gap > max(range_above, LEAST_GAP):
            return float(values[position])
    return -np.inf
