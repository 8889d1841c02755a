"""An estimate together with its uncertainty."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reprior.numerics.weighted import weighted_quantiles

LEVELS = (0.025, 0.975)


@dataclass(frozen=True)
class Figure:
    estimate: np.ndarray  # of any shape
    draws: np.ndarray  # (D, ...)
    weights: np.ndarray  # (D,), with a sum of 1
    # Counts are whole numbers and the draws are not, so an interval goes half a row further on each side.
    margin: np.ndarray | float = 0
    limits: tuple[float, float] = (0, 1)

    @cached_property
    def interval(self) -> np.ndarray:
        """(..., 2): the 95% interval, which always holds the estimate."""
        low, high = weighted_quantiles(self.draws, self.weights, LEVELS)
        return interval_around(self.estimate, low - self.margin, high + self.margin).clip(*self.limits)

    @cached_property
    def covariance(self) -> np.ndarray:
        deviations = self.draws - self.weights @ self.draws
        return (deviations.T * self.weights) @ deviations


def interval_around(estimate: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(..., 2): from `low` to `high`, and widened where that leaves the estimate out."""
    return np.stack([np.minimum(low, estimate), np.maximum(high, estimate)], axis=-1)
