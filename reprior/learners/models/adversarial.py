"""DANN (Ganin et al., 2016): learn features from which a discriminator cannot tell the source from the target."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from reprior.learners.base import TrainingSet
from reprior.learners.models.custom_objective import ROW_WEIGHTS, CustomObjective
from reprior.learners.models.network import Generator, Objective

DISCRIMINATOR_WIDTH = 128
# The discriminator's learning rate, and the highest that the network itself may have.
DISCRIMINATOR_RATE = 0.004
MOST_RATE = 0.0015
# The class weights are updated this many times, each time by this share of the way. Early estimates reflect the gap
# between the domains more than the label shift, and weights that followed them at once would keep that gap open.
UPDATES = 20
UPDATE_SHARE = 0.1
# This holds the class weights near their last values, the more so where classes are confused.
RIDGE = 0.03


@dataclass(frozen=True, kw_only=True, eq=False)
class Adversarial(CustomObjective):
    """The source's rows are weighted by class (Tachet des Combes et al., 2020).

    Otherwise, under label shift, the only way to fool the discriminator is to pass one class off as another.
    """

    target: np.ndarray
    strength: float

    name = "dann"

    def optimiser(self, network: nn.Module, examples: TrainingSet) -> torch.optim.Optimizer:
        """With momentum or long steps, the network and the discriminator oscillate and end by swapping classes."""
        usual = self.plain.optimiser(network, examples).param_groups
        groups = [{"params": group["params"], "lr": min(group["lr"], MOST_RATE)} for group in usual]
        return torch.optim.AdamW(groups, betas=(0.0, 0.999), fused=True)

    def objective(
        self, network: nn.Module, examples: TrainingSet, optimiser: torch.optim.Optimizer, generator: Generator
    ) -> Objective:
        x = self.tensor(examples.x)
        labels = self.tensor(examples.labels)
        target = self.tensor(self.target)
        # The features are the input of the last linear layer, which a hook keeps at each forward pass.
        head = [layer for layer in network.modules() if isinstance(layer, nn.Linear)][-1]
        last_inputs: dict[nn.Module, torch.Tensor] = {}
        head.register_forward_pre_hook(lambda layer, inputs: last_inputs.update({layer: inputs[0]}))
        discriminator = _discriminator(head.in_features).to(self.device)
        optimiser.add_param_group({"params": discriminator.parameters(), "lr": DISCRIMINATOR_RATE})
        class_weights = ClassWeights(examples.classes, self.device)

        def loss(rows: torch.Tensor, weights: torch.Tensor, done: float) -> torch.Tensor:
            if done * UPDATES >= class_weights.updates + 1:
                class_weights.update()
                network.get_buffer(ROW_WEIGHTS).copy_(class_weights.values[labels])
            target_rows = torch.randint(len(target), rows.shape, device=self.device)
            inputs = self.plain.augment(self.prepare(torch.cat([x[rows], target[target_rows]])))
            source_logits, target_logits = network(inputs).chunk(2)
            class_weights.observe(source_logits, labels[rows], target_logits)
            weights = weights * class_weights.values[labels[rows]]
            # The reversed gradient starts at 0, while the features and the discriminator are still noise.
            features = reverse_gradient(last_inputs[head], self.strength * math.tanh(5 * done))
            on_source, on_target = discriminator(features).squeeze(1).chunk(2)
            domain_loss = functional.softplus(on_source) @ weights + functional.softplus(-on_target).sum()
            return self.plain.losses(source_logits, labels[rows]) @ weights + domain_loss / 2

        return loss


class ClassWeights:
    """Importance weights by BBSE on the latest batches. Before training, the domains' features differ too much."""

    def __init__(self, classes: int, device: torch.device) -> None:
        self.values = torch.ones(classes, device=device)
        self.updates = 0
        self._source_counts = torch.zeros(classes, classes, device=device)  # [label, predicted]
        self._target_counts = torch.zeros(classes, device=device)

    @torch.no_grad()
    def observe(self, source_logits: torch.Tensor, labels: torch.Tensor, target_logits: torch.Tensor) -> None:
        self._source_counts.index_add_(0, labels, source_logits.softmax(dim=1))
        self._target_counts += target_logits.softmax(dim=1).sum(dim=0)

    def update(self) -> None:
        """Move the weights towards what the batches since the last update suggest."""
        class_rows = self._source_counts.sum(dim=1) + 1
        confusion = self._source_counts / class_rows[:, None]
        prior = class_rows / class_rows.sum()
        residual = self._target_counts / self._target_counts.sum() - (prior * self.values) @ confusion
        ridge = RIDGE * torch.eye(len(prior), device=prior.device)
        step = torch.linalg.solve(confusion @ confusion.T + ridge, confusion @ residual) / prior
        weights = (self.values + UPDATE_SHARE * step).clamp(0.05, 20)
        self.values = weights / (weights @ prior)
        self.updates += 1
        self._source_counts.zero_()
        self._target_counts.zero_()


def reverse_gradient(x: torch.Tensor, scale: float) -> torch.Tensor:
    """The same values, whose gradient is multiplied by −scale."""
    return x.detach() - scale * (x - x.detach())


def _discriminator(width: int) -> nn.Module:
    # It normalises the features, so that they cannot fool it by growing.
    normalise = nn.LayerNorm(width, elementwise_affine=False)
    return nn.Sequential(normalise, nn.Linear(width, DISCRIMINATOR_WIDTH), nn.SiLU(), nn.Linear(DISCRIMINATOR_WIDTH, 1))
