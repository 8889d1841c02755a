"""Dynamic importance weighting (Fang et al., 2020): weigh each batch so that its losses look like the target's."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional

from reprior.learners.base import TrainingSet
from reprior.learners.models.custom_objective import ROW_WEIGHTS, CustomObjective
from reprior.learners.models.network import Generator, Objective

# This keeps one row from taking over its batch.
MOST_WEIGHT = 50
# The kernel's bandwidth, in standard deviations of the losses.
BANDWIDTH = 0.1
# Stopping early keeps the weights smooth.
MATCHING_STEPS = 5
# Rows are not weighted in the first epoch, or in this share of training if that is shorter.
LONGEST_WARM_UP = 0.2


@dataclass(frozen=True, kw_only=True, eq=False)
class DynamicallyWeighted(CustomObjective):
    # Labelled target rows: the paper's validation set. Training on them would take their losses to 0.
    guide: TrainingSet

    name = "diw"

    def objective(
        self, network: nn.Module, examples: TrainingSet, optimiser: torch.optim.Optimizer, generator: Generator
    ) -> Objective:
        x = self.tensor(examples.x)
        labels = self.tensor(examples.labels)
        target_x = self.tensor(self.guide.x)
        target_labels = self.tensor(self.guide.labels)
        steps, batch_rows = self.budget(examples)
        warm_up = min(len(x) / batch_rows / steps, LONGEST_WARM_UP)
        mean_weights = network.get_buffer(ROW_WEIGHTS)
        visits = torch.zeros_like(mean_weights)

        @torch.no_grad()
        def importance_weights(rows: torch.Tensor) -> torch.Tensor:
            target_rows = torch.randperm(len(target_x), device=self.device)[:batch_rows]
            network.eval()
            logits = network(self.prepare(torch.cat([x[rows], target_x[target_rows]])))
            self.start_training(network)
            both_labels = torch.cat([labels[rows], target_labels[target_rows]])
            losses = functional.cross_entropy(logits, both_labels, reduction="none")
            weights = match_losses(losses[: len(rows)], losses[len(rows) :])
            visits[rows] += 1
            mean_weights[rows] = mean_weights[rows].lerp(weights, 1 / visits[rows])
            return weights

        def loss(rows: torch.Tensor, weights: torch.Tensor, done: float) -> torch.Tensor:
            if done >= warm_up:
                weights = weights * importance_weights(rows)
            logits = network(self.plain.augment(self.prepare(x[rows])))
            return self.plain.losses(logits, labels[rows]) @ weights

        return loss


def match_losses(source: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """Kernel mean matching in one dimension: bounded weights that make the source's losses most like the target's."""
    count = len(source)
    losses = torch.cat([source, target])
    losses = losses / (BANDWIDTH * losses.std() + 1e-6)
    kernel = (-0.5 * (losses[:count, None] - losses).square()).clamp(min=-30).exp()
    gram = kernel[:, :count]
    kappa = count * kernel[:, count:].mean(dim=1)
    # The row sums bound the curvature, so a gradient step that is divided by them never overshoots. The first step
    # gives the ratio of two kernel density estimates.
    row_sums = gram.sum(dim=1)
    weights = torch.ones_like(source)
    for _ in range(MATCHING_STEPS):
        weights = weights.addcdiv(kappa - gram @ weights, row_sums).clamp(0, MOST_WEIGHT)
    return weights
