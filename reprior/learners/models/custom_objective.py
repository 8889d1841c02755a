"""Train one of the networks on an objective that also looks at target rows."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import nn
from torch.nn import functional

from reprior.learners.base import Learner, TrainingSet
from reprior.learners.memory import with_batch_that_fits
from reprior.learners.models.network import Draws, Network
from reprior.learners.models.perceptrons import Mlp

# Among a fit's parameters: the weight that each of the training set's rows ended with.
ROW_WEIGHTS = "row_weights"

# From a batch's rows, their loss weights and the share of training that is done, to the sum of their losses.
Objective = Callable[[torch.Tensor, torch.Tensor, float], torch.Tensor]


def as_network(learner: Learner) -> Network:
    """A perceptron stands in for a learner that has no batches to weigh and no features to align."""
    return learner if isinstance(learner, Network) else Mlp(learner.view, learner.device, learner.effort)


@dataclass(frozen=True, kw_only=True, eq=False)
class CustomObjective(Network):
    """Only the objective differs from `plain`'s, so `plain` can run and export the parameters."""

    plain: Network

    @abstractmethod
    def objective(self, network: nn.Module, examples: TrainingSet, optimiser: torch.optim.Optimizer) -> Objective:
        """It keeps the network's buffer `ROW_WEIGHTS` up to date, and may give the optimiser more parameters."""

    def train(self, network: nn.Module, examples: TrainingSet, draws: Draws = None) -> None:
        weights = self.tensor(examples.weights)
        network.register_buffer(ROW_WEIGHTS, torch.ones_like(weights))
        (steps, size) = self.budget(examples)
        optimiser = self.optimiser(network, examples)
        objective = self.objective(network, examples, optimiser)
        self.plain.start_training(network)

        def set_gradients(rows: torch.Tensor, loss_weights: torch.Tensor, done: float, at_once: int) -> int:
            optimiser.zero_grad()
            for part, part_weights in zip(rows.split(at_once), loss_weights.split(at_once), strict=True):
                (objective(part, part_weights, done) / len(rows)).backward()
            return at_once

        at_once = size
        for step, batch in zip(
            self._schedule(optimiser, steps), self.plain.batches(weights, size, draws), strict=False
        ):
            at_once = with_batch_that_fits(partial(set_gradients, *batch, step / steps), at_once)
            optimiser.step()

    def losses(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(logits, labels, reduction="none", label_smoothing=self.plain.label_smoothing)

    def build(self, shape: tuple[int, ...], classes: int) -> nn.Module:
        return self.plain.build(shape, classes)

    def budget(self, examples: TrainingSet) -> tuple[int, int]:
        return self.plain.budget(examples)

    def optimiser(self, network: nn.Module, examples: TrainingSet) -> torch.optim.Optimizer:
        return self.plain.optimiser(network, examples)

    def rate(self, done: float) -> float:
        return self.plain.rate(done)

    def prepare(self, x: torch.Tensor) -> torch.Tensor:
        return self.plain.prepare(x)

    def trained_state(self, network: nn.Module) -> dict[str, torch.Tensor]:
        return self.plain.trained_state(network) | {ROW_WEIGHTS: network.get_buffer(ROW_WEIGHTS)}
