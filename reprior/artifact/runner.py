"""Run an artifact's graph on rows."""

from functools import cached_property

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from reprior.artifact.graph import Graph, open_session
from reprior.artifact.limits import timed
from reprior.artifact.package import Artifact
from reprior.artifact.wrapped import wrapped_fits
from reprior.core.errors import InvalidInputError, Notice
from reprior.features.schema import TableSchema
from reprior.features.tensors import BATCH_ROWS, Tensors
from reprior.io.dataset import Dataset

Names = tuple[str, ...]


class GraphRunner:
    def __init__(self, artifact: Artifact) -> None:
        self._artifact = artifact
        self._schema = artifact.manifest.input
        self._sessions: dict[Names, tuple[onnxruntime.InferenceSession, list[str]]] = {}

    @property
    def served(self) -> Names:
        """The outputs that a prediction needs."""
        return ("logits", "offsets") if self._artifact.manifest.number_scale else ("logits",)

    def run(self, names: Names, dataset: Dataset) -> tuple[list[np.ndarray], list[Notice]]:
        """The outputs of these names, and warnings about how the rows were read."""
        inputs = self._session(names)[1]
        scores, warnings = self._wrapped_scores(inputs, dataset)
        tensors = Tensors(self._schema, dataset, self._tokenizer) if not scores or len(scores) < len(inputs) else None
        size = tensors.batch_rows if tensors else BATCH_ROWS
        parts = []
        for rows in (range(len(dataset))[start : start + size] for start in range(0, len(dataset), size)):
            batch = {name: values[rows.start : rows.stop] for name, values in scores.items()}
            parts.append(self.run_batch(names, batch | (tensors.take(rows) if tensors else {})))
        # What our own features make of a cell says nothing of what a wrapped classifier does.
        warnings = tensors.warnings if tensors and not scores else warnings
        return [np.concatenate(values) for values in zip(*parts, strict=True)], dataset.warnings + warnings

    def run_batch(self, names: Names, batch: dict[str, np.ndarray]) -> list[np.ndarray]:
        session, inputs = self._session(names)
        try:
            with timed():
                values = session.run(None, {name: batch[name] for name in inputs} if self._artifact.wrapped else batch)
        except Exception as error:  # onnxruntime's errors share no base class.
            raise _cannot_run(error) from error
        rows = len(next(iter(batch.values())))
        classes = len(self._artifact.manifest.classes)
        for name, value in zip(names, values, strict=True):
            shape = np.shape(value)
            fits = len(shape) == 2 + (name == "fold_logits") and shape[0] == rows and 0 not in shape
            width = {"representation": shape[-1:], "offsets": (1,)}.get(name, (classes,))
            if not (fits and shape[-1:] == width and np.isfinite(value).all()):
                raise InvalidInputError(
                    "model_failed", "The model's graph does not give a finite score for each class."
                )
        return values

    def check(self) -> None:
        """Run a blank row through the graph, to show that it fits the manifest."""
        batch = self._schema.blank_row()
        if isinstance(self._schema, TableSchema) and self._schema.texts:
            if self._tokenizer is None:
                raise InvalidInputError("bad_artifact", "The model takes text, but the zip has no tokenizer.json.")
            tokens = np.array([self._tokenizer.encode("a").ids], np.int64)
            batch |= {f"tokens_{i}": tokens for i in range(len(self._schema.texts))}
        if self._artifact.wrapped:
            graphs = self._artifact.wrapped.as_graphs()
            declared = self._session(("logits",))[0].get_inputs()
            for name, fit in wrapped_fits([value.name for value in declared]).items():
                graphs.session(fit)
                sizes = next(value.shape[1:] for value in declared if value.name == name)
                classes = len(self._artifact.manifest.classes)
                batch[name] = np.zeros([1, *(size if isinstance(size, int) else classes for size in sizes)], np.float32)
        self.run_batch(self.served, batch)

    def _wrapped_scores(self, inputs: list[str], dataset: Dataset) -> tuple[dict[str, np.ndarray], list[Notice]]:
        if self._artifact.wrapped is None:
            return {}, []
        fits = wrapped_fits(inputs)
        scores, warnings = self._artifact.wrapped.scores(dataset, self._schema, fits.values())
        return {name: scores[fit] for name, fit in fits.items()}, warnings

    def _session(self, names: Names) -> tuple[onnxruntime.InferenceSession, list[str]]:
        """onnxruntime runs every node, whichever outputs are asked for, so the graph is cut down to these."""
        if names not in self._sessions:
            try:
                graph, outputs = Graph.reopen(self._artifact.graph)
                wanted = {name: outputs[name] for name in names}
                if self._artifact.wrapped:
                    _, used = graph.ancestors(wanted.values())
                    graph.inputs = {name: value for name, value in graph.inputs.items() if name in used}
                self._sessions[names] = open_session(graph.finish(**wanted)), list(graph.inputs)
            except Exception as error:
                raise _cannot_run(error) from error
        return self._sessions[names]

    @cached_property
    def _tokenizer(self) -> Tokenizer | None:
        try:
            return Tokenizer.from_buffer(self._artifact.tokenizer) if self._artifact.tokenizer else None
        except ValueError as error:
            raise InvalidInputError("bad_artifact", f"tokenizer.json is damaged: {error}.") from error


def _cannot_run(error: Exception) -> InvalidInputError:
    return InvalidInputError("model_failed", f"The model's graph cannot run: {str(error)[:300]}")
