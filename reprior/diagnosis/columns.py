"""Test each feature's mean against the one that the estimated proportions predict."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from reprior.core.findings import MovedColumn
from reprior.diagnosis.comparison import Comparison, Tests
from reprior.diagnosis.inputs import Inputs
from reprior.diagnosis.profile import Profile
from reprior.inference.residuals import ClassMoments
from reprior.numerics.quadratic import solve_on_simplex

# No more moved columns are listed than a person will read.
MOST_MOVED = 10
# A feature's standard deviation counts as at least this share of a typical feature's. Otherwise a stray value in a
# rare category or a blank pixel would be a huge shift.
LEAST_DEVIATION = 0.25
# A column that moved by this many standard deviations is taken to be broken.
BROKEN = 1.5


def compare_means(comparison: Comparison, profile: Profile, target: np.ndarray) -> Tests:
    """A z-test for each feature. The effects are signed, and in the source's standard deviations."""
    x = target.take(profile.features, axis=1).astype(float)
    source = profile.moments(comparison.scores)
    gaps = x.mean(axis=0) - comparison.prior @ source.means
    deviations = _standard_deviations(source)
    standard_errors = np.sqrt(_gap_variances(comparison, source, profile, x) + (1e-4 * deviations) ** 2)
    return Tests(p_values=2 * ndtr(-np.abs(gaps) / standard_errors), effects=gaps / deviations)


def moved_columns(comparison: Comparison, inputs: Inputs, tests: Tests, level: float) -> list[MovedColumn]:
    """The columns that moved beyond chance, the furthest first. `tests` are those of `compare_means`.

    A column of categories has several features, and is reported by the one that moved furthest.
    """
    if inputs.names is None:
        return []
    profile = inputs.profile
    target = inputs.target[comparison.target_rows]
    is_broken = np.abs(tests.effects) > BROKEN
    if 0 < is_broken.sum() <= len(is_broken) / 2:
        prior = _prior_without_broken(comparison, profile, target, is_broken)
        tests = compare_means(replace(comparison, prior=prior), profile, target)

    moved: dict[str, MovedColumn] = {}
    for j in np.argsort(-np.abs(tests.effects), kind="stable"):
        name = inputs.names[profile.features[j]]
        if tests.corrected[j] < level and name not in moved and len(moved) < MOST_MOVED:
            moved[name] = MovedColumn(name=name, shift=tests.effects[j], p_value=tests.corrected[j])
    return list(moved.values())


def _gap_variances(comparison: Comparison, source: ClassMoments, profile: Profile, x: np.ndarray) -> np.ndarray:
    """(c,): what the two samples, and the error of the estimate, add to the gap in each feature's mean."""
    labels = comparison.target_labels
    prior = comparison.prior
    # A pooled class's mean is known no better than from one row.
    sizes = np.where(profile.pooled, 1, comparison.class_sizes)
    joint_totals = sizes[:, None] * source.means + comparison.target_totals(x)
    joint_means = joint_totals / (sizes + comparison.target_counts)[:, None]
    centres = np.where(profile.pooled[:, None], source.means, joint_means)
    squares = (x - centres[labels]) ** 2

    # A small class may not have shown its spread in one of the samples, so the wider one counts.
    in_target = np.maximum(prior @ source.variances, squares.mean(axis=0)) / len(x)
    in_source = np.maximum((prior**2 / sizes) @ source.variances, (prior / sizes)[labels] @ squares / len(x))
    source_effect, target_effect = comparison.design_effects(x, profile.feature_correlations)
    return target_effect * in_target + source_effect * in_source + comparison.prior_noise(source.means)


def _standard_deviations(source: ClassMoments) -> np.ndarray:
    """(c,): over the whole source, within and between its classes."""
    variances = source.prior @ (source.variances + (source.means - source.prior @ source.means) ** 2)
    typical = variances.mean() if variances.mean() > 1e-9 else 1
    return np.sqrt(variances.clip(LEAST_DEVIATION**2 * typical))


def _prior_without_broken(
    comparison: Comparison, profile: Profile, target: np.ndarray, is_broken: np.ndarray
) -> np.ndarray:
    """Estimate the proportions again, from the means of the sound columns alone.

    A broken column misleads the model, and so the estimate, and then sound columns seem to have moved too.
    """
    scales = np.sqrt(profile.moments(comparison.scores).scales)[~is_broken]
    means = profile.means[:, ~is_broken] / scales
    target_mean = target[:, profile.features[~is_broken]].mean(axis=0) / scales
    return solve_on_simplex(means @ means.T + 1e-9 * np.eye(len(means)), means @ target_mean)
