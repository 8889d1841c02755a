"""Convolutional networks, trained from scratch on small random changes of the pictures."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from reprior.artifact.graph import Graph
from reprior.learners.base import Params, TrainingSet
from reprior.learners.devices import training_precision
from reprior.learners.export.networks import channels_first, emit_channels_first
from reprior.learners.models.network import Draws, Network

# The most that a picture is turned or sheared (radians), scaled, and moved (half-widths).
TURN = 0.15
ZOOM = 0.1
MOVE = 0.1


class Cnn(Network):
    name = "cnn"
    label_smoothing = 0.05
    is_thread_safe = True

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        """With random numbers of its own, and no dropout, so that the folds can train at the same time."""
        with self._seeded(seed):
            network = self._starting_network(examples, start)
        with training_precision():
            self.train(network, examples, torch.Generator().manual_seed(seed))
        return self._params(network, examples)

    def build(self, shape: tuple[int, ...], classes: int) -> nn.Module:
        def block(before: int, after: int, size: int = 3, stride: int = 1) -> list[nn.Module]:
            convolution = nn.Conv2d(before, after, size, stride, size // 2, bias=False)
            return [convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]

        height, width, channels = shape
        layers = [*block(channels, 24, 5, 2 if min(height, width) >= 20 else 1), *block(24, 48, 3, 2), *block(48, 64)]
        layers += [nn.MaxPool2d(3, 2, 1), nn.Flatten()]
        with torch.no_grad():
            features = nn.Sequential(*layers).eval()(torch.zeros(1, channels, height, width)).shape[1]
        return nn.Sequential(*layers, nn.Linear(features, classes)).to(memory_format=torch.channels_last)

    def budget(self, examples: TrainingSet) -> tuple[int, int]:
        return self.scaled(400 * np.clip(len(examples.x) / 2000, 1, 400) ** 0.35), 64 if len(
            examples.x
        ) < 20_000 else 128

    def optimiser(self, network: nn.Module, examples: TrainingSet) -> torch.optim.Optimizer:
        return torch.optim.AdamW(network.parameters(), 0.006, weight_decay=0.1, fused=True)

    def prepare(self, x: torch.Tensor) -> torch.Tensor:
        return channels_first(x)

    def perturb(self, x: torch.Tensor, draws: Draws = None) -> torch.Tensor:
        """No mirroring: that would turn some classes into others. Some pictures get almost no change."""
        ranges = torch.tensor([[ZOOM, TURN, MOVE], [TURN, ZOOM, MOVE]])
        strength = (1.5 * torch.rand(len(x), 1, 1, generator=draws)) * ranges
        moves = torch.eye(2, 3) + strength * (2 * torch.rand(strength.shape, generator=draws) - 1)
        grid = functional.affine_grid(moves.to(x.device), list(x.shape), align_corners=False)
        moved = functional.grid_sample(x, grid, padding_mode="border", align_corners=False)
        return moved.contiguous(memory_format=torch.channels_last)

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return super().emit(params, graph, emit_channels_first(graph, x))


class ResNet18(Cnn):
    name = "resnet18"

    def build(self, shape: tuple[int, ...], classes: int) -> nn.Module:
        from torchvision.models import resnet18  # It takes seconds to import.

        network = resnet18(num_classes=classes, zero_init_residual=True)
        network.conv1 = nn.Conv2d(shape[2], 64, 7, 2, 3, bias=False)
        return network.to(memory_format=torch.channels_last)

    def budget(self, examples: TrainingSet) -> tuple[int, int]:
        return self.scaled(max(400, 30 * len(examples.x) / 128)), 128

    def optimiser(self, network: nn.Module, examples: TrainingSet) -> torch.optim.Optimizer:
        return torch.optim.AdamW(network.parameters(), 0.003, weight_decay=0.1, fused=True)
