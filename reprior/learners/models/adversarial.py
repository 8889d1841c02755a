"""DANN (Ganin et al., 2016): learn features from which a discriminator cannot tell the source from the target."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from reprior.learners.base import TrainingSet
from reprior.learners.models.custom_objective import ROW_WEIGHTS, CustomObjective, Objective

# The width of the network that tells source from target.
HIDDEN = 128
# The most that the network learns at, and what the discriminator does.
MOST_RATE = 0.0015
DISCRIMINATOR_RATE = 0.004
# The class weights move this many times, by this share of the way. Early estimates reflect the gap between the sides
# more than the classes, and weights that follow them at once keep that gap from closing.
ESTIMATES = 20
PACE = 0.1
# Holds the class weights near their last values where classes are confused.
RIDGE = 0.03


@dataclass(frozen=True, kw_only=True, eq=False)
class Adversarial(CustomObjective):
    """The source's side is weighted by class (Tachet des Combes et al., 2020).

    Otherwise, under label shift, the only way to fool the discriminator is to pass one class off as another.
    """

    target: np.ndarray
    strength: float

    name = "dann"

    def optimiser(self, network: nn.Module, examples: TrainingSet) -> torch.optim.Optimizer:
        """With momentum or long steps the two players circle each other, and end by swapping classes."""
        usual = self.plain.optimiser(network, examples).param_groups
        groups = [{"params": group["params"], "lr": min(group["lr"], MOST_RATE)} for group in usual]
        return torch.optim.AdamW(groups, betas=(0.0, 0.999), fused=True)

    def objective(self, network: nn.Module, examples: TrainingSet, optimiser: torch.optim.Optimizer) -> Objective:
        x, labels, target = map(self.tensor, (examples.x, examples.labels, self.target))
        head = [layer for layer in network.modules() if isinstance(layer, nn.Linear)][-1]
        features: dict[nn.Module, torch.Tensor] = {}
        head.register_forward_pre_hook(lambda layer, inputs: features.update({layer: inputs[0]}))
        discriminator = _discriminator(head.in_features).to(self.device)
        optimiser.add_param_group({"params": discriminator.parameters(), "lr": DISCRIMINATOR_RATE})
        shift = ClassShift(examples.classes, self.device)
        estimates = 1

        def loss(rows: torch.Tensor, weights: torch.Tensor, done: float) -> torch.Tensor:
            nonlocal estimates
            if done * ESTIMATES >= estimates:
                network.get_buffer(ROW_WEIGHTS).copy_(shift.estimate()[labels])
                estimates += 1
            others = torch.randint(len(target), rows.shape, device=self.device)
            own, theirs = network(self.plain.perturb(self.prepare(torch.cat([x[rows], target[others]])))).chunk(2)
            shift.count(own, labels[rows], theirs)
            weights = weights * shift.weights[labels[rows]]
            # The pull starts at 0, while the features and the discriminator are still noise.
            sides = discriminator(reverse_gradient(features[head], self.strength * math.tanh(5 * done)))
            as_source, as_target = sides.squeeze(1).chunk(2)
            confusion = functional.softplus(as_source) @ weights + functional.softplus(-as_target).sum()
            return self.losses(own, labels[rows]) @ weights + confusion / 2

        return loss


class ClassShift:
    """BBSE on the batches since the last estimate. One made before training would rest on features that differ."""

    def __init__(self, classes: int, device: torch.device) -> None:
        self.weights = torch.ones(classes, device=device)
        self._joint = torch.zeros(classes, classes, device=device)  # [label, predicted]
        self._target = torch.zeros(classes, device=device)

    @torch.no_grad()
    def count(self, source_logits: torch.Tensor, labels: torch.Tensor, target_logits: torch.Tensor) -> None:
        self._joint.index_add_(0, labels, source_logits.softmax(dim=1))
        self._target += target_logits.softmax(dim=1).sum(dim=0)

    def estimate(self) -> torch.Tensor:
        """The ridge holds the weights near their last values, the more so where classes are confused."""
        rows = self._joint.sum(dim=1) + 1
        confusion = self._joint / rows[:, None]
        prior = rows / rows.sum()
        missed = self._target / self._target.sum() - (prior * self.weights) @ confusion
        ridge = RIDGE * torch.eye(len(rows), device=rows.device)
        move = torch.linalg.solve(confusion @ confusion.T + ridge, confusion @ missed) / prior
        weights = (self.weights + PACE * move).clamp(0.05, 20)
        self.weights = weights / (weights @ prior)
        self._joint.zero_()
        self._target.zero_()
        return self.weights


def reverse_gradient(x: torch.Tensor, scale: float) -> torch.Tensor:
    """The same values, whose gradient is multiplied by −scale."""
    return x.detach() - scale * (x - x.detach())


def _discriminator(width: int) -> nn.Module:
    # On one scale, so that the features cannot win by growing.
    scaled = nn.LayerNorm(width, elementwise_affine=False)
    return nn.Sequential(scaled, nn.Linear(width, HIDDEN), nn.SiLU(), nn.Linear(HIDDEN, 1))
