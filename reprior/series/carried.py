"""Each period's figures, from its own evidence and the labels of the periods before it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from reprior.core.series import Figures, PartEvidence, Shares
from reprior.numerics.weighted import Z_95, ratio
from reprior.series.carry_over import Belief, Mixture, Step, beliefs
from reprior.series.narrowing import narrowed
from reprior.series.scales import ShareScale
from reprior.series.tracks import Track, part_of, side_by_side, steps_of

# Labels begin to dissent when they lie the first of these many standard errors from what was expected, and do so fully
# at the second. The interval then goes this many standard errors past them.
DISSENT_SCORES = (1.3, 1.8)
DISSENT_REACH = 1.2
FEWEST_TO_DISSENT = 10
BATCH_FIGURES = 200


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
    periods: Sequence[Figures],
    track: Track,
    segments: Sequence[str | None] = (None,),
    remembered: range = range(0),
    done: Sequence[Carried] = (),
) -> Iterator[Carried]:
    """One for each period after those that are `done`. The segment None is the whole."""
    if len(done) == len(periods):
        return
    steps = list(zip(*(steps_of(periods, segment, track, len(done)) for segment in segments), strict=True))
    joined = [side_by_side(of_period, track.size) for of_period in steps]
    stream = beliefs(joined, track.scale, remembered, done[-1].belief if done else None)
    summarised = _with_lessons(stream, track, len(segments))
    for figures, of_period, (belief, lessons) in zip(periods[len(done) :], steps, summarised, strict=True):
        estimates = {}
        if figures.takes_earlier_labels and belief.trust.any():
            for segment, step, lesson in zip(segments, of_period, lessons, strict=True):
                part = part_of(figures, segment)
                own = track.read(own_shares(figures, segment), part.unseen_share) if part else None
                if step and part and own is not None and part.labels < part.rows:
                    estimates[segment] = _estimate(track, lesson, part, own, step)
        yield Carried(belief, estimates, of_period[0] is not None)


class _Lesson(NamedTuple):
    """A belief's figures for one segment. The first two are (3, F), and the others (F,)."""

    before: np.ndarray
    after: np.ndarray
    trust_before: np.ndarray
    trust: np.ndarray
    noise_shares: np.ndarray


def _with_lessons(stream: Iterator[Belief], track: Track, segments: int) -> Iterator[tuple[Belief, list[_Lesson]]]:
    """Many periods' intervals are found at once, which takes hardly longer than one's."""
    figures = track.size * segments
    while batch := list(islice(stream, BATCH_FIGURES // figures + 1)):
        mixtures = [mixture for belief in batch for mixture in (belief.before_labels, belief.after_labels)]
        summaries = Mixture(*map(np.hstack, zip(*mixtures, strict=True))).summary(track.scale)
        by_period = summaries.reshape(3, len(batch), 2, figures).transpose(1, 2, 0, 3)
        for belief, (before, after) in zip(batch, by_period, strict=True):
            fields = (before, after, belief.trust_before, belief.trust, belief.noise_shares)
            starts = range(0, figures, track.size)
            yield belief, [_Lesson(*(field[..., start : start + track.size] for field in fields)) for start in starts]


def _estimate(track: Track, lesson: _Lesson, part: PartEvidence, own: np.ndarray, step: Step) -> np.ndarray:
    """The period's own labels have the last word.

    The value lies in their interval, and its own is no wider than theirs. Unless they contradict what was known
    without them, it is no wider than that either.
    """
    scale = track.scale
    # Counts are whole numbers, so a share's interval goes half a row further on each side.
    margins = np.array([[0], [-0.5], [0.5]]) / part.rows if isinstance(scale, ShareScale) else 0
    estimate = own + lesson.trust * (scale.bounded(lesson.after + margins) - own)
    audit = track.read(part.audit, part.unseen_share)
    if audit is None:
        return estimate
    job = track.read(part.job)
    before = (
        lesson.before if job is None else job + lesson.trust_before * (scale.bounded(lesson.before + margins) - job)
    )
    widest = _width(audit)
    if job is not None:
        agrees = (audit[1] <= before[0]) & (before[0] <= audit[2])
        widest = np.where(agrees, np.minimum(widest, _width(before)), widest)
    factors = np.minimum(widest / _width(estimate).clip(1e-300), 1)
    estimate = scale.bounded(estimate[0].clip(audit[1], audit[2]) + factors * (estimate - estimate[0]))
    if part.labels < FEWEST_TO_DISSENT:
        return estimate
    label_variances = np.maximum(scale.label_variance(before[0]), scale.label_variance(step.observed))
    errors = np.sqrt(lesson.noise_shares * step.noise_factors * label_variances + (_width(before) / 2 / Z_95) ** 2)
    return _reaching_labels(estimate, before[0], step.observed, errors, audit[1:])


def _reaching_labels(
    estimate: np.ndarray, expected: np.ndarray, observed: np.ndarray, errors: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """Labels that lie well off may be the first sign of a jump, so the interval then reaches past them."""
    scores = ratio(observed - expected, errors)
    weights = np.interp(np.abs(scores), DISSENT_SCORES, (0, 1))
    far_ends = (observed + np.sign(scores) * DISSENT_REACH * errors).clip(*limits)
    value, low, high = estimate
    return np.stack([value, low + weights * (far_ends - low).clip(max=0), high + weights * (far_ends - high).clip(0)])


def _width(estimate: np.ndarray) -> np.ndarray:
    return estimate[2] - estimate[1]
