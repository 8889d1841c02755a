"""The target rows that an audit is about, as its job saw them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from reprior.assessment.segments import segment_rows
from reprior.core.audits import AuditItem
from reprior.core.results import Result
from reprior.io.dataset import Dataset
from reprior.io.export import probability_columns
from reprior.numerics.gram import at_most

# A recalibration's effect on a large target is measured on this many rows, shared among its segments.
SAMPLE_ROWS = 20_000
FEWEST_SAMPLE_ROWS = 500


@dataclass(frozen=True)
class Part:
    """The whole target or one segment."""

    rows: np.ndarray
    sample: np.ndarray
    totals: np.ndarray  # (K + 1,): the sums of each class's probability, and of the predicted label's


@dataclass(frozen=True)
class Population:
    result: Result
    ids: pl.Series
    probabilities: np.ndarray  # (m, K)
    predicted: np.ndarray  # (m,)
    segment_rows: dict[str, np.ndarray] | None
    file_rows: np.ndarray | None = None  # (m,), where the target is a part of a file
    values: np.ndarray | None = None  # (m,): the predicted numbers, or the expected values of grades

    @classmethod
    def of(cls, result: Result, predictions: pl.DataFrame, target: Dataset) -> Self:
        classes = result.classes
        segments = segment_rows(target, result.by) if result.by and result.segments else None
        probabilities = probability_columns(predictions, classes).cast(pl.Float32).to_numpy(order="c")
        predicted = predictions["predicted_label"].replace_strict(classes, range(len(classes)), return_dtype=pl.Int64)
        values = None
        if scale := result.label_scale:
            values = predictions["predicted_value"].to_numpy() if scale.is_number else probabilities @ scale.positions
        return cls(result, predictions["id"], probabilities, predicted.to_numpy(), segments, target.file_rows, values)

    def __len__(self) -> int:
        return len(self.predicted)

    @property
    def is_number(self) -> bool:
        return self.result.label_kind == "number"

    @cached_property
    def spreads(self) -> np.ndarray:
        """(m,), where the label has an order: its standard deviation, by each row's probabilities."""
        assert self.result.label_scale is not None
        positions = np.array(self.result.label_scale.positions)
        positions -= positions.mean()
        within_bin = np.gradient(positions) ** 2 / 12 * self.is_number
        variances = self.probabilities @ (positions**2 + within_bin) - (self.probabilities @ positions) ** 2
        return np.sqrt(variances.clip(1e-6 * positions.var()))

    @cached_property
    def whole(self) -> Part:
        return self._part(np.arange(len(self)), SAMPLE_ROWS)

    @cached_property
    def segments(self) -> dict[str, Part]:
        parts = self.segment_rows or {}
        return {
            name: self._part(rows, max(SAMPLE_ROWS // len(parts), FEWEST_SAMPLE_ROWS)) for name, rows in parts.items()
        }

    def from_file(self, items: list[AuditItem]) -> list[AuditItem]:
        """People count an item's row in their file, and the estimate counts it among the target's."""
        if self.file_rows is None:
            return items
        return [item.model_copy(update={"row": int(self.file_rows.searchsorted(item.row))}) for item in items]

    def to_file(self, items: list[AuditItem]) -> list[AuditItem]:
        if self.file_rows is None:
            return items
        return [item.model_copy(update={"row": int(self.file_rows[item.row])}) for item in items]

    def outcomes(self, probabilities: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """What an audit counts: a column for each class, and a last one for the predicted label being right."""
        return np.c_[probabilities, probabilities[np.arange(len(rows)), self.predicted[rows]]]

    def _part(self, rows: np.ndarray, most: int) -> Part:
        return Part(rows, at_most(rows, most), self.outcomes(self.probabilities[rows], rows).sum(axis=0, dtype=float))
