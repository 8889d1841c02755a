"""Where things go in a plot. Positions are percentages, so a plot fits its table cell on any screen or paper."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from reprior.core.series import Change, PeriodPart, SeriesFigures, Trend

FARTHEST_WEIGHT = 1024


@dataclass(frozen=True)
class Axis:
    """`ticks` are labels by value, from the left end to the right."""

    ticks: dict[float, str]
    is_logarithmic: bool = False

    @classmethod
    def linear(cls, values: Iterable[float | None], style: str = "{:,g}", factor: float = 1) -> Self:
        """From 0 to the largest value. A label shows its value times `factor`."""
        largest = max((value for value in values if value), default=1)
        step = _round_step(largest, most_steps=5)
        ticks = [k * step for k in range(math.ceil(largest / step - 1e-9) + 1)]
        return cls({tick: style.format(tick * factor) for tick in ticks})

    @classmethod
    def of_shares(cls, values: Iterable[float]) -> Self:
        return cls.linear(values, "{:g}%", 100)

    @classmethod
    def spanning(cls, values: Iterable[float]) -> Self:
        """For a label's values, which may lie far from 0."""
        values = list(values)
        low = min(values)
        width = (max(values) - low) or 1
        step = _round_step(width, most_steps=3)
        ticks = [k * step for k in range(math.floor(low / step), math.ceil((low + width) / step) + 1)]
        return cls({tick: f"{tick:,.10g}" for tick in ticks})

    @classmethod
    def of_weights(cls, values: Iterable[float]) -> Self:
        """Half is as far from 1 as double. A weight near 0 stops at the left end, and does not squeeze the others."""
        logarithms = [math.log2(min(max(value, 1 / 16), FARTHEST_WEIGHT)) for value in values]
        step = 2 ** math.ceil(max(1, *map(abs, logarithms)) / 2)
        ticks = {1 / step**2: f"1/{step**2}", 1 / step: f"1/{step}", 1: "1", step: f"{step}", step**2: f"{step**2}"}
        return cls(ticks, is_logarithmic=True)

    def at(self, value: float) -> str:
        """The position of a value. One beyond an end stops there."""
        low = min(self.ticks)
        high = max(self.ticks)
        value = min(max(value, low), high)
        position = math.log(value / low, high / low) if self.is_logarithmic else (value - low) / (high - low)
        return f"{position:.2%}"


def _round_step(length: float, most_steps: int) -> float:
    """The least of 1, 2 or 5 times a power of ten that covers the length in so many steps."""
    unit = 10 ** math.floor(math.log10(length / most_steps))
    return next(size * unit for size in (1, 2, 5, 10) if length / (size * unit) <= most_steps + 1e-9)


@dataclass(frozen=True)
class Confusion:
    true: int
    predicted: int
    share: float  # of the true class's rows

    @property
    def is_mistake(self) -> bool:
        return self.true != self.predicted


def confusions(matrix: list[list[float]]) -> list[Confusion]:
    """The cells that are not empty."""
    cells = []
    for true, row in enumerate(matrix):
        total = sum(row)
        cells += [Confusion(true, predicted, cell / total) for predicted, cell in enumerate(row) if cell > 0]
    return cells


@dataclass(frozen=True)
class Timeline:
    """Periods from left to right, evenly spaced, and shares or means from the bottom up."""

    count: int
    axis: Axis

    def x(self, position: int) -> str:
        return f"{(position + 0.5) / self.count:.2%}"

    def y(self, share: float) -> str:
        low = min(self.axis.ticks)
        high = max(self.axis.ticks)
        return f"{(high - share) / (high - low):.2%}"

    def is_labelled(self, position: int) -> bool:
        """Four labels fit on a phone. The last period always has one."""
        return (self.count - 1 - position) % math.ceil(self.count / 4) == 0


class Point(NamedTuple):
    """A class's share, or the mean, in a period or in one of its segments."""

    part: PeriodPart
    value: float
    low: float
    high: float
    change: Change | None


def points_of(parts: Iterable[PeriodPart], name: str | None) -> list[Point]:
    """Of a class, or with None of the mean. A part that has no such figure is left out."""
    points = []
    for part in parts:
        distribution = part.target_distribution
        if name is None and distribution and distribution.mean_interval:
            points.append(Point(part, distribution.mean, *distribution.mean_interval, part.mean_change))
        elif name is not None and name in part.target_prior:
            change = part.change.get(name) if part.change else None
            points.append(Point(part, part.target_prior[name], *part.target_prior_interval[name], change))
    return points


def limits_of(series: SeriesFigures, name: str | None) -> list[float]:
    """Those that the rules on whole periods set to a class, or with None to the mean."""
    rules = [rule for rule in series.rules if rule.class_name == name and rule.segment is None]
    return [limit for rule in rules for limit in rule.limits if limit is not None]


def trend_of(series: SeriesFigures, name: str | None) -> Trend | None:
    return series.mean_trend if name is None else (series.trend or {}).get(name)
