"""The difference between two targets' proportions, with an interval that allows for the errors which they share."""

import numpy as np

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.ordered import LabelKind
from reprior.core.results import ErrorParts, PerClass
from reprior.core.series import Change, Comparison, Figures, Shares
from reprior.numerics.weighted import Z_95, draw_variance, interval_variance, ratio

# Two models that learned from one source and from different pseudo-labels share about this much of its variance.
SHARED_BY_SIBLINGS = 0.75
DRIFT = Notice(
    code="other_shift",
    message="A target differs from the source by more than its proportions, so part of a change may be drift. "
    "An audit of it settles that.",
)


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
    if later.is_of_job and earlier.is_of_job:
        require_same_classes(later.classes, earlier.classes, "the other", (later.label_kind, earlier.label_kind))
    if not are_weighted_alike(later, earlier):
        raise InvalidInputError(
            "different_weights", "Only one of the two has a weight_column, so their shares are of different things."
        )
    unsettled = [figures for figures in (later, earlier) if figures.rests_on_job or not figures.audited]
    has_drifted = any(figures.verdict == "other_shift" for figures in unsettled)
    return Comparison(
        change=share_changes(later, earlier) or {},
        mean_change=mean_change(later, earlier),
        warnings=[DRIFT] if has_drifted else [],
    )


def are_weighted_alike(one: Figures, other: Figures) -> bool:
    return one.is_weighted == other.is_weighted


def errors_from_intervals(figures: Shares, rows: float) -> ErrorParts:
    """Where only the intervals are known, all of the error is taken to be the target's own."""
    shares = figures.target_prior
    prior = np.array([*shares.values()])
    bounds = np.array([figures.target_prior_interval[name] for name in shares]).reshape(-1, 2)
    errors = np.sqrt(interval_variance(prior, bounds) + draw_variance(prior, rows))
    return ErrorParts(of_target=dict(zip(shares, errors, strict=True)), of_source=dict.fromkeys(shares, 0))


def share_changes(later: Figures, earlier: Figures) -> dict[str, Change] | None:
    """None where a number's bins differ, or where only one is weighted. A class that one lacks counts as 0."""
    has_other_bins = later.label_kind == "number" and later.target_prior.keys() != earlier.target_prior.keys()
    if has_other_bins or not are_weighted_alike(later, earlier):
        return None
    classes = list(later.target_prior | earlier.target_prior)

    def stacked(*by_class: PerClass) -> np.ndarray:
        return np.array([[values.get(name, 0) for name in classes] for values in by_class])

    priors = stacked(later.target_prior, earlier.target_prior)
    target_errors = stacked(*(_target_errors(figures, classes) for figures in (later, earlier)))
    source_errors = stacked(later.errors.of_source, earlier.errors.of_source)
    shared = shared_part(later.errors, earlier.errors)
    variances = (
        (target_errors**2).sum(axis=0)
        + (1 - shared) * (source_errors**2).sum(axis=0)
        + shared * _uncancelled_variance(priors, source_errors)
    )
    differences = priors[0] - priors[1]
    margins = Z_95 * np.sqrt(variances)
    lows = (differences - margins).clip(-1, 1)
    highs = (differences + margins).clip(-1, 1)
    return {name: Change.of(differences[k], lows[k], highs[k]) for k, name in enumerate(classes)}


def _target_errors(figures: Figures, classes: list[str]) -> PerClass:
    """Also for classes that the figures lack."""
    return dict.fromkeys(classes, figures.unseen_share / Z_95) | figures.errors.of_target


def shared_part(one: ErrorParts, other: ErrorParts) -> float:
    """The share of the source's error variance that two jobs have in common.

    Each estimator turns the source's noise into an error of its own. A stored job may not name its estimator.
    """
    are_estimated_alike = one.estimator == other.estimator or None in (one.estimator, other.estimator)
    return model_kinship(one, other) if are_estimated_alike else 0


def model_kinship(one: ErrorParts, other: ErrorParts) -> float:
    """The share of their error variance that two jobs' models have in common."""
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
    others = ratio(squared_changes.sum() - squared_changes, squared_shares.sum() - squared_shares)
    return np.maximum(own, others) * source_errors.max(axis=0) ** 2


def mean_change(later: Figures, earlier: Figures) -> Change | None:
    """No error is taken to be shared, so the interval errs on the wide side. Grades compare only on one scale."""
    if later.grades != earlier.grades or later.grade_values != earlier.grade_values:
        return None
    if not are_weighted_alike(later, earlier):
        return None
    means = []
    margins = []
    for figures in (later, earlier):
        distribution = figures.target_distribution
        if distribution is None or distribution.mean_interval is None:
            return None
        sampling_margin = Z_95 * distribution.standard_deviation / np.sqrt(figures.independent_rows)
        means.append(distribution.mean)
        margins.append(np.hypot(np.array(distribution.mean_interval) - distribution.mean, sampling_margin))
    difference = means[0] - means[1]
    # The difference is lowest where the later mean is at its lower end and the earlier one at its upper end.
    below, above = np.hypot(margins[0], margins[1][::-1])
    return Change.of(difference, difference - below, difference + above)
