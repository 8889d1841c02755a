"""A job's predictions and weights, row by row."""

import numpy as np
import polars as pl

from reprior.assessment.assess import Assessment
from reprior.assessment.distribution import smooth_weights
from reprior.core.results import Result
from reprior.io.dataset import Dataset
from reprior.io.export import predictions_frame


def predictions_table(target: Dataset, assessment: Assessment) -> pl.DataFrame:
    """With no row pseudo-labelled."""
    classes = assessment.result.classes
    table = predictions_frame(
        target.row_ids, pl.Series(classes).gather(assessment.labels), classes, assessment.probabilities
    )
    novelty = pl.lit(None, pl.Float64) if assessment.novelty is None else pl.Series(assessment.novelty)
    table = table.with_columns(
        pseudo_label=pl.lit(None, pl.String), pseudo_weight=pl.lit(None, pl.Float64), novelty=novelty
    )
    return table if assessment.values is None else table.with_columns(predicted_value=assessment.values)


def with_pseudo_labels(table: pl.DataFrame, rows: np.ndarray, labels: list[str], weights: np.ndarray) -> pl.DataFrame:
    if not len(rows):
        return table
    return table.with_columns(
        table["pseudo_label"].scatter(rows, labels), table["pseudo_weight"].scatter(rows, weights)
    )


def weights_table(source: Dataset, result: Result, row_weights: np.ndarray | None) -> pl.DataFrame:
    """`row_weights` are for the labelled rows, and stand in for their classes'. A row with no label has no weight."""
    assert source.labels is not None
    if (scale := result.label_scale) and scale.is_number:
        weights = source.labels.clone()
        if row_weights is None:
            prior, assumed = (np.array([*shares.values()]) for shares in (result.target_prior, result.source_prior))
            rows = sum((result.target_counts or {}).values())
            row_weights = smooth_weights(weights.drop_nulls().to_numpy(), scale, prior, assumed, rows)
    else:
        weights = source.labels.replace_strict(result.importance_weights, default=None, return_dtype=pl.Float64)
    if row_weights is not None:
        weights = weights.scatter(source.labels.is_not_null().arg_true(), row_weights)
    return pl.DataFrame({"id": source.row_ids, "weight": weights})
