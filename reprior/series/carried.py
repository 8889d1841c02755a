"""Each period's figures, from its own evidence and the labels of the periods before it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from reprior.core.series import Figures, PartEvidence, Shares
from reprior.series.carry_over import Belief, beliefs
from reprior.series.narrowing import narrowed
from reprior.series.scales import ShareScale
from reprior.series.tracks import Track, part_of, side_by_side, steps_of


class Carried(NamedTuple):
    """One track in one period."""

    belief: Belief
    # (3, F): the values and their intervals, for the whole or each segment that earlier labels speak for.
    estimates: dict[str | None, np.ndarray]
    # Whether the filter followed the whole, or the first of the segments, in this period.
    is_followed: bool


def own_shares(figures: Figures, segment: str | None) -> Shares:
    """From this period alone."""
    part = part_of(figures, segment)
    if segment is None or part is None:
        return figures
    if part.job and part.audit:
        return narrowed(part.job, part.audit).figures
    shares = part.job or part.audit
    assert shares is not None
    return shares


def carry(
    periods: Sequence[Figures], track: Track, segments: Sequence[str | None] = (None,), remembered: range = range(0)
) -> Iterator[Carried]:
    """One for each period. The segment None is the whole."""
    steps = list(zip(*(steps_of(periods, segment, track) for segment in segments), strict=True))
    joined = [side_by_side(of_period, track.size) for of_period in steps]
    for figures, of_period, belief in zip(periods, steps, beliefs(joined, track.scale, remembered), strict=True):
        estimates = {}
        if figures.takes_earlier_labels and belief.trust.any():
            summaries = _Summaries(belief, track, len(segments))
            for place, segment in enumerate(segments):
                part = part_of(figures, segment)
                own = track.read(own_shares(figures, segment), part.unseen_share) if part and of_period[place] else None
                if part and own is not None and part.labels < part.rows:
                    estimates[segment] = summaries.estimate(place, part, own)
        yield Carried(belief, estimates, of_period[0] is not None)


class _Summaries:
    """A belief, cut into its segments. Arrays are (segments, 3, F) or (segments, F)."""

    def __init__(self, belief: Belief, track: Track, segments: int) -> None:
        self._track = track
        after = belief.after_labels.summary(track.scale)
        has_labels = (belief.after_labels.labels != belief.before_labels.labels).any()
        before = belief.before_labels.summary(track.scale) if has_labels else after
        self._after = after.reshape(3, segments, -1).swapaxes(0, 1)
        self._before = before.reshape(3, segments, -1).swapaxes(0, 1)
        self._trust = belief.trust.reshape(segments, -1)
        self._trust_before = belief.trust_before.reshape(segments, -1)

    def estimate(self, place: int, part: PartEvidence, own: np.ndarray) -> np.ndarray:
        """The period's own labels have the last word.

        The value lies in their interval, and its own is no wider than theirs. Unless they contradict what was known
        without them, it is no wider than that either.
        """
        job = self._track.read(part.job)
        audit = self._track.read(part.audit, part.unseen_share)
        if job is not None and audit is None:
            own = job
        estimate = own + self._trust[place] * (self._with_margin(self._after[place], part) - own)
        if audit is None:
            return estimate
        widest = _width(audit)
        if job is not None:
            before = job + self._trust_before[place] * (self._with_margin(self._before[place], part) - job)
            agrees = (audit[1] <= before[0]) & (before[0] <= audit[2])
            widest = np.where(agrees, np.minimum(widest, _width(before)), widest)
        factors = np.minimum(widest / _width(estimate).clip(1e-300), 1)
        value = estimate[0].clip(audit[1], audit[2])
        return self._track.scale.bounded(value + factors * (estimate - estimate[0]))

    def _with_margin(self, estimate: np.ndarray, part: PartEvidence) -> np.ndarray:
        """Counts are whole numbers, so a share's interval goes half a row further on each side."""
        margin = 0.5 / part.rows if isinstance(self._track.scale, ShareScale) else 0
        return self._track.scale.bounded(estimate + np.array([[0], [-margin], [margin]]))


def _width(estimate: np.ndarray) -> np.ndarray:
    return estimate[2] - estimate[1]
