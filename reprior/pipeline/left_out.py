"""Read a job's datasets without the columns that do not match between its source and its target."""

from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from reprior.features.mismatch import (
    columns_with_new_gaps,
    columns_with_new_values,
    for_own_classifier,
    refuse_other_spellings,
    without_columns,
)
from reprior.features.schema import Schema
from reprior.features.tensors import Tensors
from reprior.features.units import columns_to_leave_out, refuse_if_most, refuse_other_scales
from reprior.inference.residuals import ClassMoments
from reprior.io.dataset import Dataset
from reprior.learners.views.plain import squashed
from reprior.numerics.gram import at_most
from reprior.training.rows import Labeled

# The columns' scales are compared on this many rows of each side.
SCALE_ROWS = 20_000


class Features(NamedTuple):
    schema: Schema
    # By each dataset's role.
    tensors: dict[str, Tensors]
    # The reason for each column that is left out.
    left_out: dict[str, str]


def without_unlike_columns(
    schema: Schema, tokenizer: Tokenizer | None, datasets: dict[str, Dataset], rows: Labeled
) -> Features:
    """`rows` are the source's labelled ones."""
    if "target" not in datasets or schema.kind not in ("table", "array"):
        return Features(schema, _tensors(schema, tokenizer, datasets), {})
    # These go first, since reading them as features may refuse the target.
    with_new_values = columns_with_new_values(schema, datasets["target"])
    if with_new_values:
        schema = without_columns(schema, with_new_values)
    tensors = _tensors(schema, tokenizer, datasets)
    source = tensors["source"]
    on_another_scale = columns_to_leave_out(source.plain_schema, *_target_and_moments(tensors, rows))
    refuse_if_most(schema, on_another_scale)
    labelled = source.plain_features[at_most(rows.rows, SCALE_ROWS)]
    numbers = columns_with_new_gaps(source.plain_schema, labelled, tensors["target"].plain_features) | on_another_scale
    if numbers:
        schema = without_columns(schema, numbers)
        tensors = _tensors(schema, tokenizer, datasets)
    return Features(schema, tensors, with_new_values | numbers)


def with_all_columns(
    schema: Schema, tokenizer: Tokenizer | None, datasets: dict[str, Dataset], rows: Labeled
) -> Features:
    """A user's classifier takes its columns whatever they hold, so a target in which one does not match is refused."""
    schema = for_own_classifier(schema)
    tensors = _tensors(schema, tokenizer, datasets)
    if "target" in datasets and schema.kind in ("table", "array"):
        refuse_other_spellings(schema, datasets["target"])
        reason = "Your classifier takes it, so it cannot be left out."
        refuse_other_scales(tensors["source"].plain_schema, *_target_and_moments(tensors, rows), reason)
    return Features(schema, tensors, {})


def _tensors(schema: Schema, tokenizer: Tokenizer | None, datasets: dict[str, Dataset]) -> dict[str, Tensors]:
    return {role: Tensors(schema, data, tokenizer) for role, data in datasets.items()}


def _target_and_moments(tensors: dict[str, Tensors], rows: Labeled) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The target's squashed features, and their means and variances in each of the source's classes."""
    sample = rows.take(at_most(np.arange(len(rows)), SCALE_ROWS))
    labels = np.unique(sample.labels, return_inverse=True)[1]
    features = squashed(tensors["source"].plain_features[sample.rows]).astype(float)
    moments = ClassMoments.of_rows(features, labels, labels.max() + 1)
    return squashed(at_most(tensors["target"].plain_features, SCALE_ROWS)), moments.means, moments.variances
