"""The parts of a result that only grades and numbers have."""

from typing import Any

import numpy as np
import polars as pl

from reprior.assessment.distribution import OrderedLabel, describe
from reprior.assessment.outputs import ClassifierOutputs
from reprior.core.errors import Notice
from reprior.core.ordered import LabelScale, TargetDistribution
from reprior.numerics.bins import bin_names, bin_of
from reprior.numerics.gram import at_most

# Of the source's predictions, this share at each end counts as its edge.
EDGE = 0.01
# A warning needs this share of the target past the edge, beyond what the weights and chance explain.
MOST_BEYOND = 0.04
SPREAD_ROWS = 50_000


def as_classes(labels: pl.Series | None, scale: LabelScale | None) -> pl.Series | None:
    """Numbers become the names of their bins."""
    if labels is None or scale is None or not scale.is_number:
        return labels
    return pl.Series(bin_names(scale.edges)).gather(bin_of(labels.to_numpy(), scale.edges)).set(labels.is_null(), None)


def source_fields(outputs: ClassifierOutputs) -> dict[str, Any]:
    """Of an answer."""
    if outputs.scale is None:
        return {}
    return {"label_scale": outputs.scale, "source_distribution": ordered_label(outputs).under(outputs.source_prior)}


def ordered_label(outputs: ClassifierOutputs) -> OrderedLabel:
    assert outputs.scale is not None
    return OrderedLabel(outputs.scale, outputs.best_scores, outputs.numbers)


def assumed_distribution(
    outputs: ClassifierOutputs, prior: np.ndarray, values: np.ndarray | None
) -> TargetDistribution:
    """With no interval, for a job that estimates no shift. `values` are the target's predicted ones."""
    label = ordered_label(outputs)
    if values is None:
        return TargetDistribution(**dict(label.under(prior)), mean_interval=None)
    return of_predictions(values, label.value_errors(None, prior).adapted, label.scale)


def of_predictions(values: np.ndarray, row_error: float, scale: LabelScale) -> TargetDistribution:
    """Labels scatter more than their predictions do, by each row's error."""
    scattered = np.resize(at_most(values, SPREAD_ROWS), SPREAD_ROWS)
    scattered = scattered + np.random.default_rng(0).normal(0, row_error, SPREAD_ROWS)
    described = describe(scattered.clip(scale.floor), np.ones(SPREAD_ROWS))
    return TargetDistribution(**dict(described) | {"mean": values.mean()}, mean_interval=None)


def labels_beyond(labels: np.ndarray, scale: LabelScale, whose: str) -> list[Notice]:
    outside = np.count_nonzero((labels < scale.lowest) | (labels > scale.highest))
    if outside < max(MOST_BEYOND * len(labels), 2):
        return []
    message = (
        f"{outside:,} of the {len(labels):,} {whose} lie beyond the source's range, {scale.lowest:g} to "
        f"{scale.highest:g}. No weight on the source's rows can stand for them."
    )
    return [Notice(code="beyond_source_range", message=message)]


def allowing_for_range(
    label: OrderedLabel, prior: np.ndarray, target: TargetDistribution
) -> tuple[TargetDistribution, list[Notice]]:
    """Rows beyond the source's range are predicted at or past the edge of its predictions, in far greater numbers
    than any weight on the last bin explains."""
    scores = label.scores
    scale = label.scale
    warnings = []
    assert label.numbers is not None
    before = label.source_values(None)
    after = label.numbers.unadapted
    weights = scores.row_shares(prior)
    ends = list(target.mean_interval or ())
    for side, (sign, word) in enumerate(((-1, "below"), (1, "above"))):
        edge = np.quantile(sign * before, 1 - EDGE)
        is_past = sign * before > edge
        share = np.mean(sign * after > edge)
        expected = weights @ is_past
        chance = np.sqrt(np.square(weights) @ is_past + max(expected, EDGE) / scores.target_size + weights.max() ** 2)
        if share - expected < MOST_BEYOND + 3 * chance:
            continue
        message = (
            f"About {share - expected:.0%} of the target's rows look to lie {word} the source's range, "
            f"{scale.lowest:g} to {scale.highest:g}. Weights cannot reach there, so their values and the mean may be "
            "far off, even past its interval. Add labelled rows from there, or run an audit."
        )
        warnings.append(Notice(code="beyond_source_range", message=message))
        if ends:
            ends[side] += sign * (share - expected) * (scale.highest - scale.lowest)
            ends[0] = max(ends[0], scale.floor)
    return target.model_copy(update={"mean_interval": tuple(map(float, ends)) or None}), warnings
