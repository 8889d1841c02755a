"""All that follows from a series' periods."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from reprior.core.errors import InvalidInputError
from reprior.core.ordered import LabelKind
from reprior.core.results import Advice
from reprior.core.series import Alert, Change, Comparison, Figures, Period, PeriodPart, Reading, Rule, Trend
from reprior.series.advice import advise
from reprior.series.alerts import Parts, review_series, withdraw_for_removed_rules
from reprior.series.change import compare_figures, mean_change, share_changes
from reprior.series.order import in_period_order
from reprior.series.segments import segment_figures
from reprior.series.timeline import Timeline
from reprior.series.trends import MOST_PERIODS, trends_of
from reprior.series.worked import completed


class History:
    """Each part is worked out when it is first asked for, or taken from an `earlier` version of the same series."""

    def __init__(self, figures: Mapping[str, Figures], earlier: "History | None" = None) -> None:
        self._names = in_period_order(figures)
        self._own = [figures[name] for name in self._names]
        self._timeline = Timeline(self._own, range(len(self._own))[-MOST_PERIODS:])
        if earlier:
            self._timeline = self._timeline.after(earlier._timeline, self._periods_in_common(earlier))

    @cached_property
    def periods(self) -> list[Period]:
        worked = self._timeline.worked
        worked.periods = completed(worked.periods, len(self._own), self._period)
        return worked.periods

    @property
    def classes(self) -> list[str]:
        if self.label_kind == "number":
            return self._own[-1].classes
        return list({name: None for figures in self._own for name in (*figures.classes, *figures.target_prior)})

    @property
    def label_kind(self) -> LabelKind:
        """A series has the kind of label that its last period has."""
        return self._own[-1].label_kind if self._own else "class"

    @cached_property
    def trend(self) -> dict[str, Trend] | None:
        track = self._timeline.share_track
        trends = trends_of(self._timeline, self._names, track, self._timeline.shares)
        if not trends:
            return None
        classes = self.classes
        return {name: trend for name, trend in zip(track.classes, trends, strict=True) if name in classes} or None

    @cached_property
    def mean_trend(self) -> Trend | None:
        track = self._timeline.mean_track
        trends = trends_of(self._timeline, self._names, track, self._timeline.means) if track else None
        return trends[0] if trends else None

    def advice(self, width: float | None = None) -> Advice | None:
        """`width` is that of a share's interval, or of a number's mean."""
        if not self._own:
            return None
        timeline = self._timeline
        if self.label_kind == "number":
            track = timeline.mean_track
            return advise(timeline.wholes[-1], track, timeline.means[-1], width) if track else None
        if width is not None and width > 1:
            raise InvalidInputError("invalid_options", "`width` is that of a share's interval, so it is at most 1.")
        return advise(timeline.wholes[-1], timeline.share_track, timeline.shares[-1], width)

    def compare(self, period: str, other: str) -> Comparison:
        """One period less the other, by the labels up to the later of the two."""
        earlier, later = sorted([self._names.index(period), self._names.index(other)])
        timeline = Timeline(self._own[: later + 1], range(earlier, earlier + 1))
        comparison = compare_figures(timeline.wholes[later], timeline.wholes[earlier])
        of_shares, of_mean = timeline.changes(later, earlier)
        if period != self._names[later]:
            of_shares = {name: _reversed(change) for name, change in (of_shares or {}).items()}
            of_mean = of_mean and _reversed(of_mean)
        return Comparison(change=of_shares or {}, mean_change=of_mean, warnings=comparison.warnings)

    def review(self, rules: Sequence[Rule], alerts: Sequence[Alert], changed: str | None) -> list[Alert]:
        """The alerts with their present states, and then any new ones. For new rules, `changed` is None."""
        if not rules:
            return withdraw_for_removed_rules(alerts, rules)
        watches_segments = any(rule.segment is not None for rule in rules)
        periods: dict[str, Parts] = {}
        for place, name in enumerate(self._names):
            segments = self._segments[place] if watches_segments else {}
            periods[name] = dict([(None, self._timeline.wholes[place]), *segments.items()])
        return review_series(rules, periods, alerts, changed)

    def _periods_in_common(self, other: "History") -> int:
        """How many of their first periods are the very same."""
        for place, (name, figures) in enumerate(zip(other._names, other._own, strict=True)):
            if place == len(self._own) or name != self._names[place] or figures is not self._own[place]:
                return place
        return len(other._own)

    @cached_property
    def _segments(self) -> list[dict[str, Figures]]:
        return segment_figures(self._timeline)

    def _period(self, place: int) -> Period:
        whole = self._timeline.wholes[place]
        of_shares, of_mean = self._timeline.changes(place, place - 1) if place else (None, None)
        return Period(
            **_part_fields(whole),
            change=of_shares,
            mean_change=of_mean,
            period=self._names[place],
            audited=whole.audited,
            earlier_labels=self._timeline.earlier_labels[place],
            rests_on_job=whole.rests_on_job,
            by=whole.by,
            segments={name: self._segment(place, name) for name in self._segments[place]} or None,
        )

    def _segment(self, place: int, name: str) -> PeriodPart:
        figures = self._segments[place][name]
        earlier = self._segments[place - 1].get(name) if place else None
        if earlier is None or earlier.by != figures.by:
            return PeriodPart(**_part_fields(figures), change=None)
        change = share_changes(figures, earlier)
        return PeriodPart(**_part_fields(figures), change=change, mean_change=mean_change(figures, earlier))


def _part_fields(figures: Figures) -> dict[str, Any]:
    return {name: getattr(figures, name) for name in (*Reading.model_fields, "rows", "labels")}


def _reversed(change: Change) -> Change:
    low, high = change.interval
    return Change.of(-change.difference, -high, -low)
