"""A job's predictions and weights, row by row."""

import numpy as np
import polars as pl

from reprior.assessment.distribution import smooth_weights
from reprior.assessment.outputs import Decisions
from reprior.core.results import Answer
from reprior.io.dataset import Dataset
from reprior.io.export import predictions_frame
from reprior.pipeline.scoring import PseudoLabelColumns
from reprior.pipeline.weighting import labelled_weights


def predictions_table(
    target: Dataset, classes: list[str], decisions: Decisions, novelty: np.ndarray | None
) -> pl.DataFrame:
    """Its columns for pseudo-labels are empty, and `with_pseudo_labels` fills them."""
    labels = pl.Series(classes).gather(decisions.labels)
    table = predictions_frame(target.row_ids, labels, classes, decisions.probabilities).with_columns(
        pseudo_label=pl.lit(None, pl.String),
        pseudo_weight=pl.lit(None, pl.Float64),
        novelty=pl.lit(None, pl.Float64) if novelty is None else pl.Series(novelty),
    )
    return table if decisions.values is None else table.with_columns(predicted_value=decisions.values)


def with_pseudo_labels(table: pl.DataFrame, pseudo: PseudoLabelColumns) -> pl.DataFrame:
    if not len(pseudo.rows):
        return table
    labels = table["pseudo_label"].scatter(pseudo.rows, pseudo.labels)
    weights = table["pseudo_weight"].scatter(pseudo.rows, pseudo.weights)
    return table.with_columns(labels, weights)


def weights_table(source: Dataset, answer: Answer, row_weights: np.ndarray | None) -> pl.DataFrame:
    """`row_weights` are for the labelled rows, and stand in for their classes'. A row with no label has no weight.

    A source's own weights are multiplied in, so that the table alone gives it the target's proportions.
    """
    assert source.labels is not None
    scale = answer.label_scale
    if scale and scale.is_number:
        weights = source.labels.clone()
        if row_weights is None:
            target_prior = np.array(list(answer.target_prior.values()))
            source_prior = np.array(list(answer.source_prior.values()))
            rows = sum((answer.target_counts or {}).values())
            if answer.target_weighting:
                rows = answer.target_weighting.effective_rows
            row_weights = smooth_weights(source.labels.drop_nulls().to_numpy(), scale, target_prior, source_prior, rows)
    else:
        weights = source.labels.replace_strict(answer.importance_weights, default=None, return_dtype=pl.Float64)
    labelled = source.labels.is_not_null().arg_true().to_numpy()
    if row_weights is not None:
        weights = weights.scatter(labelled, row_weights)
    if source.weights is not None:
        both = weights.to_numpy()[labelled] * labelled_weights(source, labelled) * (source.weights[labelled] > 0)
        weights = weights.scatter(labelled, both / both.mean())
    return pl.DataFrame({"id": source.row_ids, "weight": weights})
