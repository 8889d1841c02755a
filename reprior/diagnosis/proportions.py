"""Have the class proportions changed by more than chance, and by enough to matter?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, chdtrc, ndtr, ndtri

from reprior.diagnosis.comparison import Estimate
from reprior.estimators.clustering import design_effect
from reprior.estimators.scores import Scores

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


def compare_proportions(scores: Scores, estimate: Estimate) -> Change:
    before = scores.source_prior
    after = estimate.prior
    size = len(scores.classes)
    effect = 1 if scores.groups is None else design_effect(scores.groups, scores.label_correlation)
    # A target without the group column may still come in groups like the source's.
    draws = scores.draws / (min(effect, scores.draws) if scores.target_groups is None else 1)
    # As counts, whose exact tails hold for a rare class too. One count stands for this share of the rows.
    source_unit = effect * np.bincount(scores.labels, scores.weights**2) / scores.class_weights / scores.weights.sum()
    pooled = ((before / source_unit + after * draws) / (1 / source_unit + draws)).clip(1e-12, 1 - 1e-12)
    source_unit = source_unit * (1 - pooled)
    target_unit = (1 - pooled) / draws + estimate.standard_error**2 / pooled
    tail = betainc(after / target_unit + 0.5, before / source_unit + 0.5, source_unit / (source_unit + target_unit))
    tail = np.minimum(tail, 1 - tail).clip(1e-300)

    each = 2 * tail * (size if size > 2 else 1)
    together = chdtrc(size - 1, np.square(ndtri(tail)).sum() * (size - 1) / size)
    noise = (source_unit + target_unit) * pooled
    overall = np.sqrt(max((((after - before) ** 2 - noise) / before).sum(), 0))
    large = (after > FACTOR * before) | (before > FACTOR * after) | (np.abs(after - before) > SHARE)
    matters = (large & (each < LEVEL)).any() or (together < LEVEL and overall > OVERALL)
    p_value = 2 * min(each.min(), together)
    if scores.positions is not None:
        of_mean, move = _compare_means(scores, estimate, 1 / draws + 1 / scores.class_sizes.sum())
        p_value = 2 * min(p_value, of_mean)
        overall = max(overall, move)
        matters = matters or (of_mean < LEVEL and move > OVERALL)
    return Change(min(p_value, 1), overall, matters, min(draws, 1 / (before @ (source_unit / (1 - pooled)))))


def _compare_means(scores: Scores, estimate: Estimate, per_row: float) -> tuple[float, float]:
    """A p-value, and the move in standard deviations. A tilt shows in the mean long before it does in any one class."""
    assert scores.positions is not None
    centred = scores.positions - scores.source_prior @ scores.positions
    scaled = centred / np.sqrt(scores.source_prior @ centred**2)
    move = abs(estimate.prior @ scaled)
    return float(2 * ndtr(-move / np.sqrt(scaled @ estimate.covariance @ scaled + per_row))), float(move)
