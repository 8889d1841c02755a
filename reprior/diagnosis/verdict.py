"""Test the target against the source, and against the source reweighted to the estimate."""

from dataclasses import dataclass, field

import numpy as np

from reprior.core.findings import Diagnosis, Difference, MovedColumn, Novelty, Verdict
from reprior.diagnosis.advice import advise
from reprior.diagnosis.columns import column_findings, compare_means
from reprior.diagnosis.comparison import Comparison, Estimate, Tests
from reprior.diagnosis.conditioning import conditioning
from reprior.diagnosis.geometry import principal_axes
from reprior.diagnosis.inputs import Inputs
from reprior.diagnosis.novelty import StrangeRows, find_novelty
from reprior.diagnosis.proportions import compare_proportions
from reprior.diagnosis.regions import compare_shares, scan
from reprior.estimators.scores import Scores
from reprior.numerics.weighted import Z_95

# The scores and the inputs each get half of a 5% chance of a false alarm.
LEVEL = 0.025
# How the inputs' half is shared out.
FOR_BALLS = 0.8
FOR_MEANS = 0.16
FOR_DISTANCES = 0.04
# A standardised difference under this is too small to matter.
LEAST_EFFECT = 0.15
# Independent rows on each side, to report a change, and to report that there is none.
FEWEST_ROWS = 20
ENOUGH_ROWS = 50
# An estimate that may be this far off cannot show that nothing changed.
VAGUE = 0.25
UNTESTED = Difference(p_value=1, effect_size=0)
UNKNOWN = StrangeRows(Novelty(share=0, interval=(0, 1)), None, are_many=False)


@dataclass(frozen=True)
class _Remainder:
    """What new proportions leave unexplained."""

    in_scores: Difference
    in_inputs: Difference | None
    # Those of the two that the verdict may rest on.
    trusted: list[Difference] = field(default_factory=list)
    moved: list[MovedColumn] = field(default_factory=list)
    unknown_share: float = 0


def diagnose(scores: Scores, estimate: Estimate, inputs: Inputs | None, segments: int) -> Diagnosis:
    """For one of so many `segments`, which share the chance of a false alarm with the whole target.

    The search for a new class costs too much to run for each.
    """
    level = LEVEL / (segments + 1)
    return _judge(scores, estimate, _remainder(_compared(scores, estimate), inputs, level), UNKNOWN, level)


def diagnose_with_novelty(scores: Scores, estimate: Estimate, inputs: Inputs | None) -> tuple[Diagnosis, StrangeRows]:
    comparison = _compared(scores, estimate)
    left = _remainder(comparison, inputs, LEVEL)
    strange_rows = UNKNOWN if comparison is None else find_novelty(scores, comparison, inputs)
    return _judge(scores, estimate, left, strange_rows, LEVEL), strange_rows


def _compared(scores: Scores, estimate: Estimate) -> Comparison | None:
    is_enough = min(scores.target.shape[1], np.count_nonzero(scores.weights)) >= FEWEST_ROWS
    return Comparison.of(scores, estimate) if is_enough else None


def _judge(scores: Scores, estimate: Estimate, left: _Remainder, strange_rows: StrangeRows, level: float) -> Diagnosis:
    change = compare_proportions(scores, estimate)
    is_few = change.draws < (FEWEST_ROWS if change.matters else ENOUGH_ROWS)
    is_vague = np.bincount(scores.labels).min() == 1 or Z_95 * estimate.standard_error.max() > VAGUE
    verdict: Verdict = "label_shift" if change.matters else "no_shift"
    if any(_alarms(part, level) for part in left.trusted) or strange_rows.are_many:
        verdict = "other_shift"
    elif is_few or (is_vague and not change.matters):
        verdict = "inconclusive"

    # Either kind of difference refutes that the target is like the source.
    p_values = [change.p_value, *(part.p_value for part in left.trusted)]
    beyond = max((part.effect_size for part in left.trusted if part.p_value < LEVEL), default=0)
    moved = [column.name for column in left.moved if abs(column.shift) >= LEAST_EFFECT]
    return Diagnosis(
        verdict=verdict,
        advice=advise(verdict, not is_few, moved, strange_rows.novelty),
        any_shift=Difference(
            p_value=min(len(p_values) * min(p_values), 1), effect_size=np.hypot(change.effect_size, beyond)
        ),
        remaining_in_scores=left.in_scores,
        remaining_in_inputs=left.in_inputs,
        moved_columns=left.moved,
        unknown_share=left.unknown_share,
        source=conditioning(scores, scores.source_prior, estimate.prior),
    )


def _remainder(comparison: Comparison | None, inputs: Inputs | None, level: float) -> _Remainder:
    if comparison is None:
        return _Remainder(UNTESTED, UNTESTED if inputs else None)
    logits = np.r_[comparison.scores.source, comparison.scores.target[0]]
    by_scores = principal_axes(logits - logits.mean(axis=1, keepdims=True), whiten=False)
    balls = scan(comparison, by_scores)
    in_scores = _strongest((balls, 1))
    in_inputs = None
    moved: list[MovedColumn] = []
    trusted, regions = ([], []) if comparison.repeats_source else ([in_scores], [(balls, 1.0)])

    if inputs is not None:
        target = inputs.target[comparison.target_rows]
        profile = inputs.profile
        means = compare_means(comparison, profile, target)
        distant = compare_shares(comparison, profile.beyond, profile.beyond_correlations, profile.lie_beyond(target))
        own = [(distant, FOR_DISTANCES)]
        if inputs.source is not None:
            points = principal_axes(np.r_[inputs.source[comparison.source_rows], target], whiten=True)
            own.append((scan(comparison, points if comparison.repeats_source else np.c_[points, by_scores]), FOR_BALLS))
        in_inputs = _strongest((means, FOR_MEANS + FOR_BALLS * (inputs.source is None)), *own)
        trusted = [*trusted, in_inputs]
        regions = regions + own
        moved = column_findings(comparison, inputs, means, level)

    unknown = max((tests.surplus for tests, share in regions if _alarms(_strongest((tests, share)), level)), default=0)
    return _Remainder(in_scores, in_inputs, trusted, moved, unknown)


def _strongest(*families: tuple[Tests, float]) -> Difference:
    """The surest alarm, or else the surest difference. Each family comes with its share of the level."""
    p_values = np.concatenate([tests.p_values * len(tests.p_values) / share for tests, share in families])
    effects = np.concatenate([np.abs(tests.effects) for tests, _ in families])
    best = np.lexsort((-effects, p_values, (p_values >= LEVEL) | (effects < LEAST_EFFECT)))[0]
    return Difference(p_value=min(p_values[best], 1), effect_size=effects[best])


def _alarms(difference: Difference, level: float) -> bool:
    return difference.p_value < level and difference.effect_size >= LEAST_EFFECT
