"""The difference between two targets' proportions, with an interval that allows for the errors which they share."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from reprior.core.audits import AuditEstimate
from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.ordered import LabelKind
from reprior.core.results import ErrorParts, Result
from reprior.core.series import Change, Comparison, Figures, Period
from reprior.numerics.weighted import Z_95, draw_variance, interval_variance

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
    rows = round(sum(result.target_counts.values()))
    errors = None if audit else result.errors
    if errors is None:
        prior = np.array([*shares.values()])
        variances = interval_variance(prior, np.array([intervals[name] for name in shares])) + draw_variance(
            prior, rows
        )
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
        label_kind=result.label_kind,
        grades=result.label_scale.grades if result.label_scale else [],
        grade_values=result.label_scale.grade_values if result.label_scale else [],
        target_distribution=audit.target_distribution if audit else result.target_distribution,
    )


def require_same_classes(
    ours: list[str], theirs: list[str], what: str, kinds: tuple[LabelKind, LabelKind] = ("class", "class")
) -> None:
    """Numbers may be cut into other bins, since their means compare all the same."""
    if kinds != ("number", "number") and (differing := sorted(set(ours) ^ set(theirs))):
        raise InvalidInputError(
            "different_classes",
            f"The job has the classes {quoted(ours)}, and {what} {quoted(theirs)}. They differ in {quoted(differing)}.",
        )


def compare_figures(later: Figures, earlier: Figures) -> Comparison:
    require_same_classes(later.classes, earlier.classes, "the other", (later.label_kind, earlier.label_kind))
    change = _share_changes(later, earlier) if set(later.classes) == set(earlier.classes) else {}
    has_drifted = any(each.verdict == "other_shift" and not each.audited for each in (later, earlier))
    return Comparison(change=change, mean_change=_mean_change(later, earlier), warnings=[DRIFT] * has_drifted)


def _share_changes(later: Figures, earlier: Figures) -> dict[str, Change]:
    def both(part: str, of_errors: bool = False) -> np.ndarray:
        return np.array(
            [[getattr(f.errors if of_errors else f, part)[name] for name in later.classes] for f in (later, earlier)]
        )

    priors = both("target_prior")
    own = both("of_target", True)
    source = both("of_source", True)
    moves = priors[0] - priors[1]
    shared = _shared(later.errors, earlier.errors)
    variances = (own**2).sum(axis=0) + (1 - shared) * (source**2).sum(axis=0) + shared * _left_of_source(priors, source)
    lows, highs = (moves + np.outer([-Z_95, Z_95], np.sqrt(variances))).clip(-1, 1)
    return {name: _change(*figures) for name, *figures in zip(later.classes, moves, lows, highs, strict=True)}


def _mean_change(later: Figures, earlier: Figures) -> Change | None:
    """No error is taken to be shared, so the interval errs on the wide side. Grades compare only on one scale."""
    if later.grades != earlier.grades or later.grade_values != earlier.grade_values:
        return None
    means = []
    reaches = []
    for figures in (later, earlier):
        if not ((own := figures.target_distribution) and own.mean_interval):
            return None
        drawn = Z_95 * own.standard_deviation / np.sqrt(figures.rows)
        means.append(own.mean)
        reaches.append(np.hypot(np.array(own.mean_interval) - own.mean, drawn))
    below, above = np.hypot(reaches[0], reaches[1][::-1])
    return _change(move := means[0] - means[1], move - below, move + above)


def _change(move: float, low: float, high: float) -> Change:
    return Change(
        difference=move, interval=(low, high), direction="up" if low > 0 else "down" if high < 0 else "unclear"
    )


def periods_of(figures: Mapping[str, Figures], jobs: Mapping[str, str]) -> list[Period]:
    periods = []
    for before, name in pairwise([None, *sorted(figures)]):
        own = figures[str(name)]
        earlier = None if before is None else figures[before]
        change = _share_changes(own, earlier) if earlier and set(earlier.classes) == set(own.classes) else None
        mean_change = _mean_change(own, earlier) if earlier else None
        periods.append(
            Period(**dict(own), period=str(name), job=jobs.get(str(name)), change=change, mean_change=mean_change)
        )
    return periods


def label_kind_of(figures: Mapping[str, Figures]) -> LabelKind:
    """A series' is its last period's."""
    return figures[max(figures)].label_kind if figures else "class"


def _shared(one: ErrorParts, other: ErrorParts) -> float:
    if one.source is None or one.source != other.source:
        return 0
    return 1 if one.model == other.model else SHARED_BY_SIBLINGS


def _left_of_source(priors: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """(K,): a variance. The source's error grows in step with each class's share, so in a difference only the part
    for the shares' change is left. A class's own change and the others' both count, and the larger is taken."""
    moves = (priors[0] - priors[1]) ** 2
    sizes = priors.max(axis=0) ** 2 + 1e-12
    relative = np.maximum(moves / sizes, (moves.sum() - moves) / (sizes.sum() - sizes))
    return relative * errors.max(axis=0) ** 2
