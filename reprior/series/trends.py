"""The trends of a series' figures over its latest periods."""

from collections.abc import Sequence

import numpy as np

from reprior.core.series import Change, Figures, Trend
from reprior.numerics.weighted import interval_variance
from reprior.series.carried import Carried
from reprior.series.carried_change import hindsight
from reprior.series.change import are_weighted_alike, shared_part
from reprior.series.ramps import find_move
from reprior.series.timeline import Timeline
from reprior.series.tracks import ShareTrack, Track

MOST_PERIODS = 24


def trends_of(
    timeline: Timeline, names: Sequence[str], track: Track, carried: Sequence[Carried | None]
) -> list[Trend] | None:
    """One for each figure of the track. None unless an earlier period can be compared with the latest."""
    now = len(names) - 1
    places = []
    columns = []
    for place in timeline.remembered:
        figures = timeline.wholes[place]
        latest = timeline.wholes[now]
        estimate = track.read(figures, figures.unseen_share)
        if estimate is not None and are_weighted_alike(figures, latest) and track.are_alike(figures, latest):
            draw_variances = track.draw_variances(figures, estimate[0])
            errors = _own_errors(track, figures, latest, estimate, draw_variances)
            places.append(place)
            columns.append([hindsight(track, carried, estimate[0], place, now), draw_variances, errors])
    if len(places) < 2 or places[-1] != now:
        return None

    trends = []
    for values, draw_variances, errors in np.array(columns).transpose(2, 1, 0):
        start, difference, margin = find_move(values, draw_variances, errors)
        figures_of_move = difference + margin * np.array([0, -1, 1])
        change = Change.of(*figures_of_move.clip(-track.largest_change, track.largest_change))
        trends.append(Trend(**dict(change), since=names[places[start]]))
    return trends


def _own_errors(
    track: Track, figures: Figures, latest: Figures, estimate: np.ndarray, draw_variances: np.ndarray
) -> np.ndarray:
    """(F,): a period's standard errors, less the draw of its rows and what it shares with the latest period."""
    variances = interval_variance(estimate[0], estimate[1:].T)
    if not isinstance(track, ShareTrack):
        return np.sqrt(variances)
    errors = figures.errors
    shared = shared_part(errors, latest.errors)
    for column, name in enumerate(track.classes):
        if name in errors.of_target:
            of_rows = max(errors.of_target[name] ** 2 - draw_variances[column], 0)
            variances[column] = of_rows + (1 - shared) * errors.of_source[name] ** 2
    return np.sqrt(variances)
