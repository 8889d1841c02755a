"""A user's own classifier inside a model. It runs first, and `model.onnx` takes its scores as `scores_<fit>`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np
import onnxruntime

from reprior.artifact.foreign import open_foreign, run_foreign
from reprior.artifact.graph import row_count
from reprior.artifact.graph_categories import known_categories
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
        """Each fit's scores, (rows, outputs), and warnings about how the rows were read."""

    def as_graphs(self) -> "WrappedGraphs": ...


@dataclass
class WrappedGraphs:
    feed: Feed
    graphs: dict[int, bytes]
    _sessions: dict[int, onnxruntime.InferenceSession] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, feed: Feed, graphs: dict[int, bytes]) -> Self:
        """With a feed that spells categories as the graphs do. A fold may have met only some of them."""
        categories: dict[str, list[str]] = {}
        for graph in graphs.values():
            for name, known in known_categories(graph, feed).items():
                categories[name] = list(dict.fromkeys(categories.get(name, []) + known))
        return cls(feed.model_copy(update={"categories": categories}), graphs)

    def scores(
        self, dataset: Dataset, schema: Schema, fits: Iterable[int]
    ) -> tuple[dict[int, np.ndarray], list[Notice]]:
        batches, warnings = self.feed.batches(dataset, schema)
        parts: dict[int, list[np.ndarray]] = {fit: [] for fit in fits}
        for batch in batches:
            for fit in parts:
                parts[fit].append(self._run(fit, batch))
        return {fit: checked_scores(np.concatenate(parts[fit])) for fit in parts}, warnings

    def as_graphs(self) -> "WrappedGraphs":
        return self

    def session(self, fit: int) -> onnxruntime.InferenceSession:
        if fit not in self.graphs:
            raise InvalidInputError("bad_artifact", f"The zip has no classifier-{fit}.onnx.")
        if fit not in self._sessions:
            self._sessions[fit] = open_foreign(self.graphs[fit])
        return self._sessions[fit]

    def _run(self, fit: int, batch: Batch) -> np.ndarray:
        outputs = run_foreign(self.session(fit), batch, self.feed.signature.batch_rows)
        values = np.asarray(outputs[0])
        if values.dtype.kind != "f" or values.ndim not in (1, 2) or len(values) != row_count(batch):
            raise InvalidInputError("model_failed", "The classifier does not give a row of scores for each row.")
        return values

    def __getstate__(self) -> dict[str, Any]:
        """A running graph cannot be copied or pickled."""
        return vars(self) | {"_sessions": {}}


def checked_scores(values: np.ndarray) -> np.ndarray:
    """The scores as float32, (rows, outputs). A logit of −∞ is allowed, since it only rules a class out."""
    values = values.reshape(len(values), -1)
    bad_rows = np.flatnonzero((np.isnan(values) | np.isposinf(values)).any(axis=1))
    if len(bad_rows):
        raise InvalidInputError(
            "model_failed",
            f"The classifier gives no finite score for {len(bad_rows)} rows, the first being data row "
            f"{bad_rows[0] + 1}. Look there for missing values, and fill them in or give it an imputer.",
        )
    return values.astype(float).clip(-1e30, 1e30).astype(np.float32)


def wrapped_fits(inputs: Iterable[str]) -> dict[str, int]:
    """Those of a graph's inputs that are a fit's scores, each with the number of its fit."""
    numbers = {name: name.removeprefix(SCORES) for name in inputs if name.startswith(SCORES)}
    return {name: int(number) for name, number in numbers.items() if number.isdecimal()}
