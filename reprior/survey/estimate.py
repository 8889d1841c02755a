"""An estimate with its uncertainty. Every interval of an audit is read off one of these."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from reprior.numerics.weighted import Z_95, ratio

# The normal scores at which a function of two estimates is evaluated.
_SCORES = ndtri((np.arange(80) + 0.5) / 80)


@dataclass(frozen=True)
class Estimate:
    """All fields have one shape.

    The interval is a score interval, like Wilson's. It holds each value whose distance d from `centre` is within
    chance, when the variance is taken at that value: `variance + growth · d − curvature · d²`. So it has a width even
    if no mistake was drawn.
    """

    centre: np.ndarray
    variance: np.ndarray
    growth_down: np.ndarray
    growth_up: np.ndarray
    curvature: np.ndarray
    # The degrees of freedom of `variance`.
    freedom: np.ndarray
    # The labelled rows leave no room for a value outside these.
    least: np.ndarray
    most: np.ndarray

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))

    @property
    def value(self) -> np.ndarray:
        return self.centre.clip(self.least, self.most)

    @property
    def interval(self) -> np.ndarray:
        """(..., 2), at 95%."""
        return np.stack([self.quantile(-Z_95), self.quantile(Z_95)], axis=-1)

    @property
    def small_sample_variance(self) -> np.ndarray:
        """With Student's allowance for its own error."""
        return self.variance * (stdtrit(self.freedom.clip(1), ndtr(Z_95)) / Z_95) ** 2

    def quantile(self, score: np.ndarray | float) -> np.ndarray:
        """The value that lies this many standard errors from the centre."""
        growth = np.where(np.less(score, 0), self.growth_down, self.growth_up)
        distance = score_distance(self.small_sample_variance, growth, self.curvature, score)
        # A centre that lies past a limit would leave an interval of no width.
        return (self.value + np.sign(score) * distance).clip(self.least, self.most)

    def reaching(self, low: np.ndarray, high: np.ndarray) -> Self:
        """With an interval that goes at least as far as these ends."""

        def growth_for(distance: np.ndarray, least: np.ndarray) -> np.ndarray:
            needed = distance * (1 / Z_95**2 + self.curvature) - self.variance / distance.clip(1e-100)
            return np.where(distance > 0, np.maximum(needed, least), least)

        return replace(
            self,
            growth_down=growth_for(self.value - low, self.growth_down),
            growth_up=growth_for(high - self.value, self.growth_up),
        )

    def scaled(self, factor: np.ndarray, offset: np.ndarray | float = 0) -> Self:
        """The estimate of `offset + factor · this`, for a factor of 0 or more."""
        is_known = factor == 0  # 0 times an infinite limit is no number.
        return replace(
            self,
            centre=offset + factor * self.centre,
            variance=factor**2 * self.variance,
            growth_down=factor * self.growth_down,
            growth_up=factor * self.growth_up,
            least=offset + factor * np.where(is_known, 0, self.least),
            most=offset + factor * np.where(is_known, 0, self.most),
        )


def score_distance(variance: Any, growth: Any, curvature: Any, score: Any = Z_95) -> np.ndarray:
    """The d that solves d² = score² · (variance + growth · d − curvature · d²)."""
    factor = score**2 / (1 + score**2 * curvature)
    half = factor * growth / 2
    return half + np.sqrt(half**2 + factor * variance)


def difference_interval(
    difference: np.ndarray, first: np.ndarray, second: np.ndarray, correlation: np.ndarray | float = 0
) -> np.ndarray:
    """The interval of one estimate less another, by Newcombe's method.

    `first` and `second` are (..., 2): how far each one's interval goes below it, and above it.
    """

    def combined(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.sqrt((one**2 + other**2 - 2 * correlation * one * other).clip(0))

    below = combined(first[..., 0], second[..., 1])
    above = combined(first[..., 1], second[..., 0])
    return np.stack([difference - below, difference + above], axis=-1)


def share_interval(part: Estimate, rest: Estimate) -> np.ndarray:
    """(C, 2): the interval of part / (part + rest), for two independent totals of shape (C,)."""
    parts = part.quantile(_SCORES[:, None])[:, None]
    totals = parts + rest.quantile(_SCORES[:, None])[None]
    # Where both may be 0, the share may be anything.
    low = ratio(parts, totals)
    high = np.where(totals > 0, low, 1)
    return np.c_[np.quantile(low, 0.025, axis=(0, 1)), np.quantile(high, 0.975, axis=(0, 1))]
