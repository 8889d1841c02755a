"""The difference between two targets' proportions, with an interval that allows for the errors which they share."""

from collections.abc import Mapping

import numpy as np

from reprior.core.audits import AuditEstimate
from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.ordered import LabelKind
from reprior.core.results import ErrorParts, Intervals, PerClass, Result
from reprior.core.series import Change, Comparison, Figures, Period
from reprior.numerics.weighted import Z_95, draw_variance, interval_variance
from reprior.series.narrowing import narrowed

# Two models that learned from one source and from different pseudo-labels share about this much of its variance.
SHARED_BY_SIBLINGS = 0.75
DRIFT = Notice(
    code="other_shift",
    message="A target differs from the source by more than its proportions, so part of a change may be drift. "
    "An audit of it settles that.",
)


def figures_of(result: Result, audit: AuditEstimate | None = None) -> Figures:
    if result.target_prior_interval is None or result.target_counts is None:
        raise InvalidInputError(
            "not_estimated", "Only a job that estimated a target's proportions can be compared, or be in a series."
        )
    weighting = result.target_weighting
    effective_rows = weighting.effective_rows if weighting else result.target_rows
    errors = result.errors or _errors_from_intervals(result.target_prior, result.target_prior_interval, effective_rows)
    own = Figures(
        classes=result.classes,
        rows=result.target_rows,
        weighting=weighting,
        audited=bool(result.correction and result.correction.basis == "audit"),
        target_prior=result.target_prior,
        target_prior_interval=result.target_prior_interval,
        verdict=result.diagnosis.verdict if result.diagnosis else None,
        errors=errors,
        label_kind=result.label_kind,
        grades=result.label_scale.grades if result.label_scale else [],
        grade_values=result.label_scale.grade_values if result.label_scale else [],
        target_distribution=result.target_distribution,
    )
    return with_audit(own, audit) if audit else own


def with_audit(job: Figures, audit: AuditEstimate) -> Figures:
    """Labels never widen the job's intervals, unless they contradict them."""
    shares, intervals, distribution, classes_of_job = narrowed(job, audit)
    keeps_errors = set(classes_of_job) == set(job.classes)
    changes = {
        "audited": True,
        "rests_on_job": bool(classes_of_job) and not job.audited,
        "target_prior": shares,
        "target_prior_interval": intervals,
        "target_distribution": distribution,
        "errors": job.errors if keeps_errors else _errors_from_intervals(shares, intervals, job.effective_rows),
    }
    return job.model_copy(update=changes)


def require_same_classes(
    ours: list[str], theirs: list[str], what: str, kinds: tuple[LabelKind, LabelKind] = ("class", "class")
) -> None:
    """Two numbers may be cut into different bins, since their means can still be compared."""
    differing = sorted(set(ours) ^ set(theirs))
    if differing and kinds != ("number", "number"):
        raise InvalidInputError(
            "different_classes",
            f"The job has the classes {quoted(ours)}, and {what} {quoted(theirs)}. They differ in {quoted(differing)}.",
        )


def compare_figures(later: Figures, earlier: Figures) -> Comparison:
    require_same_classes(later.classes, earlier.classes, "the other", (later.label_kind, earlier.label_kind))
    if not _are_weighted_alike(later, earlier):
        raise InvalidInputError(
            "different_weights", "Only one of the two has a weight_column, so their shares are of different things."
        )
    unsettled = [figures for figures in (later, earlier) if figures.rests_on_job or not figures.audited]
    has_drifted = any(figures.verdict == "other_shift" for figures in unsettled)
    return Comparison(
        change=_share_changes(later, earlier) or {},
        mean_change=_mean_change(later, earlier),
        warnings=[DRIFT] if has_drifted else [],
    )


def periods_of(figures: Mapping[str, Figures], jobs: Mapping[str, str]) -> list[Period]:
    periods = []
    earlier = None
    for name in sorted(figures):
        later = figures[name]
        change = _share_changes(later, earlier) if earlier else None
        mean_change = _mean_change(later, earlier) if earlier else None
        periods.append(Period(**dict(later), period=name, job=jobs.get(name), change=change, mean_change=mean_change))
        earlier = later
    return periods


def label_kind_of(figures: Mapping[str, Figures]) -> LabelKind:
    """A series has the kind of label that its last period has."""
    return figures[max(figures)].label_kind if figures else "class"


def _are_weighted_alike(one: Figures, other: Figures) -> bool:
    return (one.weighting is None) == (other.weighting is None)


def _errors_from_intervals(shares: PerClass, intervals: Intervals, rows: float) -> ErrorParts:
    """Where only the intervals are known, all of the error is taken to be the target's own."""
    prior = np.array([*shares.values()])
    bounds = np.array([intervals[name] for name in shares])
    errors = np.sqrt(interval_variance(prior, bounds) + draw_variance(prior, rows))
    return ErrorParts(of_target=dict(zip(shares, errors, strict=True)), of_source=dict.fromkeys(shares, 0))


def _share_changes(later: Figures, earlier: Figures) -> dict[str, Change] | None:
    """None where the classes differ, as a number's bins may, or where only one is weighted."""
    if set(later.classes) != set(earlier.classes) or not _are_weighted_alike(later, earlier):
        return None

    def stacked(*by_class: PerClass) -> np.ndarray:
        return np.array([[values[name] for name in later.classes] for values in by_class])

    priors = stacked(later.target_prior, earlier.target_prior)
    target_errors = stacked(later.errors.of_target, earlier.errors.of_target)
    source_errors = stacked(later.errors.of_source, earlier.errors.of_source)
    shared = _shared_part(later.errors, earlier.errors)
    variances = (
        (target_errors**2).sum(axis=0)
        + (1 - shared) * (source_errors**2).sum(axis=0)
        + shared * _uncancelled_variance(priors, source_errors)
    )
    differences = priors[0] - priors[1]
    margins = Z_95 * np.sqrt(variances)
    lows = (differences - margins).clip(-1, 1)
    highs = (differences + margins).clip(-1, 1)
    return {name: Change.of(differences[k], lows[k], highs[k]) for k, name in enumerate(later.classes)}


def _shared_part(one: ErrorParts, other: ErrorParts) -> float:
    """The share of the source's error variance that two jobs have in common."""
    if one.source is None or one.source != other.source:
        return 0
    return 1 if one.model == other.model else SHARED_BY_SIBLINGS


def _uncancelled_variance(priors: np.ndarray, source_errors: np.ndarray) -> np.ndarray:
    """(K,): what is left of a shared error in the difference between two targets.

    The source's error grows in step with each class's share, so only the part for the change of the shares is left.
    That is the class's own relative change, or the other classes', whichever is larger.
    """
    squared_changes = (priors[0] - priors[1]) ** 2
    squared_shares = priors.max(axis=0) ** 2 + 1e-12
    own = squared_changes / squared_shares
    others = (squared_changes.sum() - squared_changes) / (squared_shares.sum() - squared_shares)
    return np.maximum(own, others) * source_errors.max(axis=0) ** 2


def _mean_change(later: Figures, earlier: Figures) -> Change | None:
    """No error is taken to be shared, so the interval errs on the wide side. Grades compare only on one scale."""
    if later.grades != earlier.grades or later.grade_values != earlier.grade_values:
        return None
    if not _are_weighted_alike(later, earlier):
        return None
    means = []
    margins = []
    for figures in (later, earlier):
        distribution = figures.target_distribution
        if distribution is None or distribution.mean_interval is None:
            return None
        sampling_margin = Z_95 * distribution.standard_deviation / np.sqrt(figures.effective_rows)
        means.append(distribution.mean)
        margins.append(np.hypot(np.array(distribution.mean_interval) - distribution.mean, sampling_margin))
    difference = means[0] - means[1]
    # The difference is lowest where the later mean is at its lower end and the earlier one at its upper end.
    below, above = np.hypot(margins[0], margins[1][::-1])
    return Change.of(difference, difference - below, difference + above)
