"""The difference between two targets' proportions, with an interval that allows for the errors which they share."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from reprior.core.audits import AuditEstimate
from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.results import ErrorParts, Result
from reprior.core.series import Change, Comparison, Figures, Period
from reprior.estimators.uncertainty import Z_95, draw_variance, reach_variance

# Two models that learned from one source and from different pseudo-labels share about this much of its variance.
SHARED_BY_SIBLINGS = 0.75
DRIFT = Notice(
    code="other_shift",
    message="A target differs from the source by more than its proportions, so part of a change may be drift. "
    "An audit of it settles that.",
)


def figures_of(result: Result, audit: AuditEstimate | None = None) -> Figures:
    """An audit's labels hold under any shift, so they replace the job's own estimate."""
    if result.target_prior_interval is None or result.target_counts is None:
        raise InvalidInputError(
            "not_estimated", "Only a job that estimated a target's proportions can be compared, or be in a series."
        )
    shares, intervals = (
        (audit.target_prior, audit.target_prior_interval)
        if audit
        else (result.target_prior, result.target_prior_interval)
    )
    rows, errors = round(sum(result.target_counts.values())), None if audit else result.errors
    if errors is None:
        prior = np.array([*shares.values()])
        variances = reach_variance(prior, np.array([intervals[name] for name in shares])) + draw_variance(prior, rows)
        errors = ErrorParts(
            of_target=dict(zip(shares, np.sqrt(variances), strict=True)), of_source=dict.fromkeys(shares, 0)
        )
    return Figures(
        classes=result.classes,
        rows=rows,
        audited=audit is not None or bool(result.correction and result.correction.basis == "audit"),
        target_prior=shares,
        target_prior_interval=intervals,
        verdict=result.diagnosis and result.diagnosis.verdict,
        errors=errors,
    )


def require_same_classes(ours: list[str], theirs: list[str], what: str) -> None:
    if differing := sorted(set(ours) ^ set(theirs)):
        raise InvalidInputError(
            "different_classes",
            f"The job has the classes {quoted(ours)}, and {what} {quoted(theirs)}. They differ in {quoted(differing)}.",
        )


def compare_figures(later: Figures, earlier: Figures) -> Comparison:
    require_same_classes(later.classes, earlier.classes, "the other")

    def both(part: str, of_errors: bool = False) -> np.ndarray:
        return np.array(
            [[getattr(f.errors if of_errors else f, part)[name] for name in later.classes] for f in (later, earlier)]
        )

    priors, own, source = both("target_prior"), both("of_target", True), both("of_source", True)
    moves, shared = priors[0] - priors[1], _shared(later.errors, earlier.errors)
    variances = (own**2).sum(axis=0) + (1 - shared) * (source**2).sum(axis=0) + shared * _left_of_source(priors, source)
    lows, highs = (moves + np.outer([-Z_95, Z_95], np.sqrt(variances))).clip(-1, 1)
    change = {
        name: Change(
            difference=move, interval=(low, high), direction="up" if low > 0 else "down" if high < 0 else "unclear"
        )
        for name, move, low, high in zip(later.classes, moves, lows, highs, strict=True)
    }
    has_drifted = any(each.verdict == "other_shift" and not each.audited for each in (later, earlier))
    return Comparison(change=change, warnings=[DRIFT] * has_drifted)


def periods_of(figures: Mapping[str, Figures], jobs: Mapping[str, str]) -> list[Period]:
    periods = []
    for before, name in pairwise([None, *sorted(figures)]):
        own, earlier = figures[str(name)], None if before is None else figures[before]
        change = compare_figures(own, earlier).change if earlier and set(earlier.classes) == set(own.classes) else None
        periods.append(Period(**dict(own), period=str(name), job=jobs.get(str(name)), change=change))
    return periods


def _shared(one: ErrorParts, other: ErrorParts) -> float:
    if one.source is None or one.source != other.source:
        return 0
    return 1 if one.model == other.model else SHARED_BY_SIBLINGS


def _left_of_source(priors: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """(K,): a variance. The source's error grows in step with each class's share, so in a difference only the part
    for the shares' change is left. A class's own change and the others' both count, and the larger is taken."""
    moves, sizes = (priors[0] - priors[1]) ** 2, priors.max(axis=0) ** 2 + 1e-12
    relative = np.maximum(moves / sizes, (moves.sum() - moves) / (sizes.sum() - sizes))
    return relative * errors.max(axis=0) ** 2
