"""A series' periods in their order, each with what the earlier labels add to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from reprior.core.series import Change, Figures, Shares
from reprior.numerics.simplex import normalised
from reprior.series.carried import Carried, carry
from reprior.series.carried_change import carried_changes, is_trusted
from reprior.series.change import errors_from_intervals, mean_change, share_changes
from reprior.series.narrowing import summing_to_one
from reprior.series.scales import MeanScale
from reprior.series.tracks import MeanTrack, ShareTrack, Track
from reprior.series.worked import Worked, completed


@dataclass(frozen=True)
class Timeline:
    """A period goes by its place. The filter keeps those that are `remembered` to the end."""

    own: Sequence[Figures]
    remembered: range
    worked: Worked = field(default_factory=Worked)

    def after(self, earlier: "Timeline", count: int) -> "Timeline":
        """With what was worked out for another's first `count` periods, which must be the same as its own."""
        follows_the_same = self._followed == earlier._followed and self.remembered.start >= earlier.remembered.start
        return replace(self, worked=earlier.worked.first(count)) if follows_the_same else self

    @cached_property
    def segment_names(self) -> list[str]:
        return list({name: None for own in self.own if own.evidence for name in own.evidence.segments})

    @cached_property
    def share_track(self) -> ShareTrack:
        return ShareTrack(list({name: None for figures in self.own for name in _followed_shares(figures)}))

    @cached_property
    def mean_track(self) -> MeanTrack | None:
        first = next((figures.target_distribution for figures in self.own if figures.target_distribution), None)
        return MeanTrack(MeanScale(first.standard_deviation or 1)) if first else None

    @cached_property
    def shares(self) -> list[Carried | None]:
        return self.carry(self.share_track, [None], self.remembered)

    @cached_property
    def means(self) -> list[Carried | None]:
        return self.carry(self.mean_track, [None], self.remembered)

    @cached_property
    def wholes(self) -> list[Figures]:
        """Each period's figures, with the earlier labels."""
        self.worked.wholes = completed(self.worked.wholes, len(self.own), self._whole)
        return self.worked.wholes

    @cached_property
    def earlier_labels(self) -> list[int]:
        """For each period: the labels since the model that it has was first checked."""
        counts = []
        total = 0
        for own, shares, means in zip(self.own, self.shares, self.means, strict=True):
            carried = means or shares
            if carried and carried.is_followed and not carried.belief.trust.any():
                total = 0
            counts.append(total if carried and carried.estimates else 0)
            total += own.labels or 0
        return counts

    def carry(
        self, track: Track | None, segments: Sequence[str | None], remembered: range = range(0)
    ) -> list[Carried | None]:
        """None for every period, if there is nothing to follow or no label to learn from."""
        if track is None or not (track.size and segments and self._has_labels):
            return [None] * len(self.own)
        key = (type(track), *segments)
        done = self.worked.carried.get(key, [])
        carried = [*done, *carry(self.own, track, segments, remembered, done)]
        self.worked.carried[key] = carried
        return [*carried]

    def changes(self, later: int, earlier: int) -> tuple[dict[str, Change] | None, Change | None]:
        """Of the shares and of the mean. `earlier` is the period before `later`, or one that is remembered."""
        of_shares = share_changes(self.wholes[later], self.wholes[earlier])
        if of_shares and (found := carried_changes(self.share_track, self.shares, self.wholes, later, earlier)):
            by_class = dict(zip(self.share_track.classes, found, strict=True))
            of_shares = {name: by_class.get(name, change) for name, change in of_shares.items()}
        of_mean = mean_change(self.wholes[later], self.wholes[earlier])
        if of_mean and self.mean_track:
            [of_mean] = carried_changes(self.mean_track, self.means, self.wholes, later, earlier) or [of_mean]
        return of_shares, of_mean

    def shares_with(self, place: int, own: Shares, of_shares: np.ndarray | None, of_mean: np.ndarray | None) -> Shares:
        """The shares of a period or of one of its segments, with the tracks' estimates in place of its `own`."""
        figures = self.own[place]
        shares = own.target_prior
        intervals = own.target_prior_interval
        distribution = own.target_distribution
        if of_shares is not None and _followed_shares(figures):
            classes = list(shares if figures.label_kind == "number" else self._known_classes[place])
            values, lows, highs = of_shares[:, [self._columns[name] for name in classes]]
            if figures.label_kind != "tags":
                summed = summing_to_one(values, lows, highs)
                values = normalised(values) if summed is None else summed
            ends = zip(np.minimum(lows, values).tolist(), np.maximum(highs, values).tolist(), strict=True)
            shares = dict(zip(classes, values.tolist(), strict=True))
            intervals = dict(zip(classes, ends, strict=True))
        if of_mean is not None and distribution:
            mean, low, high = of_mean[:, 0].tolist()
            distribution = distribution.model_copy(update={"mean": mean, "mean_interval": (low, high)})
        return Shares(target_prior=shares, target_prior_interval=intervals, target_distribution=distribution)

    def _whole(self, place: int) -> Figures:
        own = self.own[place]
        both = (self.shares[place], self.means[place])
        of_shares, of_mean = (carried.estimates.get(None) if carried else None for carried in both)
        if of_shares is None and of_mean is None:
            return own
        shares = self.shares_with(place, own, of_shares, of_mean)
        changes = dict(shares)
        if any(map(is_trusted, both)):
            changes |= {"errors": errors_from_intervals(shares, own.independent_rows), "rests_on_job": False}
        return own.model_copy(update=changes)

    @cached_property
    def _has_labels(self) -> bool:
        return any(own.labels for own in self.own)

    @property
    def _followed(self) -> tuple:
        return self.share_track, self.mean_track, self.segment_names, self._has_labels

    @cached_property
    def _known_classes(self) -> list[dict[str, float]]:
        """A class that an audit found is shown from that period on."""
        return list(accumulate(map(_followed_shares, self.own), lambda earlier, later: earlier | later))

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.share_track.classes)}


def _followed_shares(figures: Figures) -> dict[str, float]:
    """An audit of a dataset cuts a number into new bins each time, so only a job's bins are followed."""
    return figures.target_prior if figures.is_of_job or figures.label_kind != "number" else {}
