"""Run an artifact's graph on rows."""

from functools import cached_property

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from reprior.artifact.graph import Graph, open_session, row_count
from reprior.artifact.limits import timed
from reprior.artifact.package import Artifact
from reprior.artifact.wrapped import Wrapped, wrapped_fits
from reprior.core.errors import InvalidInputError, Notice
from reprior.features.mismatch import refuse_other_spellings
from reprior.features.schema import TableSchema
from reprior.features.tensors import BATCH_ROWS, Tensors, as_index
from reprior.io.dataset import Dataset

Names = tuple[str, ...]
Arrays = dict[str, np.ndarray]


class GraphRunner:
    def __init__(self, artifact: Artifact) -> None:
        self._artifact = artifact
        self._schema = artifact.manifest.input
        self._class_count = len(artifact.manifest.classes)
        # Every prediction needs these outputs.
        self._usual_outputs = ("logits", "offsets") if artifact.manifest.number_scale else ("logits",)
        self._sessions: dict[Names, tuple[onnxruntime.InferenceSession, list[str]]] = {}

    def run(self, dataset: Dataset, *more_outputs: str) -> tuple[Arrays, list[Notice]]:
        """The outputs that a prediction needs and any more, and warnings about how the rows were read."""
        names = (*self._usual_outputs, *more_outputs)
        _, inputs = self._session(names)
        scores, warnings = self._wrapped_scores(inputs, dataset)
        has_only_scores = bool(scores) and len(scores) == len(inputs)
        tensors = None if has_only_scores else Tensors(self._schema, dataset, self._tokenizer)
        outputs = self._run_batches(names, len(dataset), scores, tensors)
        # What our own features make of a cell says nothing of what a wrapped classifier does.
        if tensors and not scores:
            warnings = tensors.warnings
        return outputs, dataset.warnings + warnings

    def run_features(self, features: np.ndarray) -> Arrays:
        return self._run_batches(self._usual_outputs, len(features), {"features": features})

    def check(self) -> None:
        """Run a blank row through the graph, to show that it fits the manifest."""
        batch = self._schema.blank_row()
        if isinstance(self._schema, TableSchema) and self._schema.texts:
            if self._tokenizer is None:
                raise InvalidInputError("bad_artifact", "The model takes text, but the zip has no tokenizer.json.")
            tokens = np.array([self._tokenizer.encode("a").ids], np.int64)
            batch |= {f"tokens_{i}": tokens for i in range(len(self._schema.texts))}
        if self._artifact.wrapped:
            batch |= self._blank_scores(self._artifact.wrapped)
        self._run_batch(self._usual_outputs, batch)

    def _blank_scores(self, wrapped: Wrapped) -> Arrays:
        graphs = wrapped.as_graphs()
        session, _ = self._session(("logits",))
        shapes = {value.name: value.shape[1:] for value in session.get_inputs()}
        scores = {}
        for name, fit in wrapped_fits(shapes).items():
            graphs.session(fit)  # This raises if the fit is missing or cannot be opened.
            shape = [length if isinstance(length, int) else self._class_count for length in shapes[name]]
            scores[name] = np.zeros([1, *shape], np.float32)
        return scores

    def _run_batches(self, names: Names, rows: int, arrays: Arrays, tensors: Tensors | None = None) -> Arrays:
        """Run parts of the `arrays`, together with the `tensors` of the same rows."""
        size = tensors.batch_rows if tensors else BATCH_ROWS
        order = tensors.batch_order if tensors else range(rows)
        parts = []
        for start in range(0, rows, size):
            chosen = order[start : start + size]
            batch = {name: values[as_index(chosen)] for name, values in arrays.items()}
            if tensors:
                batch |= tensors.take(chosen)
            parts.append(self._run_batch(names, batch))
        positions = slice(None) if isinstance(order, range) else np.argsort(order)
        return {name: np.concatenate([part[name] for part in parts])[positions] for name in names}

    def _run_batch(self, names: Names, batch: Arrays) -> Arrays:
        session, inputs = self._session(names)
        try:
            feed = {name: batch[name] for name in inputs} if self._artifact.wrapped else batch
            with timed():
                values = session.run(None, feed)
        except Exception as error:  # onnxruntime's errors share no base class.
            raise _cannot_run(error) from error
        outputs = dict(zip(names, values, strict=True))
        for name, value in outputs.items():
            if not (self._has_shape(name, np.shape(value), row_count(batch)) and np.isfinite(value).all()):
                message = "The model's graph does not give a finite score for each class."
                raise InvalidInputError("model_failed", message)
        return outputs

    def _has_shape(self, name: str, shape: tuple[int, ...], rows: int) -> bool:
        """Whether an output has the shape that its name calls for."""
        dimensions = 3 if name == "fold_logits" else 2
        if len(shape) != dimensions or shape[0] != rows or 0 in shape:
            return False
        width = 1 if name == "offsets" else self._class_count
        return name == "representation" or shape[-1] == width

    def _wrapped_scores(self, inputs: list[str], dataset: Dataset) -> tuple[Arrays, list[Notice]]:
        if self._artifact.wrapped is None:
            return {}, []
        refuse_other_spellings(self._schema, dataset)
        fits = wrapped_fits(inputs)
        scores, warnings = self._artifact.wrapped.scores(dataset, self._schema, fits.values())
        return {name: scores[fit] for name, fit in fits.items()}, warnings

    def _session(self, names: Names) -> tuple[onnxruntime.InferenceSession, list[str]]:
        """A session that gives these outputs, and the names of its inputs.

        onnxruntime runs every node, whichever outputs are asked for, so the graph is cut down first.
        """
        if names not in self._sessions:
            try:
                graph, outputs = Graph.reopen(self._artifact.graph)
                wanted = {name: outputs[name] for name in names}
                if self._artifact.wrapped:
                    _, used = graph.ancestors(wanted.values())
                    graph.inputs = {name: value for name, value in graph.inputs.items() if name in used}
                self._sessions[names] = (open_session(graph.finish(**wanted)), list(graph.inputs))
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
