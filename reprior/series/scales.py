"""The scales on which a series follows its figures. On each, one random label has a standard deviation of 1."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

# Anscombe's padding. Without it, the interval of a share that no label has shown would be far too short.
PADDING = 3 / 8


class ShareScale:
    """The arcsine of a share's root."""

    # A label's variance is at most this.
    largest_variance = 0.25

    def position(self, values: np.ndarray) -> np.ndarray:
        return 2 * np.arcsin(np.sqrt(self.bounded(values)))

    def value(self, positions: np.ndarray) -> np.ndarray:
        return np.sin(positions.clip(0, np.pi) / 2) ** 2

    def bounded(self, values: np.ndarray) -> np.ndarray:
        return values.clip(0, 1)

    def label_variance(self, values: np.ndarray) -> np.ndarray:
        shares = self.bounded(values)
        return shares * (1 - shares)

    def deviance(self, observed: np.ndarray, values: np.ndarray) -> np.ndarray:
        """How much less likely one label is under `values` than under `observed`, as a logarithm."""
        seen = self.bounded(observed)
        shares = values.clip(1e-12, 1 - 1e-12)
        return xlogy(seen, seen / shares) + xlogy(1 - seen, (1 - seen) / (1 - shares))

    def padding(self, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return PADDING * np.abs(1 - 2 * values) / (labels + 2 * PADDING)


@dataclass(frozen=True)
class MeanScale:
    """A mean, in standard deviations of the label."""

    deviation: float

    @property
    def largest_variance(self) -> float:
        return self.deviation**2

    def position(self, values: np.ndarray) -> np.ndarray:
        return values / self.deviation

    def value(self, positions: np.ndarray) -> np.ndarray:
        return positions * self.deviation

    def bounded(self, values: np.ndarray) -> np.ndarray:
        return values

    def label_variance(self, values: np.ndarray) -> np.ndarray:
        return np.full(values.shape, self.deviation**2)

    def deviance(self, observed: np.ndarray, values: np.ndarray) -> np.ndarray:
        return self.position(observed - values) ** 2 / 2

    def padding(self, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.zeros(values.shape)


Scale = ShareScale | MeanScale
