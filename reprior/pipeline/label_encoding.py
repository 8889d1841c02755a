"""A job's classes, and where they lie if they have an order."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from reprior.assessment.ordered import as_classes
from reprior.core.errors import InvalidInputError
from reprior.core.ordered import LabelScale
from reprior.io.cells.ordered_labels import grade_scale, in_class_order, require_ordered
from reprior.io.dataset import Dataset
from reprior.numerics.bins import bin_edges, bin_names, bin_of
from reprior.pipeline.label_validation import constant_label


@dataclass(frozen=True)
class EncodedLabels:
    classes: list[str]
    # The classes in the order in which they first appear, which is their order inside a learner.
    by_appearance: list[str]
    scale: LabelScale | None
    # For the rows of the source and then of `target_labeled`: the class by position or −1, and a number or NaN.
    labels: np.ndarray
    values: np.ndarray | None

    @property
    def codes(self) -> np.ndarray:
        """Each class's number inside a learner."""
        return np.array([self.by_appearance.index(name) for name in self.classes])


def encode_labels(source: Dataset, target_labeled: Dataset | None) -> EncodedLabels:
    assert source.labels is not None
    given = source.labels
    if target_labeled is not None:
        if target_labeled.labels is None:
            raise InvalidInputError("not_a_number", "None of target_labeled's labels is a number, as the source's are.")
        given = pl.concat([given, target_labeled.labels])
    scale = None
    if source.has_numbers:
        scale = _bins(source.labels.drop_nulls().to_numpy(), is_signed=bool((given < 0).any()))
    names = as_classes(given, scale)
    assert names is not None
    by_appearance = names.drop_nulls().unique(maintain_order=True).to_list()
    order = source.options.class_order
    classes = bin_names(scale.edges) if scale else in_class_order(by_appearance, order)
    if order:
        require_ordered(classes, order)
        scale = grade_scale(classes, order)
    labels = names.replace_strict(classes, range(len(classes)), default=None, return_dtype=pl.Int64).fill_null(-1)
    values = given.to_numpy() if source.has_numbers else None
    return EncodedLabels(classes, by_appearance, scale, labels.to_numpy(), values)


def _bins(values: np.ndarray, is_signed: bool) -> LabelScale:
    edges = bin_edges(values)
    if not len(edges):
        raise constant_label()
    bins = bin_of(values, edges)
    by_bin = [values[bins == k] for k in range(len(edges) + 1)]
    return LabelScale(
        kind="number",
        # Rounding must not carry a mean out of its bin.
        positions=[np.clip(own.mean(), own.min(), own.max()) for own in by_bin],
        edges=edges.tolist(),
        lowest=values.min(),
        highest=values.max(),
        is_signed=is_signed,
    )
