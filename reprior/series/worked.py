"""What has been worked out of a series. Later periods never change it, so its next version starts from there."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from reprior.core.series import Figures, Period
from reprior.series.carried import Carried
from reprior.series.carry_over import RESUMABLE_PERIODS

Item = TypeVar("Item")


@dataclass
class Worked:
    """Each list has an item for each of the first periods. It is replaced whole, since threads may share it."""

    # By the track, and the segments that it follows.
    carried: dict[tuple, list[Carried]] = field(default_factory=dict)
    wholes: list[Figures] = field(default_factory=list)
    segments: list[dict[str, Figures]] = field(default_factory=list)
    periods: list[Period] = field(default_factory=list)

    def first(self, count: int) -> "Worked":
        carried = {key: _resumable(each[:count]) for key, each in self.carried.copy().items()}
        return Worked(carried, self.wholes[:count], self.segments[:count], self.periods[:count])


def completed(done: list[Item], count: int, work: Callable[[int], Item]) -> list[Item]:
    """With the items for the places that are missing."""
    return done + [work(place) for place in range(len(done), count)]


def _resumable(carried: list[Carried]) -> list[Carried]:
    """Empty unless the filter can go on from the last of them. Its earlier states are let go, since they are large."""
    if not carried or carried[-1].belief.state is None:
        return []
    old = carried[:-RESUMABLE_PERIODS]
    return [*map(_without_state, old), *carried[len(old) :]]


def _without_state(carried: Carried) -> Carried:
    return carried._replace(belief=replace(carried.belief, state=None)) if carried.belief.state else carried
