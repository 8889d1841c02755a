"""Dynamic importance weighting (Fang et al., 2020): weigh each batch so that its losses look like the target's."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional

from reprior.learners.base import TrainingSet
from reprior.learners.models.custom_objective import ROW_WEIGHTS, CustomObjective, Objective

# Keeps one row from taking over its batch.
MOST_WEIGHT = 50
# In deviations of the losses.
BANDWIDTH = 0.1
# Stopping early keeps the weights smooth.
MATCHING_STEPS = 5
# As a share of training, where one epoch would take longer.
LONGEST_WARM_UP = 0.2


@dataclass(frozen=True, kw_only=True, eq=False)
class DynamicallyWeighted(CustomObjective):
    # Labelled target rows. They are not trained on, which would take their losses to 0.
    guide: TrainingSet

    name = "diw"

    def objective(self, network: nn.Module, examples: TrainingSet, optimiser: torch.optim.Optimizer) -> Objective:
        x, labels, guide_x, guide_labels = map(
            self.tensor, (examples.x, examples.labels, self.guide.x, self.guide.labels)
        )
        (steps, size) = self.budget(examples)
        means = network.get_buffer(ROW_WEIGHTS)
        visits = torch.zeros_like(means)
        first_epoch = min(len(x) / size / steps, LONGEST_WARM_UP)

        @torch.no_grad()
        def weigh(rows: torch.Tensor) -> torch.Tensor:
            guides = torch.randperm(len(guide_x), device=self.device)[:size]
            logits = network.eval()(self.prepare(torch.cat([x[rows], guide_x[guides]])))
            self.plain.start_training(network)
            losses = functional.cross_entropy(logits, torch.cat([labels[rows], guide_labels[guides]]), reduction="none")
            weights = match_losses(losses[: len(rows)], losses[len(rows) :])
            visits[rows] += 1
            means[rows] = means[rows].lerp(weights, 1 / visits[rows])
            return weights

        def loss(rows: torch.Tensor, weights: torch.Tensor, done: float) -> torch.Tensor:
            if done >= first_epoch:
                weights = weights * weigh(rows)
            return self.losses(network(self.plain.perturb(self.prepare(x[rows]))), labels[rows]) @ weights

        return loss


def match_losses(own: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """KMM in one dimension: the weights, within their bounds, that make `own` most like a sample of `wanted`."""
    both = torch.cat([own, wanted])
    both = both / (BANDWIDTH * both.std() + 1e-6)
    kernel = (-0.5 * (both[: len(own), None] - both).square()).clamp(min=-30).exp()
    gram = kernel[:, : len(own)]
    goal = len(own) * kernel[:, len(own) :].mean(dim=1)
    # The row sums bound the curvature, so a step divided by them never overshoots. The first gives a ratio of KDEs.
    weights = torch.ones_like(own)
    sums = gram.sum(dim=1)
    for _ in range(MATCHING_STEPS):
        weights = weights.addcdiv(goal - gram @ weights, sums).clamp(0, MOST_WEIGHT)
    return weights
