"""One of an audit's segments less another."""

import numpy as np

from reprior.audit.analysis import Analysis
from reprior.audit.frame import Frame
from reprior.audit.notices import estimate_warnings
from reprior.core.audits import AuditState, SegmentComparison
from reprior.core.errors import ConflictError, InvalidInputError, quoted
from reprior.core.series import Change
from reprior.io.cells.categories import canonical


def compare_segments(frame: Frame, state: AuditState, segment: str, other: str) -> SegmentComparison:
    segments = frame.population.segments
    if segments is None:
        raise InvalidInputError("no_segments", "The audit has no segments to compare. Start one with `by`.")
    first = _position(segment, segments.names)
    second = _position(other, segments.names)
    if first == second:
        raise InvalidInputError("invalid_options", "Name two different segments.")
    if state.estimate is None or state.estimate.segments is None:
        raise ConflictError("no_labels", "The audit has no labels yet.")

    analysis = Analysis(frame, state)
    differences, intervals, population_intervals = analysis.shares.difference(first, second)
    # The shares that are shown were also made to sum to 1.
    shares = [list(state.estimate.segments[segments.names[side]].target_prior.values()) for side in (first, second)]
    shown = np.subtract(shares[0], shares[1])
    is_unknown = analysis.unrepresented[[first, second]].any()
    changes = []
    for bounds in (intervals, population_intervals):
        bounds = bounds + (shown - differences)[:, None] + (np.array([-2, 2]) if is_unknown else 0)
        changes.append(dict(zip(analysis.classes, map(_change, shown, bounds.clip(-1, 1)), strict=True)))
    mean_change = None
    if analysis.mean and analysis.mean.has_spread and not is_unknown:
        mean_difference, mean_interval, _ = analysis.mean.difference(first, second)
        mean_change = _change(mean_difference[0], mean_interval[0])
    return SegmentComparison(
        change=changes[0], population_change=changes[1], mean_change=mean_change, warnings=estimate_warnings(analysis)
    )


def _position(name: str, segments: list[str]) -> int:
    for spelling in (name, canonical(name.strip())):
        if spelling in segments:
            return segments.index(spelling)
    raise InvalidInputError("unknown_segment", f"There is no segment {quoted([name])}. They are {quoted(segments)}.")


def _change(difference: float, interval: np.ndarray) -> Change:
    # Two equal shares that are both known may differ in their last bit.
    return Change.of(round(difference, 12), *interval.round(12))
