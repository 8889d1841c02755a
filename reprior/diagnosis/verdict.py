"""Test the target against the source, and against the source reweighted to the estimate."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from reprior.core.findings import Diagnosis, Difference, MovedColumn, Novelty, Verdict
from reprior.diagnosis.advice import advise
from reprior.diagnosis.columns import compare_means, moved_columns
from reprior.diagnosis.comparison import Comparison, Estimate, Tests
from reprior.diagnosis.conditioning import conditioning
from reprior.diagnosis.geometry import centred_logits, principal_axes
from reprior.diagnosis.inputs import Inputs
from reprior.diagnosis.novelty import NoveltyFindings, find_novelty
from reprior.diagnosis.proportions import Change, compare_proportions
from reprior.diagnosis.regions import compare_shares, scan
from reprior.estimators.scores import Scores
from reprior.numerics.weighted import Z_95

# The scores and the inputs each get half of a 5% chance of a false alarm.
LEVEL = 0.025
# The inputs' half is shared out among three families of tests.
FOR_BALLS = 0.8
FOR_MEANS = 0.16
FOR_DISTANCES = 0.04
# A standardised difference under this is too small to matter.
LEAST_EFFECT = 0.15
# Each side needs this many independent rows to report a change, and this many to report that there is none.
FEWEST_ROWS = 20
ENOUGH_ROWS = 50
# An estimate that may be this far off cannot show that nothing changed.
VAGUE = 0.25
UNTESTED = Difference(p_value=1, effect_size=0)
NOT_SEARCHED = NoveltyFindings(Novelty(share=0, interval=(0, 1)), None, has_surplus=False)


class _Family(NamedTuple):
    tests: Tests
    # The share of the level that these tests have between them.
    budget: float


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
    """Diagnose one of so many `segments`, which share the chance of a false alarm with the whole target.

    The search for a new class costs too much to run for each.
    """
    level = LEVEL / (segments + 1)
    remainder = _test_remainder(_comparison(scores, estimate), inputs, level)
    return _judge(scores, estimate, remainder, NOT_SEARCHED, level)


def diagnose_with_novelty(
    scores: Scores, estimate: Estimate, inputs: Inputs | None
) -> tuple[Diagnosis, NoveltyFindings]:
    comparison = _comparison(scores, estimate)
    with ThreadPoolExecutor(1) as other_core:
        remainder = other_core.submit(_test_remainder, comparison, inputs, LEVEL)
        findings = NOT_SEARCHED if comparison is None else find_novelty(scores, comparison, inputs)
    return _judge(scores, estimate, remainder.result(), findings, LEVEL), findings


def _comparison(scores: Scores, estimate: Estimate) -> Comparison | None:
    """None if either side has too few rows to test."""
    rows = min(scores.effective_target_rows, float(np.count_nonzero(scores.weights)))
    return Comparison.of(scores, estimate) if rows >= FEWEST_ROWS else None


def _judge(
    scores: Scores, estimate: Estimate, remainder: _Remainder, findings: NoveltyFindings, level: float
) -> Diagnosis:
    change = compare_proportions(scores, estimate)
    has_few_rows = change.draws < (FEWEST_ROWS if change.matters else ENOUGH_ROWS)
    is_vague = np.bincount(scores.labels).min() == 1 or Z_95 * estimate.standard_error.max() > VAGUE
    verdict: Verdict = "label_shift" if change.matters else "no_shift"
    if any(_is_alarm(difference, level) for difference in remainder.trusted) or findings.has_surplus:
        verdict = "other_shift"
    elif has_few_rows or (is_vague and not change.matters):
        verdict = "inconclusive"

    moved = [column.name for column in remainder.moved if abs(column.shift) >= LEAST_EFFECT]
    return Diagnosis(
        verdict=verdict,
        advice=advise(verdict, has_few_rows, moved, findings.novelty),
        any_shift=_any_shift(change, remainder.trusted),
        remaining_in_scores=remainder.in_scores,
        remaining_in_inputs=remainder.in_inputs,
        moved_columns=remainder.moved,
        unknown_share=remainder.unknown_share,
        source=conditioning(scores, scores.source_prior, estimate.prior),
    )


def _any_shift(change: Change, remaining: list[Difference]) -> Difference:
    """A change of the proportions refutes that the target is like the source, and so does what remains after it."""
    p_values = [change.p_value, *(difference.p_value for difference in remaining)]
    clear_effects = [difference.effect_size for difference in remaining if difference.p_value < LEVEL]
    return Difference(
        p_value=min(len(p_values) * min(p_values), 1),
        effect_size=np.hypot(change.effect_size, max(clear_effects, default=0)),
    )


def _test_remainder(comparison: Comparison | None, inputs: Inputs | None, level: float) -> _Remainder:
    if comparison is None:
        return _Remainder(UNTESTED, UNTESTED if inputs else None)
    logits = np.r_[comparison.scores.source, comparison.scores.target[0]]
    score_points = principal_axes(centred_logits(logits), whiten=False)
    score_balls = _Family(scan(comparison, score_points), budget=1)
    in_scores = _strongest(score_balls)
    # Rows that the model was trained on have surer scores, which would set off this test for no good reason.
    trusted = [] if comparison.repeats_source else [in_scores]
    regions = [] if comparison.repeats_source else [score_balls]
    if inputs is None:
        return _Remainder(in_scores, None, trusted, unknown_share=_largest_surplus(regions, level))

    target = inputs.target[comparison.target_rows]
    means = compare_means(comparison, inputs.profile, target)
    # Without the source's rows there are no balls, and their share of the level goes to the means.
    means_budget = FOR_MEANS + FOR_BALLS if inputs.source is None else FOR_MEANS
    input_regions = _test_input_regions(comparison, inputs, target, score_points)
    in_inputs = _strongest(_Family(means, means_budget), *input_regions)
    return _Remainder(
        in_scores,
        in_inputs,
        trusted=[*trusted, in_inputs],
        moved=moved_columns(comparison, inputs, means, level),
        unknown_share=_largest_surplus(regions + input_regions, level),
    )


def _test_input_regions(
    comparison: Comparison, inputs: Inputs, target: np.ndarray, score_points: np.ndarray
) -> list[_Family]:
    """Test the regions far from every class, and, where the source's rows are at hand, balls among the rows."""
    profile = inputs.profile
    distant = compare_shares(comparison, profile.beyond, profile.beyond_correlations, profile.lie_beyond(target))
    families = [_Family(distant, FOR_DISTANCES)]
    if inputs.source is not None:
        points = principal_axes(np.r_[inputs.source[comparison.source_rows], target], whiten=True)
        if not comparison.repeats_source:
            points = np.c_[points, score_points]
        families.append(_Family(scan(comparison, points), FOR_BALLS))
    return families


def _largest_surplus(families: list[_Family], level: float) -> float:
    """The largest share of rows in excess, among the families that raise an alarm."""
    return max((family.tests.surplus for family in families if _is_alarm(_strongest(family), level)), default=0)


def _strongest(*families: _Family) -> Difference:
    """The surest alarm, or else the surest difference. Its p-value is corrected for the number of tests."""
    p_values = np.concatenate([tests.p_values * len(tests.p_values) / budget for tests, budget in families])
    effects = np.concatenate([np.abs(family.tests.effects) for family in families])
    is_quiet = (p_values >= LEVEL) | (effects < LEAST_EFFECT)
    # The last key comes first: alarms, then small p-values, then large effects.
    best = np.lexsort((-effects, p_values, is_quiet))[0]
    return Difference(p_value=min(p_values[best], 1), effect_size=effects[best])


def _is_alarm(difference: Difference, level: float) -> bool:
    return difference.p_value < level and difference.effect_size >= LEAST_EFFECT
