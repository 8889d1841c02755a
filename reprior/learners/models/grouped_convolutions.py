"""Train the folds' convolutional networks as one, whose groups of channels never mix.

A GPU spends a small network's step on launching its kernels, so the folds share those.
"""

from collections.abc import Sequence

import torch
from torch import nn


class GroupedConvolutions(nn.Module):
    """Networks of one shape: convolutions, batch norms and layers with no weights, and then one linear layer."""

    def __init__(self, networks: Sequence[nn.Module]) -> None:
        super().__init__()
        self._count = len(networks)
        # For each depth, the layers that the networks have there.
        self._originals = list(zip(*(network.children() for network in networks), strict=True))
        self.layers = nn.ModuleList(_grouped(layers[0], self._count) for layers in self._originals)
        self.to(next(networks[0].parameters()).device).to(memory_format=torch.channels_last)
        for joined, parts in self._tensors():
            joined.copy_(torch.cat(parts).view(joined.shape))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """From (networks, rows, channels, height, width) to logits as (networks, rows, classes)."""
        x = x.transpose(0, 1).flatten(1, 2).contiguous(memory_format=torch.channels_last)
        *body, head = self.layers
        for layer in body:
            x = layer(x)
        return head(x[..., None]).view(len(x), self._count, -1).transpose(0, 1)

    def write_back(self) -> None:
        """Copy the trained values into the networks."""
        for joined, parts in self._tensors():
            for part, values in zip(parts, joined.chunk(self._count), strict=True):
                part.copy_(values.reshape(part.shape))

    def _tensors(self) -> list[tuple[torch.Tensor, list[torch.Tensor]]]:
        """Each weight or running statistic, with the networks' own that it joins."""
        return [
            (joined, [original.state_dict()[name] for original in originals])
            for layer, originals in zip(self.layers, self._originals, strict=True)
            for name, joined in layer.state_dict().items()
            if joined.ndim
        ]


def _grouped(layer: nn.Module, count: int) -> nn.Module:
    match layer:
        case nn.Conv2d():
            channels = (count * layer.in_channels, count * layer.out_channels)
            return nn.Conv2d(*channels, layer.kernel_size, layer.stride, layer.padding, groups=count, bias=False)  # type: ignore[arg-type]
        case nn.BatchNorm2d():
            return nn.BatchNorm2d(count * layer.num_features)
        case nn.Linear():
            return nn.Conv1d(count * layer.in_features, count * layer.out_features, kernel_size=1, groups=count)
    return layer
