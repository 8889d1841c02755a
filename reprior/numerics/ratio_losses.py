"""Each estimator of a density ratio is a convex loss on a score z of source and target rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

# This keeps a row where the source has no density from getting an infinite weight.
MOST_RATIO = 1000

Derivatives = tuple[np.ndarray, np.ndarray, np.ndarray]  # each row's loss, slope and curvature


class Loss(ABC):
    @abstractmethod
    def __call__(self, z: np.ndarray, is_target: np.ndarray) -> Derivatives: ...

    def weights(self, z: np.ndarray) -> np.ndarray:
        """The ratios that these scores stand for."""
        return z.clip(0, MOST_RATIO)

    def target_probability(self, z: np.ndarray) -> np.ndarray:
        """The probability that a row is from the target, if both sides were equally common."""
        weights = self.weights(z)
        return weights / (1 + weights)


@dataclass(frozen=True)
class LeastSquares(Loss):
    """uLSIF (Kanamori et al., 2009), or with α above 0 RuLSIF (Yamada et al., 2013): q / (αq + (1 − α)p)."""

    alpha: float = 0

    def __call__(self, z: np.ndarray, is_target: np.ndarray) -> Derivatives:
        share = np.where(is_target, self.alpha, 1 - self.alpha)
        return share * z**2 / 2 - is_target * z, share * z - is_target, share

    def weights(self, z: np.ndarray) -> np.ndarray:
        return z.clip(0, 1 / max(self.alpha, 1 / MOST_RATIO))

    def target_probability(self, z: np.ndarray) -> np.ndarray:
        relative = self.weights(z)
        return (1 - self.alpha) * relative / (1 + (1 - 2 * self.alpha) * relative)


class MeanMatching(Loss):
    """The dual of KMM (Huang et al., 2006) with a ridge on the weights. Unlike the primal, it can weigh new rows."""

    def __call__(self, z: np.ndarray, is_target: np.ndarray) -> Derivatives:
        weights = self.weights(z)
        losses = np.where(is_target, -z, weights * (z - weights / 2))
        slopes = np.where(is_target, -1, weights)
        is_within_bounds = weights == z
        return losses, slopes, (is_within_bounds & ~is_target).astype(float)


class Logistic(Loss):
    """A classifier of the side that a row is from. Its odds are the ratio."""

    def __call__(self, z: np.ndarray, is_target: np.ndarray) -> Derivatives:
        probability = expit(z)
        return np.logaddexp(0, z) - is_target * z, probability - is_target, probability * (1 - probability)

    def weights(self, z: np.ndarray) -> np.ndarray:
        return np.exp(z.clip(max=np.log(MOST_RATIO)))
