"""Each segment learns from its own earlier labels, and the segments then add up to their period."""

import numpy as np

from reprior.core.series import Figures
from reprior.numerics.simplex import normalised
from reprior.numerics.weighted import ratio
from reprior.series.carried import Carried, own_shares
from reprior.series.change import errors_from_intervals
from reprior.series.timeline import Timeline
from reprior.series.tracks import Track
from reprior.series.worked import completed


def segment_figures(timeline: Timeline) -> list[dict[str, Figures]]:
    """For each period: its segments, each as if it were a period."""
    of_shares = timeline.carry(timeline.share_track, timeline.segment_names)
    of_means = timeline.carry(timeline.mean_track, timeline.segment_names)
    worked = timeline.worked
    worked.segments = completed(
        worked.segments, len(timeline.own), lambda place: _segments(timeline, place, of_shares[place], of_means[place])
    )
    return worked.segments


def _segments(timeline: Timeline, place: int, shares: Carried | None, means: Carried | None) -> dict[str, Figures]:
    own = timeline.own[place]
    if own.evidence is None or not own.evidence.segments:
        return {}
    of_shares = _adding_up(timeline, place, timeline.share_track, shares)
    of_means = _adding_up(timeline, place, timeline.mean_track, means)
    segments = {}
    for name, part in own.evidence.segments.items():
        found = timeline.shares_with(place, own_shares(own, name), of_shares.get(name), of_means.get(name))
        changes = {
            "rows": part.rows,
            "audited": part.labels > 0,
            "verdict": part.job.verdict if part.job else None,
            "errors": errors_from_intervals(found, part.independent_rows),
            "evidence": own.evidence.model_copy(update={"whole": part, "segments": {}}),
        }
        segments[name] = own.model_copy(update=dict(found) | changes)
    return segments


def _adding_up(timeline: Timeline, place: int, track: Track | None, carried: Carried | None) -> dict[str, np.ndarray]:
    """The segments' estimates, moved so that they add up to the whole's. The less sure ones move the most."""
    own = timeline.own[place]
    has_earlier_labels = timeline.wholes[place] is not own
    # A job's segments add up as they are, and so do an audit's.
    is_mixed = has_earlier_labels or (own.is_of_job and own.labels)
    if track is None or carried is None or own.evidence is None or not is_mixed:
        return {}
    parts = own.evidence.segments
    whole = track.read(timeline.wholes[place])
    estimates = [
        carried.estimates[name] if name in carried.estimates else track.read(own_shares(own, name), part.unseen_share)
        for name, part in parts.items()
    ]
    if whole is None or any(estimate is None for estimate in estimates):
        return {name: carried.estimates[name] for name in parts if name in carried.estimates}
    stacked = np.array(estimates)
    weights = normalised(np.array([part.weight for part in parts.values()]))
    widths = stacked[:, 2] - stacked[:, 1]
    moves = widths * ratio(whole[0] - weights @ stacked[:, 0], weights @ widths)
    return dict(zip(parts, track.scale.bounded(stacked + moves[:, None]), strict=True))
