"""What a job makes of a `weight_column`, and the jobs that cannot take one.

On either side, the weighted rows are the population. Weights that depend on the class alone are then a label shift, and
so are any others that the source and the target share. For the rest, see `reprior.inference.tilt`.
"""

from dataclasses import replace

import numpy as np

from reprior.core.catalogue import LABEL_SHIFT_METHODS
from reprior.core.errors import InvalidInputError, quoted
from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from reprior.core.results import Weighting
from reprior.estimators.row_weights import effective_rows
from reprior.io.dataset import Dataset
from reprior.io.roles import WEIGHT

# A labelled row weighs at least this share of the mean, so that no fold is left without a class.
LEAST_LABELLED_WEIGHT = 1e-9


def with_named_weights(target: Dataset, column: str | None) -> Dataset:
    """Rows that were read for a model to predict may have been spared their weights. A job needs them."""
    name = column and target.table and target.table.find(column)
    if target.weights is not None or target.table is None or not name:
        return target
    weights, _ = WEIGHT.read(target.table, name)
    weighted = replace(target, weights=weights)
    weighted.summary = target.summary
    return weighted


def labelled_weights(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """The weights of a dataset's labelled `rows`, with a mean of 1."""
    if dataset.weights is None:
        return np.ones(len(rows))
    weights = dataset.weights[rows]
    if not weights.any():
        raise InvalidInputError("bad_weights", "Every labelled row has 0 in the weight_column, so none would count.")
    # Single precision rounds away what the weights' unit leaves in the last digits, which training could magnify.
    return (weights / weights.mean()).clip(LEAST_LABELLED_WEIGHT).astype(np.float32).astype(float)


def weighting_of(given: Dataset | None, counted: Dataset | None, source: ReadOptions) -> Weighting | None:
    """`counted` is the dataset as the job took it, which differs from the `given` one if that is a tally."""
    if given is None or counted is None or counted.weights is None:
        return None
    column = given.options.weight_column or source.weight_column or WEIGHT.field
    return Weighting(column=column, rows=len(given), effective_rows=effective_rows(counted.weights))


def check_weighted_method(options: JobOptions) -> None:
    if options.method not in LABEL_SHIFT_METHODS:
        raise InvalidInputError(
            "method_mismatch",
            f"The method `{options.method}` takes no weight_column. Use one of {quoted(LABEL_SHIFT_METHODS)}, or "
            "upload the rows with that column in ignore_columns.",
        )


def check_same_weighting(target: Dataset, target_labeled: Dataset, options: JobOptions) -> None:
    if options.target_labeled_sampling == "random" and (target.weights is None) != (target_labeled.weights is None):
        raise InvalidInputError(
            "bad_weights",
            "A random target_labeled stands for the target, so either both have a weight_column or neither has.",
        )


def require_weighted_classes(source: Dataset, labels: np.ndarray, classes: list[str]) -> None:
    """`labels` are the source's, by position, or −1."""
    if source.weights is None:
        return
    weightless = np.setdiff1d(labels[labels >= 0], labels[source.weights > 0])
    if len(weightless):
        raise InvalidInputError(
            "bad_weights",
            f"Every source row of {quoted([classes[k] for k in weightless])} has 0 in the weight_column, so nothing "
            "shows what such rows are like. Give them weight, or remove them.",
        )
