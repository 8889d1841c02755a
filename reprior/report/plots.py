"""Where things go in a plot. Positions are percentages, so a plot fits its table cell on any screen or paper."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

FARTHEST_WEIGHT = 1024


@dataclass(frozen=True)
class Axis:
    """`ticks` are labels by value, from the left end to the right."""

    ticks: dict[float, str]
    is_logarithmic: bool = False

    @classmethod
    def linear(cls, values: Iterable[float | None], style: str = "{:,g}", factor: float = 1) -> Self:
        largest = max((value for value in values if value), default=1)
        unit = 10 ** math.floor(math.log10(largest / 5))
        step = next(size * unit for size in (1, 2, 5, 10) if largest / (size * unit) <= 5 + 1e-9)
        return cls({k * step: style.format(k * step * factor) for k in range(math.ceil(largest / step - 1e-9) + 1)})

    @classmethod
    def of_shares(cls, values: Iterable[float]) -> Self:
        return cls.linear(values, "{:g}%", 100)

    @classmethod
    def of_weights(cls, values: Iterable[float]) -> Self:
        """Half is as far from 1 as double. A weight near 0 stops at the left end, and does not squeeze the others."""
        logarithms = [math.log2(min(max(value, 1 / 16), FARTHEST_WEIGHT)) for value in values]
        step = 2 ** math.ceil(max(1, *map(abs, logarithms)) / 2)
        ticks = {1 / step**2: f"1/{step**2}", 1 / step: f"1/{step}", 1: "1", step: f"{step}", step**2: f"{step**2}"}
        return cls(ticks, is_logarithmic=True)

    def at(self, value: float) -> str:
        low, high = min(self.ticks), max(self.ticks)
        value = min(max(value, low), high)
        position = math.log(value / low, high / low) if self.is_logarithmic else (value - low) / (high - low)
        return f"{position:.2%}"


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
    return [
        Confusion(true, predicted, cell / total)
        for true, (row, total) in enumerate(zip(matrix, map(sum, matrix), strict=True))
        for predicted, cell in enumerate(row)
        if cell > 0
    ]


@dataclass(frozen=True)
class Timeline:
    """Periods from left to right, evenly spaced, and shares from the bottom up."""

    count: int
    axis: Axis

    def x(self, position: int) -> str:
        return f"{(position + 0.5) / self.count:.2%}"

    def y(self, share: float) -> str:
        return f"{1 - share / max(self.axis.ticks):.2%}"

    def is_labelled(self, position: int) -> bool:
        """Four labels fit on a phone. The last period always has one."""
        return (self.count - 1 - position) % math.ceil(self.count / 4) == 0
