"""Have the class proportions changed by more than chance, and by enough to matter?"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, chdtrc, ndtr, ndtri

from reprior.diagnosis.comparison import Estimate
from reprior.estimators.clustering import design_effect
from reprior.estimators.scores import Scores
from reprior.numerics.weighted import standardised

# The chance of reporting a change where there is none.
LEVEL = 0.01
# One class matters if it grew or shrank by this factor, however rare it is, or moved by this share of the rows.
FACTOR = 1.25
SHARE = 0.03
# Many small changes matter if Cohen's w reaches this.
OVERALL = 0.1


@dataclass(frozen=True)
class Change:
    p_value: float
    effect_size: float
    matters: bool
    # The independent draws of a class on the smaller side.
    draws: float


class _CountTests(NamedTuple):
    """A test of each class's two shares as counts, whose exact tails hold for a rare class too."""

    tails: np.ndarray  # (K,): the one-sided p-values
    variances: np.ndarray  # (K,): of the difference between the shares
    source_draws: float


def compare_proportions(scores: Scores, estimate: Estimate) -> Change:
    before = scores.source_prior
    after = estimate.prior
    size = len(scores.classes)
    source_effect = 1 if scores.groups is None else design_effect(scores.groups, scores.label_correlation)
    draws = scores.population_sample_size
    if scores.target_groups is None:
        # A target without the group column may still come in groups like the source's.
        draws /= min(source_effect, draws)
    tests = _compare_counts(scores, estimate, source_effect, draws)

    # Each class is tested with Bonferroni's correction, where two classes are one test, and all are tested by χ².
    class_p_values = 2 * tests.tails * (size if size > 2 else 1)
    joint_p_value = chdtrc(size - 1, np.square(ndtri(tests.tails)).sum() * (size - 1) / size)
    p_value = 2 * min(class_p_values.min(), joint_p_value)
    # This is Cohen's w, less what chance adds to it.
    effect_size = np.sqrt(max((((after - before) ** 2 - tests.variances) / before).sum(), 0))
    is_large = (after > FACTOR * before) | (before > FACTOR * after) | (np.abs(after - before) > SHARE)
    matters = (is_large & (class_p_values < LEVEL)).any() or (joint_p_value < LEVEL and effect_size > OVERALL)

    if scores.positions is not None:
        mean_p_value, move = _compare_means(scores, estimate, draws)
        p_value = 2 * min(p_value, mean_p_value)
        effect_size = max(effect_size, move)
        matters = matters or (mean_p_value < LEVEL and move > OVERALL)
    return Change(min(p_value, 1), effect_size, matters, min(draws, tests.source_draws))


def _compare_counts(scores: Scores, estimate: Estimate, source_effect: float, draws: float) -> _CountTests:
    before = scores.source_prior
    after = estimate.prior
    # A unit is the share of the rows that one independent count stands for.
    squared_weights = np.bincount(scores.labels, scores.weights**2)
    source_unit = source_effect * squared_weights / scores.class_weights / scores.weights.sum()
    pooled = ((before / source_unit + after * draws) / (1 / source_unit + draws)).clip(1e-12, 1 - 1e-12)
    # The factor 1 − pooled gives a Poisson count the variance of a binomial one.
    source_unit = source_unit * (1 - pooled)
    target_unit = (1 - pooled) / draws + estimate.standard_error**2 / pooled
    tails = betainc(after / target_unit + 0.5, before / source_unit + 0.5, source_unit / (source_unit + target_unit))
    return _CountTests(
        tails=np.minimum(tails, 1 - tails).clip(1e-300),
        variances=(source_unit + target_unit) * pooled,
        source_draws=1 / (before @ (source_unit / (1 - pooled))),
    )


def _compare_means(scores: Scores, estimate: Estimate, draws: float) -> tuple[float, float]:
    """A p-value, and the move in standard deviations. A tilt shows in the mean long before it does in any one class."""
    assert scores.positions is not None
    positions = standardised(scores.positions, scores.source_prior)
    move = abs(estimate.prior @ positions)
    sampling_variance = 1 / draws + 1 / scores.class_sizes.sum()
    standard_error = np.sqrt(positions @ estimate.covariance @ positions + sampling_variance)
    return float(2 * ndtr(-move / standard_error)), float(move)
