"""The training loop that the neural learners share."""

import threading
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from reprior.artifact.graph import Graph
from reprior.core.errors import InvalidInputError
from reprior.learners.base import Learner, Params, TrainingSet, to_array
from reprior.learners.devices import training_precision
from reprior.learners.export.networks import emit_module
from reprior.learners.memory import in_batches, with_batch_that_fits

Batch = tuple[torch.Tensor, torch.Tensor]  # rows, and their loss weights
# A fit's own random numbers, on the CPU. None is torch's random state, which all threads share: hence the lock.
Draws = torch.Generator | None
_DRAWING = threading.RLock()


class Network(Learner):
    uses_torch = True
    label_smoothing: ClassVar[float] = 0.01
    scoring_rows: ClassVar[int] = 256

    @abstractmethod
    def build(self, shape: tuple[int, ...], classes: int) -> nn.Module:
        """An untrained network for rows of this shape."""

    @abstractmethod
    def budget(self, examples: TrainingSet) -> tuple[int, int]:
        """Steps, and rows a step."""

    @abstractmethod
    def optimiser(self, network: nn.Module, examples: TrainingSet) -> torch.optim.Optimizer: ...

    def rate(self, done: float) -> float:
        """The share of the full learning rate: a short warm-up, then a straight line to zero."""
        return min(0.1 + done / 0.1, 1, (1 - done) / 0.8)

    def start_training(self, network: nn.Module) -> None:
        network.train()

    def prepare(self, x: torch.Tensor) -> torch.Tensor:
        return x

    def perturb(self, x: torch.Tensor, draws: Draws = None) -> torch.Tensor:
        return x

    def wanted(self, examples: TrainingSet) -> np.ndarray:
        return examples.labels

    def losses(self, outputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(outputs, wanted, reduction="none", label_smoothing=self.label_smoothing)

    def batches(self, weights: torch.Tensor, size: int, draws: Draws = None) -> Iterator[Batch]:
        """Rows are drawn by weight, evenly. A loss weight does little once a network fits its training set."""
        bounds = (weights / weights.sum()).cumsum(0)
        ones = weights.new_ones(size)
        count = max(len(weights) // size, 1) * size
        while True:
            points = ((torch.randperm(count, generator=draws) + torch.rand(1, generator=draws)) / count).to(self.device)
            for rows in torch.searchsorted(bounds, points).clamp_(max=len(weights) - 1).split(size):
                yield rows, ones

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        with self._seeded(seed), training_precision():
            network = self._starting_network(examples, start)
            self.train(network, examples)
        return self._params(network, examples)

    def _starting_network(self, examples: TrainingSet, start: Params | None) -> nn.Module:
        return self.restore(start) if start else self.build(examples.x.shape[1:], examples.classes).to(self.device)

    def _params(self, network: nn.Module, examples: TrainingSet) -> Params:
        params = {name: to_array(value) for name, value in self.trained_state(network).items()}
        if not all(np.isfinite(value).all() for value in params.values()):
            raise InvalidInputError("diverged", f"Training `{self.name}` diverged. Use the learner `auto`.")
        return params | {"shape": np.array([*examples.x.shape[1:], examples.classes])}

    def _schedule(self, optimiser: torch.optim.Optimizer, steps: int) -> Iterator[int]:
        full_rates = [group["lr"] for group in optimiser.param_groups]
        for step in range(steps):
            for group, full in zip(optimiser.param_groups, full_rates, strict=True):
                group["lr"] = full * self.rate(step / steps)
            yield step

    def train(self, network: nn.Module, examples: TrainingSet, draws: Draws = None) -> None:
        x, labels, weights = map(self.tensor, (examples.x, self.wanted(examples), examples.weights))
        (steps, size) = self.budget(examples)
        optimiser = self.optimiser(network, examples)
        self.start_training(network)

        def set_gradients(rows: torch.Tensor, loss_weights: torch.Tensor, at_once: int) -> int:
            optimiser.zero_grad()
            for part, part_weights in zip(rows.split(at_once), loss_weights.split(at_once), strict=True):
                batch = self.perturb(self.prepare(x[part]), draws)
                # bfloat16 has float32's range, so it needs no loss scaling.
                with torch.autocast(self.device.type, torch.bfloat16) if self.mixed_precision else nullcontext():
                    logits = network(batch)
                (self.losses(logits.float(), labels[part]) @ part_weights / len(rows)).backward()
            return at_once

        at_once = size
        for _, batch in zip(self._schedule(optimiser, steps), self.batches(weights, size, draws), strict=False):
            at_once = with_batch_that_fits(partial(set_gradients, *batch), at_once)
            optimiser.step()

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
        def score(size: int) -> torch.Tensor:
            return in_batches(lambda rows: network(self.prepare(self.tensor(x[rows]))), len(x), size)

        return to_array(with_batch_that_fits(score, self.scoring_rows))

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return emit_module(self.restore(params), graph, x)

    @contextmanager
    def _seeded(self, seed: int) -> Iterator[None]:
        """The caller's own random state is left as it was."""
        gpus = [self.device] if self.device.type == "cuda" else []
        with _DRAWING, torch.random.fork_rng(gpus):
            torch.manual_seed(seed)
            yield
