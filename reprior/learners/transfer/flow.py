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
    """A map from rows to their independent components, in which linear maps alternate with affine couplings."""

    def __init__(self, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.split = width // 2
        rotations, _ = torch.linalg.qr(torch.randn(DEPTH + 1, width, width, generator=generator))
        # The whitening is not trained. Without it, a component that the columns barely show is slow to be found.
        self.whitening = nn.Buffer(torch.eye(width))
        self.mixings = nn.Parameter(rotations.contiguous())
        # Each coupling is a small network. Its outer layer starts at 0, so the flow starts as a rotation.
        self.inner = nn.Parameter(torch.randn(DEPTH, self.split + 1, HIDDEN, generator=generator) / self.split**0.5)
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
    """Train a flow, and give its parameters after each of these numbers of steps.

    A classifier, which is a sum of one small function of each component, must tell a row paired with its own domain
    from the row paired with another. It does best when the components are independent within each domain.
    """
    generator = torch.Generator().manual_seed(seed)
    width = rows.shape[1]
    domain_count = int(domains.max()) + 1
    x = torch.tensor(rows, dtype=torch.float32)
    row_domains = torch.tensor(domains)
    flow = Flow(width, generator)
    variances, axes = torch.linalg.eigh(x.T.cov())
    flow.whitening.copy_(axes / (variances + 1e-3 * variances.mean()).sqrt())
    hidden_weight = nn.Parameter(torch.randn(width, HIDDEN, generator=generator))
    hidden_bias = nn.Parameter(torch.randn(width, HIDDEN, generator=generator))
    output_weight = nn.Parameter(torch.zeros(width * HIDDEN, domain_count))
    output_bias = nn.Parameter(torch.zeros(domain_count))
    groups: list[dict[str, Any]] = [
        {"params": [flow.inner, flow.outer], "weight_decay": decay},
        {"params": [flow.mixings, hidden_weight, hidden_bias, output_weight, output_bias]},
    ]
    optimiser = torch.optim.Adam(groups, 0.02, fused=True)

    def loss(batch: torch.Tensor) -> torch.Tensor:
        hidden = (flow(x[batch])[:, :, None] * hidden_weight + hidden_bias).relu()
        logits = torch.addmm(output_bias, hidden.flatten(1), output_weight)
        # The paper draws one other domain at random. Here all the others share that one's weight.
        is_own = functional.one_hot(row_domains[batch], domain_count).float()
        weights = is_own + (1 - is_own) / (domain_count - 1)
        return domain_count * functional.binary_cross_entropy_with_logits(logits, is_own, weights)

    for step in range(1, max(steps) + 1):
        optimiser.zero_grad()
        with torch.enable_grad():
            loss(torch.randint(len(x), [BATCH_ROWS], generator=generator)).backward()
        optimiser.step()
        if step in steps:
            yield {name: to_array(value).copy() for name, value in flow.state_dict().items()}
