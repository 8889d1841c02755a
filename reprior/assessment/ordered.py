"""The parts of a result that only grades and numbers have."""

from typing import Any

import numpy as np
import polars as pl

from reprior.assessment.distribution import OrderedLabel
from reprior.assessment.summaries import describe
from reprior.core.errors import Notice
from reprior.core.ordered import LabelScale, TargetDistribution
from reprior.estimators.row_weights import drawn_by_weight
from reprior.estimators.scores import Scores
from reprior.numerics.bins import bin_names, bin_of
from reprior.numerics.gram import at_most

# The edge of the source's predictions is the value that this share of them lies past.
EDGE = 0.01
# A warning needs this share of the target past the edge, beyond what the weights and chance explain.
MOST_BEYOND = 0.04
# The quantiles of predictions plus noise are read off this many simulated rows.
SIMULATED_ROWS = 50_000


def as_classes(labels: pl.Series | None, scale: LabelScale | None) -> pl.Series | None:
    """Numbers become the names of their bins."""
    if labels is None or scale is None or not scale.is_number:
        return labels
    bins = bin_of(labels.to_numpy(), scale.edges)
    return pl.Series(bin_names(scale.edges)).gather(bins).set(labels.is_null(), None)


def source_fields(label: OrderedLabel | None, source_prior: np.ndarray) -> dict[str, Any]:
    """The fields of an `Answer` that describe the source's label, if it has an order."""
    if label is None:
        return {}
    return {"label_scale": label.scale, "source_distribution": label.under(source_prior).distribution}


def assumed_distribution(label: OrderedLabel, prior: np.ndarray, values: np.ndarray | None) -> TargetDistribution:
    """For a job that estimates no shift, so it has no interval. `values` are the target's predicted ones."""
    source = label.under(prior)
    if values is None:
        return TargetDistribution(**dict(source.distribution), mean_interval=None)
    if label.scores.target_weights is not None:
        values = values[drawn_by_weight(label.scores.target_weights, SIMULATED_ROWS, np.argsort(values))]
    return distribution_of_predictions(values, source.error_of(label.unadapted_values), label.scale)


def distribution_of_predictions(values: np.ndarray, row_error: float, scale: LabelScale) -> TargetDistribution:
    """Labels scatter more than their predictions do, so each row's error is added as noise."""
    repeated = np.resize(at_most(values, SIMULATED_ROWS), SIMULATED_ROWS)
    scattered = repeated + np.random.default_rng(0).normal(0, row_error, SIMULATED_ROWS)
    distribution = describe(scattered.clip(scale.floor), np.ones(SIMULATED_ROWS))
    return TargetDistribution(**dict(distribution) | {"mean": values.mean()}, mean_interval=None)


def labels_beyond(labels: np.ndarray, scale: LabelScale, whose: str) -> list[Notice]:
    """A warning if many of these labels lie outside the source's range. `whose` names them in it."""
    outside = np.count_nonzero((labels < scale.lowest) | (labels > scale.highest))
    if outside < max(MOST_BEYOND * len(labels), 2):
        return []
    message = (
        f"{outside:,} of the {len(labels):,} {whose} lie beyond the source's range, {scale.lowest:g} to "
        f"{scale.highest:g}. No weight on the source's rows can stand for them."
    )
    return [Notice(code="beyond_source_range", message=message)]


def widened_for_range(
    label: OrderedLabel, prior: np.ndarray, target: TargetDistribution
) -> tuple[TargetDistribution, list[Notice]]:
    """Where a number seems to lie beyond the source's range, warn of it and widen the mean's interval on that side."""
    if label.numbers is None:
        return target, []
    scale = label.scale
    weights = label.scores.row_shares(prior)
    below = _share_past_edge(-label.unadapted_values, -label.numbers.unadapted, weights, label.scores)
    above = _share_past_edge(label.unadapted_values, label.numbers.unadapted, weights, label.scores)
    warnings = [_beyond_range(share, side, scale) for share, side in ((below, "below"), (above, "above")) if share]
    if not warnings or target.mean_interval is None:
        return target, warnings
    low, high = target.mean_interval
    span = scale.highest - scale.lowest
    interval = (float(max(low - below * span, scale.floor)), float(high + above * span))
    return target.model_copy(update={"mean_interval": interval}), warnings


def _share_past_edge(source: np.ndarray, target: np.ndarray, weights: np.ndarray, scores: Scores) -> float:
    """The share of the target that seems to lie above the source's range, or 0 if chance could explain it.

    Such rows are predicted past the edge of the `source`'s predictions, in far greater numbers than the source's
    `weights` explain.
    """
    edge = np.quantile(source, 1 - EDGE)
    is_past = source > edge
    expected = weights @ is_past
    excess = float(scores.target_mean(target > edge)) - expected
    deviation = np.sqrt(np.square(weights) @ is_past + max(expected, EDGE) / scores.target_size + weights.max() ** 2)
    return 0 if excess < MOST_BEYOND + 3 * deviation else excess


def _beyond_range(share: float, side: str, scale: LabelScale) -> Notice:
    message = (
        f"About {share:.0%} of the target's rows look to lie {side} the source's range, "
        f"{scale.lowest:g} to {scale.highest:g}. Weights cannot reach there, so their values and the mean may be "
        "far off, even past its interval. Add labelled rows from there, or run an audit."
    )
    return Notice(code="beyond_source_range", message=message)
