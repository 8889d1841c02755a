"""Test each feature's mean against the one that the estimated proportions predict."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from reprior.core.findings import MovedColumn
from reprior.diagnosis.comparison import Comparison, Tests
from reprior.diagnosis.inputs import Inputs
from reprior.diagnosis.profile import Profile
from reprior.numerics.simplex import solve_on_simplex

# As many as a person will read.
MOST_MOVED = 10
# Of a typical feature's, so that a stray value in a rare category or a blank pixel is not a huge shift.
LEAST_DEVIATION = 0.25
# In standard deviations: a column that moved so far is taken to be broken.
BROKEN = 1.5


def compare_means(comparison: Comparison, profile: Profile, target: np.ndarray) -> Tests:
    """The effects are signed, and in the source's standard deviations."""
    x = target[:, profile.features].astype(float)
    labels = comparison.target_labels
    prior = comparison.prior
    means = profile.means.astype(float)
    variances = profile.variances.astype(float)
    expected = prior @ means
    gaps = x.mean(axis=0) - expected

    # A pooled class's mean is known no better than from one row.
    sizes = np.where(profile.pooled, 1, comparison.class_sizes)
    centres = (sizes[:, None] * means + comparison.target_totals(x)) / (sizes + comparison.target_counts)[:, None]
    squares = (x - np.where(profile.pooled[:, None], means, centres)[labels]) ** 2
    source_effect, target_effect = comparison.design_effects(x, profile.feature_correlations)
    # A small class may not have shown its spread in one of the samples, so the wider one counts.
    in_target = np.maximum(prior @ variances, squares.mean(axis=0)) / len(x)
    in_source = np.maximum((prior**2 / sizes) @ variances, (prior / sizes)[labels] @ squares / len(x))
    noise = target_effect * in_target + source_effect * in_source + comparison.prior_noise(means)

    source_prior = comparison.scores.source_prior
    spreads = source_prior @ (variances + (means - source_prior @ means) ** 2)
    deviations = np.sqrt(spreads.clip(LEAST_DEVIATION**2 * (spreads.mean() if spreads.mean() > 1e-9 else 1)))
    return Tests(2 * ndtr(-np.abs(gaps) / np.sqrt(noise + (1e-4 * deviations) ** 2)), gaps / deviations)


def moved_columns(tests: Tests, names: list[str], level: float) -> list[MovedColumn]:
    """The columns that moved beyond chance, the furthest first. A category column is told by its furthest category."""
    moved: dict[str, MovedColumn] = {}
    for j in np.argsort(-np.abs(tests.effects), kind="stable"):
        if tests.corrected[j] < level and names[j] not in moved and len(moved) < MOST_MOVED:
            moved[names[j]] = MovedColumn(name=names[j], shift=tests.effects[j], p_value=tests.corrected[j])
    return list(moved.values())


def column_findings(comparison: Comparison, inputs: Inputs, means: Tests, level: float) -> list[MovedColumn]:
    if inputs.names is None:
        return []
    profile = inputs.profile
    target = inputs.target[comparison.target_rows]
    broken = np.abs(means.effects) > BROKEN
    if 0 < broken.sum() <= len(broken) / 2:
        means = compare_means(_without_broken(comparison, profile, target, broken), profile, target)
    return moved_columns(means, [inputs.names[j] for j in profile.features], level)


def _without_broken(comparison: Comparison, profile: Profile, target: np.ndarray, broken: np.ndarray) -> Comparison:
    """A broken column misleads the model, and so the estimate, and then sound columns seem to have moved too.

    This finds the proportions again, from the means of the other columns alone.
    """
    scales = np.sqrt(profile.moments(comparison.scores).scales)[~broken]
    means = profile.means[:, ~broken] / scales
    found = target[:, profile.features[~broken]].mean(axis=0) / scales
    return replace(comparison, prior=solve_on_simplex(means @ means.T + 1e-9 * np.eye(len(means)), means @ found))
