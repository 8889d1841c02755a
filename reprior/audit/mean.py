"""The mean and the quantiles of a number or a grade, from the predictions on all rows and an audit's labels."""

import numpy as np
from scipy.special import stdtrit

from reprior.assessment.distribution import by_level, describe
from reprior.audit.population import Population
from reprior.core.ordered import LEVELS, TargetDistribution
from reprior.numerics.weighted import Z_95, weighted_quantiles

# With this many labels, a line through the errors mends predictions that are too flat or too steep.
FEWEST_FOR_A_SLOPE = 20
# The model's own idea of its errors counts as this many labels, since a few can agree by luck.
MODEL_SAY = 2
# Errors are often skewed, and a sample that lacks the large ones looks surer than it is.
SKEW_ALLOWANCE = 1.1


def audited_distribution(
    population: Population, part: np.ndarray, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> TargetDistribution | None:
    """`rows` are the labelled ones of this `part` of the target, and each stands for its weight in rows."""
    scale = population.result.label_scale
    assert population.values is not None and scale is not None
    if not len(rows):
        return None
    values = population.values[rows]
    count = len(rows)
    unlabeled = len(part) - len(rows)
    errors = labels - values
    excess = weights - 1 + 1e-12
    total = population.values[part].sum() + errors.sum()
    reach = 0.0
    if unlabeled:
        excess *= unlabeled / excess.sum()
        centre = excess @ values / unlabeled
        rest = (population.values[part].sum() - values.sum()) / unlabeled
        spread = excess @ (values - centre) ** 2
        bias = excess @ errors / unlabeled
        has_slope = count >= FEWEST_FOR_A_SLOPE and spread > 1e-12 * unlabeled * population.values[part].var()
        slope = excess @ ((values - centre) * errors) / spread if has_slope else 0
        total += unlabeled * (bias + slope * (rest - centre))
        freedom = count - 1 - has_slope
        exposure = excess * (excess + 1)
        seen = exposure @ (errors - bias - slope * (values - centre)) ** 2
        expected = exposure @ population.spreads[rows] ** 2
        variance = (count * seen + MODEL_SAY * expected) / (freedom + MODEL_SAY)
        reach = SKEW_ALLOWANCE * stdtrit(max(freedom, 1), 0.975) * np.sqrt(variance) / len(part)

    mean = total / len(part)
    levels = np.array(LEVELS)[:, None]
    # Woodruff's interval: that of a share, read off the labels' distribution function.
    band = Z_95 * np.sqrt(levels * (1 - levels) * (weights @ (weights - 1)) + 1e-18) / weights.sum()
    ends = levels + band * [-1, 1]
    # Past the labels' own range, only the source's bounds a quantile.
    outermost = min(labels.min(), scale.lowest), max(labels.max(), scale.highest)
    bounds = np.where((ends < 0) | (ends > 1), outermost, weighted_quantiles(labels, weights, ends))
    return TargetDistribution(
        **dict(describe(labels, weights)) | {"mean": mean},
        mean_interval=(max(mean - reach, scale.floor if min(mean, labels.min()) >= 0 else -np.inf), mean + reach),
        quantile_intervals=by_level(bounds),
    )
