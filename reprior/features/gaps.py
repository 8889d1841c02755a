"""Find the columns that a target leaves empty far more often than new proportions could explain."""

from collections.abc import Iterator

import numpy as np

from reprior.features.columns import CategoryFeature
from reprior.features.number_columns import number_columns
from reprior.features.schema import Schema, TableSchema
from reprior.io.cells.matching import MANY_NEW, are_many, mismatch

# From a source with more gaps than this, a model learns what to make of them, and does better with the column.
MOST_SOURCE_GAPS = 0.05
# A model's estimate is off if the share of gaps, times the spread of the column's class means, is above this.
MOST_HARM = 0.3


def columns_with_new_gaps(schema: Schema, source: np.ndarray, labels: np.ndarray, target: np.ndarray) -> dict[str, str]:
    """Each with the reason. `source` and `target` are the schema's features, and `labels` count from 0."""
    reasons = {}
    for name, in_source, in_target in _gaps(schema, source, target):
        source_share = in_source.mean()
        if source_share > MOST_SOURCE_GAPS or not are_many(in_target.sum(), len(target), source_share, MANY_NEW):
            continue
        # Gaps that are typical of one class may rise with it.
        class_shares = np.bincount(labels, in_source) / np.bincount(labels)
        if in_target.mean() > class_shares.max() + MANY_NEW:
            shares = f"{in_target.mean():.0%} of the target's rows, and {source_share:.0%} of the source's"
            reasons[name] = f"It has no value in {shares}."
    return reasons


def refuse_new_gaps(schema: Schema, target: np.ndarray, means: np.ndarray) -> None:
    """A model that has met no gap in a column would put the mean there, which draws all classes together.

    The last columns of `target` are its features. So are those of the source classes' `means`.
    """
    for column in number_columns(schema):
        gaps = int(np.count_nonzero(target[:, column.position] == 0))
        harm = gaps / len(target) * np.ptp(means[:, column.position])
        if column.flag_position is None and harm > MOST_HARM and are_many(gaps, len(target), 0, 2 * MANY_NEW):
            finding = f"It has no value in {gaps / len(target):.0%} of the rows, and the model relies on it."
            raise mismatch(column.name, finding, "Fill it in, or run a job from the source, which leaves it out.")


def _gaps(schema: Schema, source: np.ndarray, target: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each column's name, and which of the source's and of the target's rows have no value in it."""
    for column in number_columns(schema):
        yield column.name, column.are_gaps(source), column.are_gaps(target)
    if isinstance(schema, TableSchema):
        for position, feature in schema.positioned_features:
            if isinstance(feature, CategoryFeature) and None in feature.categories:
                gap = position + feature.categories.index(None)
                yield feature.name, source[:, gap] == 1, target[:, gap] == 1
