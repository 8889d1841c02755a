"""Fully connected networks."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import nn

from reprior.learners.base import Fold, TrainingSet
from reprior.learners.models.batched_perceptrons import BatchedPerceptrons
from reprior.learners.models.network import ALL_COLUMNS, Batch, Generator, Network

LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.1
# Rows with more columns than this get dropout, and others get noise.
WIDE = 200
DROPOUT = 0.2
NOISE = 0.15
# Drawing a batch's noise would cost more than its step, so each step reads a bank of noise from one of these offsets.
BANK_OFFSETS = 2**18
# A classifier of narrow rows learns as well in this share of the steps, if each is this many times as long.
NARROW_STEPS = 0.56
NARROW_STRIDE = 3


class Mlp(Network):
    """Two hidden layers, with noise or dropout on the inputs. The folds train as one batched model."""

    name = "mlp"
    is_thread_safe = True
    scoring_rows = 4096

    @property
    def batches_folds(self) -> bool:
        return True

    def build(self, shape: tuple[int, ...], classes: int) -> nn.Module:
        width = 256 if classes > 50 else 128
        # Wide rows are redundant, and dropping some of their columns keeps a network from relying on a few.
        dropout = nn.Dropout(DROPOUT if shape[0] > WIDE else 0)
        return nn.Sequential(
            dropout,
            nn.Linear(shape[0], width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, classes),
        )

    def budget(self, examples: TrainingSet) -> tuple[int, int]:
        rows = len(examples.x)
        steps = self.scaled(450 * np.clip(rows / 2000, 1, 200) ** 0.5)
        return steps, 128 if rows < 20_000 else 512

    def optimiser(self, network: nn.Module, examples: TrainingSet) -> torch.optim.Optimizer:
        return torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)

    def augment(self, x: torch.Tensor, generator: Generator = None) -> torch.Tensor:
        return x if x.shape[1] > WIDE else x + NOISE * torch.randn_like(x)

    def train_together(
        self, networks: Sequence[nn.Module], x: np.ndarray, folds: Sequence[Fold], first: TrainingSet
    ) -> None:
        steps, batch_rows = self.budget(first)
        learning_rate = LEARNING_RATE
        is_wide = x.shape[1] > WIDE
        columns: np.ndarray | slice = ALL_COLUMNS
        if is_wide:
            # A column that is always 0, as a picture's corner or a rare word, would never get a gradient.
            columns = _filled_columns(x, folds)
            _ignore_other_columns(networks, folds, columns)
        else:
            steps = math.ceil(NARROW_STEPS * steps)
            learning_rate *= NARROW_STRIDE
        width = len(x[0, columns])
        stack = BatchedPerceptrons(networks, columns)
        batches = self.fold_batches(x, folds, batch_rows, columns)
        bank = torch.empty(BANK_OFFSETS + len(folds) * batch_rows * width, device=self.device)
        bank = bank.bernoulli_(1 - DROPOUT) / (1 - DROPOUT) if is_wide else bank.normal_(std=NOISE)
        for step, offset in enumerate(torch.randint(BANK_OFFSETS, [steps]).tolist()):
            batch, labels = next(batches)
            noise = bank[offset : offset + batch.numel()].view_as(batch)
            batch = batch.mul_(noise) if is_wide else batch.add_(noise)
            stack.set_gradients(batch, labels, self.label_smoothing)
            stack.step(learning_rate * self.learning_rate_share(step / steps), WEIGHT_DECAY)
        stack.write_back()


def _filled_columns(x: np.ndarray, folds: Sequence[Fold]) -> np.ndarray:
    """Those that are not 0 in some row that a fold trains on."""
    is_used = np.zeros(len(x), bool)
    for fold in folds:
        is_used[fold.rows] = True
    return np.flatnonzero(np.any(x, axis=0, where=is_used[:, None]))


def _ignore_other_columns(networks: Sequence[nn.Module], folds: Sequence[Fold], columns: np.ndarray) -> None:
    """In a new network they would keep their random weights, and add noise to a target's row that fills them."""
    for network, fold in zip(networks, folds, strict=True):
        if not fold.start:
            first = next(layer for layer in network.modules() if isinstance(layer, nn.Linear))
            others = np.setdiff1d(np.arange(first.in_features), columns)
            first.weight.detach()[:, others] = 0


class PaperMlp(Network):
    """The network that reproduces the ALS paper's baseline. It is undertrained.

    It has 256 hidden units, and trains with SGD for 20 epochs times `effort`. Grey pixels run from 0 to 1, and colours
    from −1 to 1.
    """

    name = "paper-mlp"
    label_smoothing = 0
    scoring_rows = 4096

    def build(self, shape: tuple[int, ...], classes: int) -> nn.Module:
        return nn.Sequential(nn.Linear(shape[0], 256), nn.ReLU(), nn.Linear(256, classes))

    def budget(self, examples: TrainingSet) -> tuple[int, int]:
        return self.scaled(20 * math.ceil(len(examples.x) / 64)), 64

    def optimiser(self, network: nn.Module, examples: TrainingSet) -> torch.optim.Optimizer:
        return torch.optim.SGD(network.parameters(), 0.01, momentum=0.5, weight_decay=5e-4, fused=True)

    def learning_rate_share(self, done: float) -> float:
        return 1

    def batches(self, weights: torch.Tensor, size: int, generator: Generator = None) -> Iterator[Batch]:
        """Plain epochs, with the weights in the loss, as in the paper's Eq. 5."""
        while True:
            for rows in torch.randperm(len(weights), generator=generator).to(self.device).split(size):
                yield rows, weights[rows]
