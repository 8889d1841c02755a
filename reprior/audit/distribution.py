"""The mean and the quantiles of a number or a grade, by an audit's labels."""

import numpy as np

from reprior.assessment.summaries import by_level, describe
from reprior.audit.analysis import Analysis
from reprior.core.ordered import LEVELS, TargetDistribution
from reprior.numerics.weighted import Z_95, weighted_quantiles


def audited_distribution(
    analysis: Analysis, is_own: np.ndarray, mean: float, interval: np.ndarray | None
) -> TargetDistribution | None:
    """Of the whole or of a segment. `is_own` marks its rows among the labelled ones."""
    assert analysis.values is not None
    sample = analysis.sample
    is_own = is_own & (sample.weights > 0)
    if not is_own.any():
        return None
    values = analysis.values[is_own]
    represented = sample.represented[is_own]
    weights = sample.weights[is_own] + represented

    # Woodruff's interval: that of a share, read off the labels' distribution function.
    levels = np.array(LEVELS)[:, None]
    errors = np.sqrt(levels * (1 - levels) * (weights @ represented) + 1e-18) / weights.sum()
    ends = levels + Z_95 * errors * [-1, 1]
    is_beyond_labels = (ends < 0) | (ends > 1)
    bounds = np.where(is_beyond_labels, _outermost(analysis), weighted_quantiles(values, weights, ends))
    return TargetDistribution(
        **dict(describe(values, weights)) | {"mean": mean},
        mean_interval=None if interval is None else tuple(interval),
        quantile_intervals=by_level(bounds),
    )


def _outermost(analysis: Analysis) -> tuple[float, float]:
    """The range of all the labels that have been seen, the job's source's among them."""
    job = analysis.population.job
    scale = job.result.label_scale if job else None
    seen = [*np.asarray(analysis.values), *(analysis.grade_values or {}).values()]
    if scale:
        seen += [scale.lowest, scale.highest]
    return min(seen), max(seen)
