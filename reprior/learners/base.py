"""What every learner does. A learner holds no trained state: `fit` returns it as plain arrays."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from scipy import sparse

from reprior.artifact.graph import Graph, open_session
from reprior.learners.views.plain import View

Params = dict[str, np.ndarray]
# An emitted graph scores this many rows at a time.
GRAPH_BATCH_ROWS = 8192


@dataclass(frozen=True)
class TrainingSet:
    x: np.ndarray
    labels: np.ndarray
    weights: np.ndarray  # with a mean of 1
    classes: int  # how many there are, though some may have no rows
    values: np.ndarray | None = None  # what a regressor is to predict

    def take(self, rows: np.ndarray, weights: np.ndarray | None = None) -> "TrainingSet":
        weights = self.weights[rows] if weights is None else weights
        values = None if self.values is None else self.values[rows]
        return TrainingSet(self.x[rows], self.labels[rows], weights / weights.mean(), self.classes, values)


@dataclass(frozen=True)
class Fold:
    """A training set as positions in rows that all folds share."""

    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    seed: int
    start: Params | None
    values: np.ndarray | None = None

    def training_set(self, x: np.ndarray, classes: int) -> TrainingSet:
        return TrainingSet(x[self.rows], self.labels, self.weights, classes, self.values)


@dataclass(frozen=True)
class Learner(ABC):
    """A kind of model, with the view of the rows that it learns from and the device that it trains on."""

    view: View
    device: torch.device
    effort: float = 1
    # This affects training only. Every reported score comes from float32, as the artifact's scores do.
    mixed_precision: bool = field(default=False, kw_only=True)

    name: ClassVar[str]
    # A user's own scores or fitted classifier never saw the source, so they do not train and are not cross-fitted.
    trains: ClassVar[bool] = True
    uses_torch: ClassVar[bool] = False
    # Whether its parameters can show something of a single training row.
    reflects_single_rows: ClassVar[bool] = False
    # Whether it is slow to score with. Such a learner stays in a pool only if it improves the pool.
    is_costly: ClassVar[bool] = False
    # If set, a pool serves one fit to all rows in place of the folds' fits, with this many times a fold's effort.
    # A learner whose fits are very random does better with the folds' average.
    refit_effort: ClassVar[float | None] = None
    # Whether it may be fitted in one thread while others are.
    is_thread_safe: ClassVar[bool] = False

    @property
    def batches_folds(self) -> bool:
        """Whether `fit_folds` trains the folds as one model."""
        return False

    @property
    def fits_in_parallel(self) -> bool:
        """Whether it can be fitted in parallel on this device. A GPU takes one fit at a time."""
        return self.is_thread_safe and (self.device.type == "cpu" or not self.uses_torch)

    @abstractmethod
    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        """Train on the examples. A learner may continue from `start`, an earlier result of its own."""

    def fit_folds(self, x: np.ndarray, classes: int, folds: Sequence[Fold]) -> Iterator[Params]:
        return (self.fit(fold.training_set(x, classes), fold.seed, fold.start) for fold in folds)

    @abstractmethod
    def emit(self, params: Params, graph: Graph, x: str) -> str:
        """Add the nodes that turn the view's value `x` into logits."""

    def logits(self, params: Params, x: np.ndarray) -> np.ndarray:
        """The logits, as (rows, classes). By default the emitted graph computes them, so they are defined once."""
        return run_emitted(partial(self.emit, params), x)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        """The array on this learner's device, with doubles in single precision."""
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        return torch.from_numpy(np.require(array, requirements=("C", "W"))).to(self.device)

    def scaled(self, amount: float) -> int:
        """A number of steps, trees or rows, multiplied by the job's effort."""
        return max(round(amount * self.effort), 2)


class LinearModel(Learner):
    """A learner whose logits are x · weight + bias."""

    def logits(self, params: Params, x: np.ndarray) -> np.ndarray:
        return x @ params["weight"] + params["bias"]

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return graph.op("Gemm", x, params["weight"], params["bias"])


def stacked(parts: Sequence[np.ndarray]) -> np.ndarray:
    """The rows of a view, which may be sparse, one part below the other."""
    return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def run_emitted(emit: Callable[[Graph, str], str], x: np.ndarray) -> np.ndarray:
    """Run on `x` the nodes that `emit` adds to a graph."""
    graph = Graph()
    output = emit(graph, graph.input("x", np.float32, x.shape[1:]))
    session = open_session(graph.finish(z=output))
    batches = (x[start : start + GRAPH_BATCH_ROWS] for start in range(0, len(x), GRAPH_BATCH_ROWS))
    return np.concatenate([session.run(None, {"x": batch})[0] for batch in batches])


def to_array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().contiguous().numpy()
