"""The training loop that the neural learners share."""

import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from itertools import islice
from typing import ClassVar

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.optim.lr_scheduler import LambdaLR

from reprior.artifact.graph import Graph
from reprior.core.errors import InvalidInputError
from reprior.learners.base import Fold, Learner, Params, TrainingSet, to_array
from reprior.learners.devices import training_precision
from reprior.learners.export.networks import emit_module
from reprior.learners.memory import in_batches, with_batch_that_fits

Batch = tuple[torch.Tensor, torch.Tensor]  # the rows' positions, and their weights in the loss
# It takes a batch and the share of training that is done, and gives the sum of the batch's losses.
Objective = Callable[[torch.Tensor, torch.Tensor, float], torch.Tensor]
# A fit's own source of random numbers, on the CPU. None stands for torch's random state.
Generator = torch.Generator | None
ALL_COLUMNS = slice(None)
# All threads share torch's random state, so a fit holds this lock while it draws from that.
_RANDOM_STATE_LOCK = threading.RLock()


class Network(Learner):
    """A subclass defines the architecture, the budget and the optimiser, and may change any other step."""

    uses_torch = True
    label_smoothing: ClassVar[float] = 0.01
    scoring_rows: ClassVar[int] = 256

    @abstractmethod
    def build(self, shape: tuple[int, ...], classes: int) -> nn.Module:
        """An untrained network for rows of this shape."""

    @abstractmethod
    def budget(self, examples: TrainingSet) -> tuple[int, int]:
        """The number of steps, and of rows in a batch."""

    @abstractmethod
    def optimiser(self, network: nn.Module, examples: TrainingSet) -> torch.optim.Optimizer: ...

    def learning_rate_share(self, done: float) -> float:
        """A short warm-up, and later a straight line to zero. `done` is the share of training that is done."""
        return min(0.1 + done / 0.1, 1, (1 - done) / 0.8)

    def start_training(self, network: nn.Module) -> None:
        network.train()

    def prepare(self, x: torch.Tensor) -> torch.Tensor:
        """Turn rows of the view into the network's input."""
        return x

    def augment(self, x: torch.Tensor, generator: Generator = None) -> torch.Tensor:
        """Change the network's input at random, for training."""
        return x

    def wanted(self, examples: TrainingSet) -> np.ndarray:
        """The targets that `losses` compares the outputs with."""
        return examples.labels

    def losses(self, outputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(outputs, wanted, reduction="none", label_smoothing=self.label_smoothing)

    def batches(self, weights: torch.Tensor, size: int, generator: Generator = None) -> Iterator[Batch]:
        """Rows are drawn by weight, by systematic sampling. A weight in the loss does little once a network fits."""
        cumulative = (weights / weights.sum()).cumsum(0)
        ones = weights.new_ones(size)
        count = max(len(weights) // size, 1) * size
        while True:
            levels = (torch.randperm(count, generator=generator) + torch.rand(1, generator=generator)) / count
            epoch = torch.searchsorted(cumulative, levels.to(self.device)).clamp_(max=len(weights) - 1)
            for rows in epoch.split(size):
                yield rows, ones

    def fold_batches(
        self, x: np.ndarray, folds: Sequence[Fold], size: int, columns: np.ndarray | slice = ALL_COLUMNS
    ) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """A batch of each fold's: its rows as (folds, size, ...), and their labels as (folds, size)."""
        # The folds' rows are listed one fold after another. Only rows that some fold uses go to the device.
        used, positions = np.unique(np.concatenate([fold.rows for fold in folds]), return_inverse=True)
        used_x = self.tensor(np.ascontiguousarray(x[used][:, columns]))
        rows = self.tensor(positions)
        labels = self.tensor(np.concatenate([fold.labels for fold in folds]))
        fold_starts = self.tensor(np.cumsum([0, *(len(fold.rows) for fold in folds[:-1])]))[:, None]
        samplers = [self.batches(self.tensor(fold.weights), size) for fold in folds]
        while True:
            drawn = torch.stack([next(sampler)[0] for sampler in samplers]) + fold_starts
            yield used_x.index_select(0, rows[drawn].flatten()).unflatten(0, drawn.shape), labels[drawn]

    def precision(self) -> AbstractContextManager[object]:
        """For a forward pass in training. bfloat16 has float32's range, so it needs no loss scaling."""
        return torch.autocast(self.device.type, torch.bfloat16) if self.mixed_precision else nullcontext()

    def objective(
        self, network: nn.Module, examples: TrainingSet, optimiser: torch.optim.Optimizer, generator: Generator
    ) -> Objective:
        """What training minimises. An objective that has parameters of its own adds them to the optimiser."""
        x = self.tensor(examples.x)
        targets = self.tensor(self.wanted(examples))

        def loss(rows: torch.Tensor, weights: torch.Tensor, done: float) -> torch.Tensor:
            inputs = self.augment(self.prepare(x[rows]), generator)
            with self.precision():
                outputs = network(inputs)
            return self.losses(outputs.float(), targets[rows]) @ weights

        return loss

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        with self._seeded(seed), training_precision():
            network = self._starting_network(examples, start)
            self.train(network, examples)
        return self._params(network, examples)

    def fit_folds(self, x: np.ndarray, classes: int, folds: Sequence[Fold]) -> Iterator[Params]:
        if not self.batches_folds:
            return super().fit_folds(x, classes, folds)
        first = folds[0].training_set(x, classes)
        with self._seeded(folds[0].seed):
            networks = [self._starting_network(first, fold.start) for fold in folds]
            self.train_together(networks, x, folds, first)
        return (self._params(network, first) for network in networks)

    def train_together(
        self, networks: Sequence[nn.Module], x: np.ndarray, folds: Sequence[Fold], first: TrainingSet
    ) -> None:
        """A learner that batches its folds trains their networks here. The `first` fold's rows set the budget."""
        raise NotImplementedError

    def train(self, network: nn.Module, examples: TrainingSet, generator: Generator = None) -> None:
        steps, batch_rows = self.budget(examples)
        optimiser = self.optimiser(network, examples)
        objective = self.objective(network, examples, optimiser, generator)
        schedule = self._schedule(optimiser, steps)
        self.start_training(network)

        def set_gradients(rows: torch.Tensor, weights: torch.Tensor, done: float, rows_at_once: int) -> int:
            """A batch that does not fit in the device's memory has its gradient summed in parts."""
            optimiser.zero_grad()
            for part, part_weights in zip(rows.split(rows_at_once), weights.split(rows_at_once), strict=True):
                (objective(part, part_weights, done) / len(rows)).backward()
            return rows_at_once

        batches = self.batches(self.tensor(examples.weights), batch_rows, generator)
        rows_at_once = batch_rows
        for step, (rows, weights) in enumerate(islice(batches, steps)):
            rows_at_once = with_batch_that_fits(partial(set_gradients, rows, weights, step / steps), rows_at_once)
            optimiser.step()
            schedule.step()

    def trained_state(self, network: nn.Module) -> dict[str, torch.Tensor]:
        return network.state_dict()

    def restore(self, params: Params) -> nn.Module:
        *shape, classes = params["shape"].tolist()
        with self._seeded(0):
            network = self.build(tuple(shape), classes)
        network.load_state_dict({name: torch.tensor(value) for name, value in params.items()}, strict=False)
        return network.to(self.device).eval()

    def logits(self, params: Params, x: np.ndarray) -> np.ndarray:
        network = self.restore(params)

        @torch.no_grad()
        def score(batch_rows: int) -> torch.Tensor:
            return in_batches(lambda rows: network(self.prepare(self.tensor(x[rows]))), len(x), batch_rows)

        return to_array(with_batch_that_fits(score, self.scoring_rows))

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return emit_module(self.restore(params), graph, x)

    def _starting_network(self, examples: TrainingSet, start: Params | None) -> nn.Module:
        return self.restore(start) if start else self.build(examples.x.shape[1:], examples.classes).to(self.device)

    def _params(self, network: nn.Module, examples: TrainingSet) -> Params:
        params = {name: to_array(value) for name, value in self.trained_state(network).items()}
        if not all(np.isfinite(value).all() for value in params.values()):
            raise InvalidInputError("diverged", f"Training `{self.name}` diverged. Use the learner `auto`.")
        return params | {"shape": np.array([*examples.x.shape[1:], examples.classes])}

    def _schedule(self, optimiser: torch.optim.Optimizer, steps: int) -> LambdaLR:
        return LambdaLR(optimiser, lambda step: self.learning_rate_share(step / steps))

    @contextmanager
    def _seeded(self, seed: int) -> Iterator[None]:
        """Seed torch's random state, and afterwards put back the caller's."""
        gpus = [self.device] if self.device.type == "cuda" else []
        with _RANDOM_STATE_LOCK, torch.random.fork_rng(gpus):
            torch.manual_seed(seed)
            yield
