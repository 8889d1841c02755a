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


@dataclass(frozen=True)
class TrainingSet:
    x: np.ndarray
    labels: np.ndarray
    weights: np.ndarray  # with a mean of 1
    classes: int  # some may have no rows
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
    view: View
    device: torch.device
    effort: float = 1
    # For training only: every score that is reported comes from float32, as the artifact's do.
    mixed_precision: bool = field(default=False, kw_only=True)

    name: ClassVar[str]
    # False for a user's own scores or classifier, which never saw the source. Those are not cross-fitted.
    trains: ClassVar[bool] = True
    uses_torch: ClassVar[bool] = False
    reflects_single_rows: ClassVar[bool] = False
    # Slow to score with. Such a learner has to earn its vote.
    is_costly: ClassVar[bool] = False
    # Whether, in a pool, one fit to all rows is served in place of the folds'. Learners that draw much at
    # random gain more from their average.
    is_refitted: ClassVar[bool] = False
    # Whether `fit_folds` trains the folds as one model.
    batches_folds: ClassVar[bool] = False
    # Whether it may be fitted in one thread while others are.
    is_thread_safe: ClassVar[bool] = False

    @property
    def fits_beside_others(self) -> bool:
        """A GPU takes its fits in turn."""
        return self.is_thread_safe and (self.device.type == "cpu" or not self.uses_torch)

    @abstractmethod
    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        """A learner may go on from `start`, an earlier result of its own."""

    def fit_folds(self, x: np.ndarray, classes: int, folds: Sequence[Fold]) -> Iterator[Params]:
        return (self.fit(fold.training_set(x, classes), fold.seed, fold.start) for fold in folds)

    @abstractmethod
    def emit(self, params: Params, graph: Graph, x: str) -> str:
        """Add the nodes that turn the view's value `x` into logits."""

    def logits(self, params: Params, x: np.ndarray) -> np.ndarray:
        """(rows, classes). By default through the emitted graph, so that there is one definition."""
        return run_emitted(partial(self.emit, params), x)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        return torch.from_numpy(np.require(array, requirements=("C", "W"))).to(self.device)

    def scaled(self, amount: float) -> int:
        return max(round(amount * self.effort), 2)


def stacked(parts: Sequence[np.ndarray]) -> np.ndarray:
    """The rows of a view, which may be sparse, one part below the other."""
    return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def run_emitted(emit: Callable[[Graph, str], str], x: np.ndarray) -> np.ndarray:
    graph = Graph()
    session = open_session(graph.finish(z=emit(graph, graph.input("x", np.float32, x.shape[1:]))))
    return np.concatenate([session.run(None, {"x": x[i : i + 8192]})[0] for i in range(0, len(x), 8192)])


def to_array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().contiguous().numpy()
