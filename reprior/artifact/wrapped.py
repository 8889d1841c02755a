"""A user's own classifier inside a model. It runs first, and `model.onnx` takes its scores as `scores_<fit>`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import onnxruntime

from reprior.artifact.foreign import open_foreign, run_foreign
from reprior.core.errors import InvalidInputError, Notice
from reprior.features.feed import Batch, Feed
from reprior.features.schema import Schema
from reprior.io.dataset import Dataset

SCORES = "scores_"


class Wrapped(Protocol):
    """One fit of a classifier, or one for each fold, by number."""

    def scores(
        self, dataset: Dataset, schema: Schema, fits: Iterable[int]
    ) -> tuple[dict[int, np.ndarray], list[Notice]]:
        """Each fit's own (rows, outputs)."""

    def as_graphs(self) -> "WrappedGraphs": ...


@dataclass
class WrappedGraphs:
    feed: Feed
    graphs: dict[int, bytes]
    _sessions: dict[int, onnxruntime.InferenceSession] = field(default_factory=dict, repr=False)

    def scores(
        self, dataset: Dataset, schema: Schema, fits: Iterable[int]
    ) -> tuple[dict[int, np.ndarray], list[Notice]]:
        batches, warnings = self.feed.batches(dataset, schema)
        parts: dict[int, list[np.ndarray]] = {fit: [] for fit in fits}
        for batch in batches:
            for fit, own in parts.items():
                own.append(self._run(fit, batch))
        return {fit: checked_scores(np.concatenate(own)) for fit, own in parts.items()}, warnings

    def as_graphs(self) -> "WrappedGraphs":
        return self

    def session(self, fit: int) -> onnxruntime.InferenceSession:
        if fit not in self.graphs:
            raise InvalidInputError("bad_artifact", f"The zip has no classifier-{fit}.onnx.")
        if fit not in self._sessions:
            self._sessions[fit] = open_foreign(self.graphs[fit])
        return self._sessions[fit]

    def _run(self, fit: int, batch: Batch) -> np.ndarray:
        values = np.asarray(run_foreign(self.session(fit), batch, self.feed.signature.batch_rows)[0])
        if values.dtype.kind != "f" or values.ndim not in (1, 2) or len(values) != len(next(iter(batch.values()))):
            raise InvalidInputError("model_failed", "The classifier does not give a row of scores for each row.")
        return values

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sessions": {}}


def checked_scores(values: np.ndarray) -> np.ndarray:
    """float32 (rows, outputs). A logit of −∞ only rules a class out."""
    values = values.reshape(len(values), -1)
    if len(rows := np.flatnonzero((np.isnan(values) | np.isposinf(values)).any(axis=1))):
        raise InvalidInputError(
            "model_failed",
            f"The classifier gives no finite score for {len(rows)} rows, the first being data row {rows[0] + 1}. "
            "Look there for missing values, and fill them in or give it an imputer.",
        )
    return values.astype(float).clip(-1e30, 1e30).astype(np.float32)


def wrapped_fits(inputs: Iterable[str]) -> dict[str, int]:
    """Which of a graph's inputs are a fit's scores, and whose."""
    numbers = {name: name.removeprefix(SCORES) for name in inputs if name.startswith(SCORES)}
    return {name: int(number) for name, number in numbers.items() if number.isdecimal()}
