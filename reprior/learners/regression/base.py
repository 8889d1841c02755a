"""The base class of the learners that predict a label's value."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from reprior.artifact.graph import Graph
from reprior.core.decisions import value_origin
from reprior.learners.base import Learner, Params, run_emitted


@dataclass(frozen=True)
class ValueLearner(Learner):
    """Beside the logits of the bins or grades, it predicts the label itself."""

    # Each class's grade, or its bin's mean label. The classes are in the order that they have inside a learner.
    positions: tuple[float, ...] = ()

    reflects_single_rows = True

    @abstractmethod
    def emit_values(self, params: Params, graph: Graph, x: str) -> str:
        """Add the nodes for the predicted label less `origin`, of shape (rows, 1)."""

    def values(self, params: Params, x: np.ndarray) -> np.ndarray:
        if not len(x):
            return np.empty(0)
        return run_emitted(partial(self.emit_values, params), x)[:, 0].astype(float) + self.origin

    def logits_and_values(self, params: Params, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both from one run of the graph, since they share nearly all of its work."""

        def emit_both(graph: Graph, name: str) -> str:
            return graph.op("Concat", self.emit(params, graph, name), self.emit_values(params, graph, name), axis=1)

        outputs = run_emitted(emit_both, x)
        return outputs[:, :-1], outputs[:, -1].astype(float) + self.origin

    @property
    def origin(self) -> float:
        return value_origin(self.positions)

    @cached_property
    def ranks(self) -> np.ndarray:
        return np.argsort(np.argsort(self.positions))
