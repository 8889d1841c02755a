"""Train one of the networks on an objective that also looks at target rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import nn

from reprior.learners.base import Learner, TrainingSet
from reprior.learners.models.network import Batch, Generator, Network
from reprior.learners.models.perceptrons import Mlp

# The name of the buffer, and of the fit's parameter, that holds the weight that each training row ended with.
ROW_WEIGHTS = "row_weights"


def as_network(learner: Learner) -> Network:
    """A perceptron stands in for a learner that has no batches to weigh and no features to align."""
    return learner if isinstance(learner, Network) else Mlp(learner.view, learner.device, learner.effort)


@dataclass(frozen=True, kw_only=True, eq=False)
class CustomObjective(Network):
    """A subclass defines `objective`, which must keep the network's buffer `ROW_WEIGHTS` up to date.

    All else is left to `plain`, which can therefore run and export the parameters.
    """

    plain: Network

    def train(self, network: nn.Module, examples: TrainingSet, generator: Generator = None) -> None:
        network.register_buffer(ROW_WEIGHTS, torch.ones_like(self.tensor(examples.weights)))
        super().train(network, examples, generator)

    def trained_state(self, network: nn.Module) -> dict[str, torch.Tensor]:
        return self.plain.trained_state(network) | {ROW_WEIGHTS: network.get_buffer(ROW_WEIGHTS)}

    def build(self, shape: tuple[int, ...], classes: int) -> nn.Module:
        return self.plain.build(shape, classes)

    def budget(self, examples: TrainingSet) -> tuple[int, int]:
        return self.plain.budget(examples)

    def optimiser(self, network: nn.Module, examples: TrainingSet) -> torch.optim.Optimizer:
        return self.plain.optimiser(network, examples)

    def learning_rate_share(self, done: float) -> float:
        return self.plain.learning_rate_share(done)

    def start_training(self, network: nn.Module) -> None:
        self.plain.start_training(network)

    def prepare(self, x: torch.Tensor) -> torch.Tensor:
        return self.plain.prepare(x)

    def batches(self, weights: torch.Tensor, size: int, generator: Generator = None) -> Iterator[Batch]:
        return self.plain.batches(weights, size, generator)
