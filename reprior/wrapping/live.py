"""Estimators in this process as a model's wrapped classifier. They become ONNX only when the model is saved."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reprior.artifact.foreign import import_graph
from reprior.artifact.wrapped import WrappedGraphs
from reprior.core.classifiers import ClassifierOptions, Signature
from reprior.core.errors import InvalidInputError, Notice
from reprior.features.binding import column_key
from reprior.features.feed import Feed
from reprior.features.schema import Schema, TableSchema
from reprior.io.dataset import Dataset
from reprior.io.formats.arrays import flattened
from reprior.io.reading import read_dataset
from reprior.wrapping.estimators import scores_of
from reprior.wrapping.row_forms import RowForm

# An export counts as the same if its probabilities are this close on all but a few rows, which lie on a tree's
# threshold.
TOLERANCE = 0.01
STRAY_SHARE = 0.02


@dataclass
class LiveEstimators:
    name: str
    form: RowForm
    schema: Schema
    fits: dict[int, Any]
    sample: Any  # Rows of the job, to check an export on.
    _exported: WrappedGraphs | None = field(default=None, repr=False)

    def scores(
        self, dataset: Dataset, schema: Schema, fits: Iterable[int]
    ) -> tuple[dict[int, np.ndarray], list[Notice]]:
        if isinstance(schema, TableSchema):
            schema.table_of(dataset)
        rows = self.form.rows(dataset)
        return {fit: scores_of(self.fits[fit], rows) for fit in fits}, []

    def as_graphs(self) -> WrappedGraphs:
        """One way of exporting must suit every fit, since they share their inputs."""
        from reprior.wrapping.export import conversions  # skl2onnx takes seconds to import.

        if self._exported:
            return self._exported
        faults = []
        for ways in zip(*(conversions(fitted, self.form, self.sample) for fitted in self.fits.values()), strict=True):
            try:
                self._exported = self._checked(
                    {fit: way().SerializeToString() for fit, way in zip(self.fits, ways, strict=True)}
                )
                break
            except Exception as error:  # Each converter fails in its own way.
                faults.append(error)
        if self._exported is None:
            raise InvalidInputError(
                "cannot_export",
                f"The {self.name} cannot be saved as ONNX: {' '.join(str(faults[0]).split())[:300].rstrip('.')}. "
                "The model "
                "still predicts in this process. To serve it, replace that step, or upload its scores with "
                "kind=scores.",
            ) from faults[0]
        return self._exported

    def _checked(self, graphs: dict[int, bytes]) -> WrappedGraphs:
        expected = {fit: scores_of(estimator, self.sample) for fit, estimator in self.fits.items()}
        # The classes' names were settled when it was fitted, and only their number matters here.
        counts = {fit: [f"output {k}" for k in range(max(scores.shape[1], 2))] for fit, scores in expected.items()}
        imported = {
            fit: import_graph(graph, ClassifierOptions(classes=counts[fit]), None) for fit, graph in graphs.items()
        }
        signatures = [description.signature for _, description in imported.values() if description.signature]
        # A fold that met no missing category knows no text for one.
        signature = max(signatures, key=lambda signature: signature.missing_text)
        wrapped = WrappedGraphs(
            Feed(signature=signature, columns=self._columns(signature)),
            {fit: graph for fit, (graph, _) in imported.items()},
        )
        for fit, found in wrapped.scores(self._sample_as_dataset(), self.schema, self.fits)[0].items():
            gaps = _gaps(found[:, -expected[fit].shape[1] :], expected[fit])
            if np.mean(gaps > TOLERANCE) > STRAY_SHARE:
                raise ValueError(
                    f"its export predicts otherwise for {np.mean(gaps > TOLERANCE):.0%} of the rows, by up to "
                    f"{gaps.max():.2f}"
                )
        return wrapped

    def _columns(self, signature: Signature) -> list[str] | None:
        """skl2onnx leaves out the inputs that a pipeline drops."""
        by_key = {column_key(name): name for name in self.form.columns or ()}
        named = [by_key.get(column_key(tensor.name), "") for tensor in signature.inputs]
        is_named = all(named) and all(tensor.shape == [1] for tensor in signature.inputs)
        return named if is_named else self.form.columns

    def _sample_as_dataset(self) -> Dataset:
        if self.form.columns and self.form.kind in ("texts", "array"):
            return read_dataset(pd.DataFrame(self.sample, columns=self.form.columns))
        return read_dataset(flattened(self.sample))


def _gaps(found: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """For each row. Margins have no fixed scale, so they count against their spread."""
    scale = 1 if expected.min() >= 0 and expected.max() <= 1 else expected.std()
    return np.abs(found - expected).max(axis=1) / scale
