"""What every learner of a label's value does."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from reprior.artifact.graph import Graph
from reprior.learners.base import Learner, Params, run_emitted


@dataclass(frozen=True)
class ValueLearner(Learner):
    """Beside the logits of the bins or grades, it gives the label itself."""

    # By a class's number inside a learner: its rank, or its bin's mean.
    positions: tuple[float, ...] = ()

    reflects_single_rows = True

    @abstractmethod
    def emit_values(self, params: Params, graph: Graph, x: str) -> str:
        """(rows, 1): the predicted label, less `origin`."""

    def values(self, params: Params, x: np.ndarray) -> np.ndarray:
        if not len(x):
            return np.empty(0)
        return run_emitted(partial(self.emit_values, params), x)[:, 0].astype(float) + self.origin

    @property
    def origin(self) -> float:
        """float32 cannot hold a small spread about a large mean."""
        return float(np.median(self.positions))

    @cached_property
    def ranks(self) -> np.ndarray:
        return np.argsort(np.argsort(self.positions))
