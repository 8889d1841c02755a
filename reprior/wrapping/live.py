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

# An export is accepted if its probabilities are this close to the estimator's on all but a small share of the rows.
# A few may differ more, because they lie on a tree's threshold.
TOLERANCE = 0.01
MOST_DIFFERING_SHARE = 0.02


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
            schema.table_of(dataset)  # This refuses a dataset that lacks the columns.
        rows = self.form.rows(dataset)
        return {fit: scores_of(self.fits[fit], rows) for fit in fits}, []

    def as_graphs(self) -> WrappedGraphs:
        if self._exported is None:
            self._exported = self._export()
        return self._exported

    def _export(self) -> WrappedGraphs:
        """Try each way of exporting in turn. One way must suit every fit, since the fits share their inputs."""
        from reprior.wrapping.export import conversions  # skl2onnx takes seconds to import.

        errors = []
        ways = [conversions(estimator, self.form, self.sample) for estimator in self.fits.values()]
        for way in zip(*ways, strict=True):
            try:
                graphs = {fit: convert().SerializeToString() for fit, convert in zip(self.fits, way, strict=True)}
                return self._checked(graphs)
            except Exception as error:  # Each converter fails in its own way.
                errors.append(error)
        cause = " ".join(str(errors[0]).split())[:300].rstrip(".")
        raise InvalidInputError(
            "cannot_export",
            f"The {self.name} cannot be saved as ONNX: {cause}. The model still predicts in this process. "
            "To serve it, replace that step, or upload its scores with kind=scores.",
        ) from errors[0]

    def _checked(self, exports: dict[int, bytes]) -> WrappedGraphs:
        """The exports as a part of a model, if they predict on the sample as the estimators do."""
        expected = {fit: scores_of(estimator, self.sample) for fit, estimator in self.fits.items()}
        graphs = {}
        signatures = []
        for fit, export in exports.items():
            # The classes' names were settled when it was fitted, and only their number matters here.
            classes = [f"output {k}" for k in range(max(expected[fit].shape[1], 2))]
            graphs[fit], description = import_graph(export, ClassifierOptions(classes=classes), None)
            if description.signature:
                signatures.append(description.signature)
        # A fold that met no missing category knows no text for one.
        signature = max(signatures, key=lambda signature: signature.missing_text)
        wrapped = WrappedGraphs.of(Feed(signature=signature, columns=self._columns(signature)), graphs)
        exported_scores, _ = wrapped.scores(self._sample_as_dataset(), self.schema, self.fits)
        for fit, scores in exported_scores.items():
            _require_agreement(scores, expected[fit])
        return wrapped

    def _columns(self, signature: Signature) -> list[str] | None:
        """The columns that the graph takes. skl2onnx leaves out the inputs that a pipeline drops."""
        by_key = {column_key(name): name for name in self.form.columns or ()}
        names = [by_key.get(column_key(tensor.name), "") for tensor in signature.inputs]
        has_input_for_each = all(names) and all(tensor.shape == [1] for tensor in signature.inputs)
        return names if has_input_for_each else self.form.columns

    def _sample_as_dataset(self) -> Dataset:
        if self.form.columns is None:
            return read_dataset(flattened(self.sample))
        frame = self.sample.to_pandas() if self.form.kind == "polars" else pd.DataFrame(self.sample)
        return read_dataset(frame.set_axis(self.form.columns, axis=1))


def _require_agreement(exported: np.ndarray, expected: np.ndarray) -> None:
    # Where the estimator gives one score for two classes, its export may add a column before that.
    exported = exported[:, -expected.shape[1] :]
    # Margins have no fixed scale, so their differences count against their spread.
    are_probabilities = expected.min() >= 0 and expected.max() <= 1
    differences = np.abs(exported - expected).max(axis=1) / (1 if are_probabilities else expected.std())
    share = np.mean(differences > TOLERANCE)
    if share > MOST_DIFFERING_SHARE:
        raise ValueError(f"its export predicts otherwise for {share:.0%} of the rows, by up to {differences.max():.2f}")
