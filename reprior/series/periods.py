"""A series' periods as users see them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from reprior.core.series import Change, Figures, Period, PeriodPart, Shares
from reprior.numerics.simplex import normalised
from reprior.numerics.weighted import ratio
from reprior.series.carried import Carried, carry, own_shares
from reprior.series.carried_change import carried_changes, is_trusted
from reprior.series.change import errors_from_intervals, mean_change, share_changes
from reprior.series.narrowing import summing_to_one
from reprior.series.scales import MeanScale
from reprior.series.tracks import MeanTrack, ShareTrack, Track


@dataclass(frozen=True)
class Timeline:
    """Periods in their order, each by its place. The filter keeps those that are `remembered` to the end."""

    own: Sequence[Figures]
    remembered: range

    @cached_property
    def share_track(self) -> ShareTrack:
        """An audit cuts a number into new bins each time, so only a job's bins are followed."""
        followed = (figures for figures in self.own if figures.is_of_job or figures.label_kind != "number")
        return ShareTrack(list({name: None for figures in followed for name in figures.target_prior}))

    @cached_property
    def mean_track(self) -> MeanTrack | None:
        first = next((figures.target_distribution for figures in self.own if figures.target_distribution), None)
        return MeanTrack(MeanScale(first.standard_deviation or 1)) if first else None

    @cached_property
    def shares(self) -> list[Carried | None]:
        return self._carry(self.share_track, [None], self.remembered)

    @cached_property
    def means(self) -> list[Carried | None]:
        return self._carry(self.mean_track, [None], self.remembered)

    @cached_property
    def wholes(self) -> list[Figures]:
        """Each period's figures, with the earlier labels."""
        wholes = []
        for place, own in enumerate(self.own):
            shares = self._shares(place, own, _estimate(self.shares[place], None), _estimate(self.means[place], None))
            wholes.append(own if shares is own else self._with_shares(own, shares, self._is_trusted(place)))
        return wholes

    @cached_property
    def segments(self) -> list[dict[str, Figures]]:
        names = list({name: None for own in self.own if own.evidence for name in own.evidence.segments})
        of_shares = self._carry(self.share_track, names)
        of_means = self._carry(self.mean_track, names)
        return [dict(self._segments(place, of_shares[place], of_means[place])) for place in range(len(self.own))]

    def changes(self, later: int, earlier: int) -> tuple[dict[str, Change] | None, Change | None]:
        """Of the shares and of the mean. `earlier` is the period before `later`, or one that is remembered."""
        pair = (self.wholes[later], self.wholes[earlier])
        of_shares = share_changes(*pair)
        of_mean = mean_change(*pair)
        if of_shares and (found := carried_changes(self.share_track, self.shares, self.wholes, later, earlier)):
            of_shares |= {
                name: new for name, new in zip(self.share_track.classes, found, strict=True) if name in of_shares
            }
        if of_mean and self.mean_track:
            [of_mean] = carried_changes(self.mean_track, self.means, self.wholes, later, earlier) or [of_mean]
        return of_shares, of_mean

    def period(self, place: int, name: str) -> Period:
        whole = self.wholes[place]
        change, of_mean = self.changes(place, place - 1) if place else (None, None)
        return Period(
            **_part_fields(whole),
            change=change,
            mean_change=of_mean,
            period=name,
            audited=whole.audited,
            earlier_labels=self._earlier_labels[place] if whole is not self.own[place] else 0,
            rests_on_job=whole.rests_on_job,
            by=whole.evidence.by if whole.evidence else None,
            segments={name: self._segment(place, name) for name in self.segments[place]} or None,
        )

    def _segment(self, place: int, name: str) -> PeriodPart:
        figures = self.segments[place][name]
        earlier = self.segments[place - 1].get(name) if place else None
        if earlier is None or _by(earlier) != _by(figures):
            return PeriodPart(**_part_fields(figures), change=None, mean_change=None)
        change = share_changes(figures, earlier)
        return PeriodPart(**_part_fields(figures), change=change, mean_change=mean_change(figures, earlier))

    def _carry(
        self, track: Track | None, segments: Sequence[str | None], remembered: range = range(0)
    ) -> list[Carried | None]:
        has_labels = any(own.evidence and own.evidence.whole.labels for own in self.own)
        if track is None or not (track.size and segments and has_labels):
            return [None] * len(self.own)
        return list(carry(self.own, track, segments, remembered))

    @cached_property
    def _known_classes(self) -> list[dict[str, float]]:
        """A class that an audit found is shown from that period on."""
        return list(accumulate((own.target_prior for own in self.own), lambda earlier, later: earlier | later))

    @cached_property
    def _earlier_labels(self) -> list[int]:
        counts = [0]
        for place, own in enumerate(self.own[1:], 1):
            carried = self.means[place] or self.shares[place]
            before = self.own[place - 1].evidence
            total = counts[-1] + (before.whole.labels if before else 0)
            counts.append(total if carried and (carried.belief.trust.any() or not own.evidence) else 0)
        return counts

    def _is_trusted(self, place: int) -> bool:
        return is_trusted(self.shares[place]) or is_trusted(self.means[place])

    def _shares(self, place: int, own: Shares, of_shares: np.ndarray | None, of_mean: np.ndarray | None) -> Shares:
        """`own` itself, if there is nothing to put in."""
        figures = self.own[place]
        changes: dict = {}
        is_number = figures.label_kind == "number"
        if of_shares is not None and (figures.is_of_job or not is_number):
            classes = list(own.target_prior if is_number else self._known_classes[place])
            values, lows, highs = of_shares[:, [self._columns[name] for name in classes]]
            if figures.label_kind != "tags":
                summed = summing_to_one(values, lows, highs)
                values = normalised(values) if summed is None else summed
            ends = zip(np.minimum(lows, values).tolist(), np.maximum(highs, values).tolist(), strict=True)
            changes["target_prior"] = dict(zip(classes, values.tolist(), strict=True))
            changes["target_prior_interval"] = dict(zip(classes, ends, strict=True))
        if of_mean is not None and own.target_distribution:
            mean, low, high = of_mean[:, 0].tolist()
            moved = {"mean": mean, "mean_interval": (low, high)}
            changes["target_distribution"] = own.target_distribution.model_copy(update=moved)
        return own.model_copy(update=changes) if changes else own

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.share_track.classes)}

    @staticmethod
    def _with_shares(own: Figures, shares: Shares, rests_on_labels: bool) -> Figures:
        changes = {name: getattr(shares, name) for name in Shares.model_fields}
        if rests_on_labels:
            changes |= {"errors": errors_from_intervals(shares, own.independent_rows), "rests_on_job": False}
        return own.model_copy(update=changes)

    def _segments(self, place: int, shares: Carried | None, means: Carried | None) -> Iterator[tuple[str, Figures]]:
        own = self.own[place]
        if own.evidence is None or not own.evidence.segments:
            return
        alone = {name: own_shares(own, name) for name in own.evidence.segments}
        of_shares = self._adding_up(place, self.share_track, shares, alone)
        of_means = self._adding_up(place, self.mean_track, means, alone) if self.mean_track else {}
        for name, part in own.evidence.segments.items():
            found = self._shares(place, alone[name], of_shares.get(name), of_means.get(name))
            changes = {field: getattr(found, field) for field in Shares.model_fields} | {
                "rows": part.rows,
                "verdict": part.job.verdict if part.job else None,
                "errors": errors_from_intervals(found, part.independent_rows),
                "evidence": own.evidence.model_copy(update={"whole": part, "segments": {}}),
            }
            yield name, own.model_copy(update=changes)

    def _adding_up(
        self, place: int, track: Track, carried: Carried | None, alone: dict[str, Shares]
    ) -> dict[str, np.ndarray]:
        """The segments' estimates, moved so that they add up to the whole's. The less sure ones move the most."""
        evidence = self.own[place].evidence
        whole = track.read(self.wholes[place])
        has_labels = evidence is not None and (evidence.whole.labels or self.wholes[place] is not self.own[place])
        if carried is None or evidence is None or whole is None or not has_labels:
            return {}
        if not (self.own[place].is_of_job or carried.estimates):
            return {}  # An audit's segments add up as they are.
        estimates = [carried.estimates.get(name, track.read(shares)) for name, shares in alone.items()]
        if any(estimate is None for estimate in estimates):
            return {name: carried.estimates[name] for name in alone if name in carried.estimates}
        stacked = np.array(estimates)
        weights = normalised(np.array([part.weight for part in evidence.segments.values()]))
        widths = stacked[:, 2] - stacked[:, 1]
        moves = widths * ratio(whole[0] - weights @ stacked[:, 0], weights @ widths)
        return dict(zip(alone, track.scale.bounded(stacked + moves[:, None]), strict=True))


def _estimate(carried: Carried | None, segment: str | None) -> np.ndarray | None:
    return carried.estimates.get(segment) if carried else None


def _by(figures: Figures) -> str | None:
    return figures.evidence.by if figures.evidence else None


def _part_fields(figures: Figures) -> dict:
    labels = figures.evidence.whole.labels if figures.evidence else 0
    is_unrecorded = figures.audited and not (figures.evidence and figures.evidence.whole.audit) and not _by(figures)
    fields = {name: getattr(figures, name) for name in (*Shares.model_fields, "verdict", "rows")}
    return fields | {"labels": None if is_unrecorded else labels}
