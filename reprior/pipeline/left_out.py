"""Read a job's datasets without the columns that do not match between its source and its target."""

from typing import NamedTuple, Self

import numpy as np
from tokenizers import Tokenizer

from reprior.features.gaps import columns_with_new_gaps
from reprior.features.mismatch import (
    columns_with_new_values,
    for_own_classifier,
    refuse_other_spellings,
    without_columns,
)
from reprior.features.schema import Schema
from reprior.features.stand_ins import columns_with_stand_ins, refuse_stand_ins
from reprior.features.tensors import Tensors
from reprior.features.units import columns_to_leave_out, refuse_if_most, refuse_other_scales
from reprior.inference.residuals import ClassMoments
from reprior.io.dataset import Dataset
from reprior.learners.views.plain import squashed
from reprior.numerics.gram import at_most
from reprior.training.rows import Labeled

# The columns are compared on this many rows of each side.
SAMPLE_ROWS = 20_000


class Features(NamedTuple):
    schema: Schema
    # By each dataset's role.
    tensors: dict[str, Tensors]
    # The reason for each column that is left out.
    left_out: dict[str, str]


class _Sample(NamedTuple):
    """The plain features of some rows of each side."""

    source: np.ndarray
    labels: np.ndarray
    target: np.ndarray

    @classmethod
    def of(cls, tensors: dict[str, Tensors], rows: Labeled) -> Self:
        rows = rows.take(at_most(np.arange(len(rows)), SAMPLE_ROWS))
        _, labels = np.unique(rows.labels, return_inverse=True)
        target = at_most(tensors["target"].plain_features, SAMPLE_ROWS)
        return cls(tensors["source"].plain_features[rows.rows], labels, target)

    def target_and_moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The target's squashed features, and their means and variances in each of the source's classes."""
        moments = ClassMoments.of_rows(squashed(self.source).astype(float), self.labels, self.labels.max() + 1)
        return squashed(self.target), moments.means, moments.variances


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
    plain_schema = tensors["source"].plain_schema
    sample = _Sample.of(tensors, rows)
    target_and_moments = sample.target_and_moments()
    on_another_scale = columns_to_leave_out(plain_schema, *target_and_moments)
    refuse_if_most(schema, on_another_scale)
    with_stand_ins = columns_with_stand_ins(plain_schema, *target_and_moments, squashed(sample.source.min(axis=0)))
    others = with_stand_ins | columns_with_new_gaps(plain_schema, *sample) | on_another_scale
    if others:
        schema = without_columns(schema, others)
        tensors = _tensors(schema, tokenizer, datasets)
    return Features(schema, tensors, with_new_values | others)


def with_all_columns(
    schema: Schema, tokenizer: Tokenizer | None, datasets: dict[str, Dataset], rows: Labeled
) -> Features:
    """A user's classifier takes its columns whatever they hold, so a target in which one does not match is refused."""
    schema = for_own_classifier(schema)
    tensors = _tensors(schema, tokenizer, datasets)
    if "target" in datasets and schema.kind in ("table", "array"):
        refuse_other_spellings(schema, datasets["target"])
        reason = "Your classifier takes it, so it cannot be left out."
        plain_schema = tensors["source"].plain_schema
        target_and_moments = _Sample.of(tensors, rows).target_and_moments()
        refuse_other_scales(plain_schema, *target_and_moments, reason)
        refuse_stand_ins(plain_schema, *target_and_moments)
    return Features(schema, tensors, {})


def _tensors(schema: Schema, tokenizer: Tokenizer | None, datasets: dict[str, Dataset]) -> dict[str, Tensors]:
    return {role: Tensors(schema, data, tokenizer) for role, data in datasets.items()}
