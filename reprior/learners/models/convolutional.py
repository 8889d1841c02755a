"""Convolutional networks, trained from scratch on pictures that are moved a little at random."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from reprior.artifact.graph import Graph
from reprior.learners.base import Fold, Params, TrainingSet
from reprior.learners.devices import training_precision
from reprior.learners.export.networks import channels_first, emit_channels_first
from reprior.learners.models.grouped_convolutions import GroupedConvolutions
from reprior.learners.models.network import Generator, Network

# The ranges of the random affine maps: of rotation and shear in radians, of scale, and of translation in half-widths.
ROTATION = 0.15
ZOOM = 0.1
TRANSLATION = 0.1


class Cnn(Network):
    """A small convolutional network, trained from scratch on pictures with small turns, zooms and moves."""

    name = "cnn"
    label_smoothing = 0.05
    is_thread_safe = True

    @property
    def batches_folds(self) -> bool:
        """On a CPU that takes 60% longer than a fold on each core."""
        return self.device.type != "cpu"

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        """Training has a generator of its own and no dropout, so that the folds can train in parallel."""
        with self._seeded(seed):
            network = self._starting_network(examples, start)
        with training_precision():
            self.train(network, examples, torch.Generator().manual_seed(seed))
        return self._params(network, examples)

    def train_together(
        self, networks: Sequence[nn.Module], x: np.ndarray, folds: Sequence[Fold], first: TrainingSet
    ) -> None:
        stack = GroupedConvolutions(networks)
        steps, batch_rows = self.budget(first)
        optimiser = self.optimiser(stack, first)
        schedule = self._schedule(optimiser, steps)
        with training_precision():
            for pixels, labels in islice(self.fold_batches(x, folds, batch_rows), steps):
                inputs = self.augment(self.prepare(pixels.flatten(0, 1)))
                with self.precision():
                    logits = stack(inputs.unflatten(0, labels.shape))
                optimiser.zero_grad()
                (self.losses(logits.flatten(0, 1).float(), labels.flatten()).sum() / batch_rows).backward()
                optimiser.step()
                schedule.step()
        stack.write_back()

    def build(self, shape: tuple[int, ...], classes: int) -> nn.Module:
        height, width, channels = shape
        layers = [
            *_convolution_block(channels, 24, size=5, stride=2 if min(height, width) >= 20 else 1),
            *_convolution_block(24, 48, size=3, stride=2),
            *_convolution_block(48, 64, size=3, stride=1),
            nn.MaxPool2d(kernel_size=3, stride=2, padding=1),
            nn.Flatten(),
        ]
        with torch.no_grad():
            features = nn.Sequential(*layers).eval()(torch.zeros(1, channels, height, width)).shape[1]
        return nn.Sequential(*layers, nn.Linear(features, classes)).to(memory_format=torch.channels_last)

    def budget(self, examples: TrainingSet) -> tuple[int, int]:
        rows = len(examples.x)
        steps = self.scaled(400 * np.clip(rows / 2000, 1, 400) ** 0.35)
        return steps, 64 if rows < 20_000 else 128

    def optimiser(self, network: nn.Module, examples: TrainingSet) -> torch.optim.Optimizer:
        return torch.optim.AdamW(network.parameters(), 0.006, weight_decay=0.1, fused=True)

    def prepare(self, x: torch.Tensor) -> torch.Tensor:
        return channels_first(x)

    def augment(self, x: torch.Tensor, generator: Generator = None) -> torch.Tensor:
        """A random affine map, which for some pictures is slight. Mirroring would turn some classes into others."""
        ranges = torch.tensor([[ZOOM, ROTATION, TRANSLATION], [ROTATION, ZOOM, TRANSLATION]])
        limits = (1.5 * torch.rand(len(x), 1, 1, generator=generator)) * ranges
        maps = torch.eye(2, 3) + limits * (2 * torch.rand(limits.shape, generator=generator) - 1)
        grid = functional.affine_grid(maps.to(x.device), list(x.shape), align_corners=False)
        moved = functional.grid_sample(x, grid, padding_mode="border", align_corners=False)
        return moved.contiguous(memory_format=torch.channels_last)

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return super().emit(params, graph, emit_channels_first(graph, x))


class ResNet18(Cnn):
    """ResNet-18, trained from scratch on pictures with small turns, zooms and moves."""

    name = "resnet18"

    @property
    def batches_folds(self) -> bool:
        return False

    def build(self, shape: tuple[int, ...], classes: int) -> nn.Module:
        from torchvision.models import resnet18  # It takes seconds to import.

        network = resnet18(num_classes=classes, zero_init_residual=True)
        network.conv1 = nn.Conv2d(shape[2], 64, kernel_size=7, stride=2, padding=3, bias=False)
        return network.to(memory_format=torch.channels_last)

    def budget(self, examples: TrainingSet) -> tuple[int, int]:
        return self.scaled(max(400, 30 * len(examples.x) / 128)), 128

    def optimiser(self, network: nn.Module, examples: TrainingSet) -> torch.optim.Optimizer:
        return torch.optim.AdamW(network.parameters(), 0.003, weight_decay=0.1, fused=True)


def _convolution_block(inputs: int, outputs: int, size: int, stride: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
