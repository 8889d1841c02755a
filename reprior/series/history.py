"""All that follows from a series' periods."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from reprior.core.errors import InvalidInputError
from reprior.core.ordered import LabelKind
from reprior.core.results import Advice
from reprior.core.series import Alert, Change, Comparison, Figures, Period, Rule, Trend
from reprior.numerics.weighted import interval_variance
from reprior.series.advice import advise
from reprior.series.alerts import Parts, review_series, withdraw_for_removed_rules
from reprior.series.carried import Carried
from reprior.series.carried_change import hindsight
from reprior.series.change import are_estimated_alike, are_weighted_alike, compare_figures, shared_part
from reprior.series.order import in_period_order
from reprior.series.periods import Timeline
from reprior.series.tracks import ShareTrack, Track
from reprior.series.trend import MOST_PERIODS, find_move


class History:
    """Each part is worked out when it is first asked for."""

    def __init__(self, figures: Mapping[str, Figures]) -> None:
        self._figures = figures

    @cached_property
    def periods(self) -> list[Period]:
        return [self._timeline.period(place, name) for place, name in enumerate(self._names)]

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
        trends = self._trends(track, self._timeline.shares)
        if not trends:
            return None
        classes = self.classes
        return {name: trend for name, trend in zip(track.classes, trends, strict=True) if name in classes} or None

    @cached_property
    def mean_trend(self) -> Trend | None:
        track = self._timeline.mean_track
        trends = self._trends(track, self._timeline.means) if track else None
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
            segments = self._timeline.segments[place] if watches_segments else {}
            periods[name] = {None: self._timeline.wholes[place], **segments}
        return review_series(rules, periods, alerts, changed)

    @cached_property
    def _names(self) -> list[str]:
        return in_period_order(self._figures)

    @cached_property
    def _own(self) -> list[Figures]:
        return [self._figures[name] for name in self._names]

    @cached_property
    def _timeline(self) -> Timeline:
        return Timeline(self._own, range(len(self._own))[-MOST_PERIODS:])

    def _trends(self, track: Track, carried: Sequence[Carried | None]) -> list[Trend] | None:
        wholes = self._timeline.wholes
        now = len(wholes) - 1
        places = []
        columns = []
        for place in self._timeline.remembered:
            figures = wholes[place]
            estimate = track.read(figures, figures.unseen_share)
            if (
                estimate is not None
                and are_weighted_alike(figures, wholes[now])
                and track.are_alike(figures, wholes[now])
            ):
                draw_variances = track.draw_variances(figures, estimate[0])
                errors = _own_errors(track, figures, wholes[now], estimate, draw_variances)
                places.append(place)
                columns.append([hindsight(track, carried, estimate[0], place, now), draw_variances, errors])
        if len(places) < 2 or places[-1] != now:
            return None
        trends = []
        for values, draw_variances, errors in np.array(columns).transpose(2, 1, 0):
            start, difference, margin = find_move(values, draw_variances, errors)
            ends = np.clip(
                [difference, difference - margin, difference + margin], -track.largest_change, track.largest_change
            )
            trends.append(Trend(**dict(Change.of(*ends)), since=self._names[places[start]]))
        return trends


def _own_errors(
    track: Track, figures: Figures, latest: Figures, estimate: np.ndarray, draw_variances: np.ndarray
) -> np.ndarray:
    """(F,): a period's standard errors, less the draw of its rows and what it shares with the latest period."""
    variances = interval_variance(estimate[0], estimate[1:].T)
    if not isinstance(track, ShareTrack):
        return np.sqrt(variances)
    errors = figures.errors
    shared = shared_part(errors, latest.errors) if are_estimated_alike(errors, latest.errors) else 0
    for column, name in enumerate(track.classes):
        if name in errors.of_target:
            of_rows = max(errors.of_target[name] ** 2 - draw_variances[column], 0)
            variances[column] = of_rows + (1 - shared) * errors.of_source[name] ** 2
    return np.sqrt(variances)


def _reversed(change: Change) -> Change:
    low, high = change.interval
    return Change.of(-change.difference, -high, -low)
