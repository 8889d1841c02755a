"""Mend the model's probabilities on the target, with an audit's labels."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

# Before any label: how far the probabilities' sharpness may be off, as a share, and each class's log-odds.
SHARPNESS_SPREAD = 0.3
BIAS_SPREAD = 0.6
# No class is ruled out, or one sure mistake would flatten all probabilities.
LEAST_PROBABILITY = 1e-3


@dataclass(frozen=True)
class Recalibration:
    """softmax(sharpness · log(p / centre) + log(centre) + bias). At a sharpness of 0 the model is not used at all."""

    centre: np.ndarray  # (K,)
    sharpness: float
    bias: np.ndarray  # (K,)

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness * _evidence(probabilities, self.centre) + np.log(self.centre) + self.bias, axis=1)


def recalibrate(probabilities: np.ndarray, labels: np.ndarray, weights: np.ndarray, mean: np.ndarray) -> Recalibration:
    """`probabilities` are the labelled rows', and `mean` is the whole target's."""
    centre = mean + LEAST_PROBABILITY / len(mean)
    size = len(mean)
    evidence = _evidence(probabilities, centre)
    truth = np.eye(size)[labels]
    # Rows with unequal weights are worth fewer than their number.
    weights = weights * weights.sum() / (weights @ weights)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(values[0] * evidence + np.log(centre) + values[1:], axis=1)
        errors = (np.exp(logs) - truth) * weights[:, None]
        # The penalty grows only slowly past its spread, so that a model which is far off can be overruled.
        spreads = np.r_[SHARPNESS_SPREAD, np.full(size, BIAS_SPREAD)]
        gaps = values - np.eye(size + 1)[0]
        penalty = np.sqrt(1 + (gaps / spreads) ** 2)
        slopes = np.r_[(errors * evidence).sum(), errors.sum(axis=0)] + gaps / spreads**2 / penalty
        return penalty.sum() - weights @ (logs * truth).sum(axis=1), slopes

    bounds = [(0, 2)] + [(None, None)] * size
    fitted = minimize(loss, np.eye(size + 1)[0], jac=True, method="L-BFGS-B", bounds=bounds).x
    return Recalibration(centre, float(fitted[0]), fitted[1:])


def _evidence(probabilities: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return np.log((probabilities.astype(float) + LEAST_PROBABILITY / len(centre)) / centre)
