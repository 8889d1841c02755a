"""Contrastive nonlinear ICA (Hyvärinen et al., 2019) with an invertible network, as in Teshima et al. (2020)."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from reprior.learners.base import Params, to_array

DEPTH = 3
HIDDEN = 16
BATCH_ROWS = 256


class Flow(nn.Module):
    """From rows to their independent components. Linear maps alternate with couplings, and it starts as a rotation."""

    def __init__(self, width: int, draws: torch.Generator) -> None:
        super().__init__()
        self.split = width // 2
        rotations = torch.linalg.qr(torch.randn(DEPTH + 1, width, width, generator=draws))[0]
        # Fixed. Without it, a component that the columns barely show would take most of the steps to find.
        self.whitening = nn.Buffer(torch.eye(width))
        self.mixings = nn.Parameter(rotations.contiguous())
        self.inner = nn.Parameter(torch.randn(DEPTH, self.split + 1, HIDDEN, generator=draws) / self.split**0.5)
        self.outer = nn.Parameter(torch.zeros(DEPTH, HIDDEN, 2 * (width - self.split)))

    @classmethod
    def restored(cls, params: Params) -> Self:
        flow = cls(params["mixings"].shape[1], torch.Generator())
        flow.load_state_dict({name: torch.tensor(value) for name, value in params.items()})
        return flow.requires_grad_(False)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        rows = rows @ self.whitening
        for layer in range(DEPTH):
            kept, moved = (rows @ self.mixings[layer]).tensor_split([self.split], dim=1)
            scale, shift = self._coupling(layer, kept)
            rows = torch.cat([kept, moved * scale + shift], dim=1)
        return rows @ self.mixings[-1]

    def inverse(self, components: torch.Tensor) -> torch.Tensor:
        unmixings = torch.linalg.pinv(self.mixings)
        rows = components @ unmixings[-1]
        for layer in reversed(range(DEPTH)):
            kept, moved = rows.tensor_split([self.split], dim=1)
            scale, shift = self._coupling(layer, kept)
            rows = torch.cat([kept, (moved - shift) / scale], dim=1) @ unmixings[layer]
        return rows @ torch.linalg.inv(self.whitening)

    def _coupling(self, layer: int, kept: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        hidden = torch.addmm(self.inner[layer, -1], kept, self.inner[layer, :-1]).tanh()
        scale, shift = (hidden @ self.outer[layer]).chunk(2, dim=1)
        return scale.tanh().exp(), shift


def train_flows(rows: np.ndarray, domains: np.ndarray, decay: float, steps: list[int], seed: int) -> Iterator[Params]:
    """The network after each of these numbers of steps. A sum of one small function for each component must tell a row
    with its own domain from the row with another."""
    draws = torch.Generator().manual_seed(seed)
    (count, width) = rows.shape
    size = int(domains.max()) + 1
    flow = Flow(width, draws)
    x = torch.tensor(rows, dtype=torch.float32)
    own = torch.tensor(domains)
    variances, axes = torch.linalg.eigh(x.T.cov())
    flow.whitening.copy_(axes / (variances + 1e-3 * variances.mean()).sqrt())
    slopes, biases = (nn.Parameter(torch.randn(width, HIDDEN, generator=draws)) for _ in range(2))
    readout = nn.Parameter(torch.zeros(width * HIDDEN, size))
    levels = nn.Parameter(torch.zeros(size))
    groups: list[dict[str, Any]] = [
        {"params": [flow.inner, flow.outer], "weight_decay": decay},
        {"params": [flow.mixings, slopes, biases, readout, levels]},
    ]
    optimiser = torch.optim.Adam(groups, 0.02, fused=True)
    for step in range(1, max(steps) + 1):
        batch = torch.randint(count, [BATCH_ROWS], generator=draws)
        with torch.enable_grad():
            scores = torch.addmm(levels, (flow(x[batch])[:, :, None] * slopes + biases).relu().flatten(1), readout)
            # All the other domains at once, in place of one drawn at random.
            is_own = functional.one_hot(own[batch], size).float()
            losses = functional.binary_cross_entropy_with_logits(scores, is_own, is_own + (1 - is_own) / (size - 1))
            optimiser.zero_grad()
            (size * losses).backward()
        optimiser.step()
        if step in steps:
            yield {name: to_array(value).copy() for name, value in flow.state_dict().items()}
