"""Picture features learned without labels: responses to typical patches (Coates et al., 2011)."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn

from reprior.artifact.graph import Graph
from reprior.features.tensors import Tensors
from reprior.learners.base import to_array
from reprior.learners.export.networks import channels_first, emit_channels_first, emit_module
from reprior.learners.memory import in_batches
from reprior.learners.views.plain import Pixels, Tick, View

# k-means centres, the patches that they are fitted to, and the side of the grid that responses are averaged over.
FILTERS = 80
SAMPLES = 20_000
GRID = 4


class _Root(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.sqrt(x)


class PatchFeatures(View):
    cost = 1

    def __init__(self, pixels: Pixels, source: Tensors, device: torch.device) -> None:
        self.pixels = pixels
        self.device = device
        pictures = source.take(range(min(len(source.dataset), 5000)))["pixels"]
        sides = np.array(pictures.shape[1:3])
        size = int(np.clip(sides.min() // 4, 1, 7))
        filters = _typical_patches(pictures, size)
        responses = nn.utils.skip_init(nn.Conv2d, pictures.shape[3], 2 * len(filters), size)
        responses.load_state_dict(
            {"weight": torch.tensor(np.r_[filters, -filters]), "bias": torch.full([2 * len(filters)], -0.25)}
        )
        # Overlapping cells that cover the whole picture.
        sides = sides - size + 1
        stride = (sides // (GRID + 0.4)).astype(int).clip(1)
        pool = nn.AvgPool2d(tuple((sides - (GRID - 1) * stride).clip(1).tolist()), tuple(stride.tolist()))
        self.network = nn.Sequential(responses, nn.ReLU(inplace=True), pool, nn.Flatten(), _Root()).to(device)

    def compute(self, tensors: Tensors, tick: Tick) -> np.ndarray:
        every = range(len(tensors.dataset))

        @torch.no_grad()
        def respond(rows: slice) -> torch.Tensor:
            tick(rows.start / len(every))
            pixels = torch.tensor(tensors.take(every[rows])["pixels"], device=self.device)
            return self.network(channels_first(pixels)).cpu()

        return to_array(in_batches(respond, len(every), 32))

    def emit(self, graph: Graph) -> str:
        return emit_module(self.network, graph, emit_channels_first(graph, self.pixels.emit(graph)))


def _typical_patches(pictures: np.ndarray, size: int) -> np.ndarray:
    """Spherical k-means on whitened patches, as convolution filters with the whitening folded in."""
    rng = np.random.default_rng(0)
    windows = sliding_window_view(pictures, (size, size), axis=(1, 2))
    patches = windows[tuple(rng.integers(n, size=SAMPLES) for n in windows.shape[:3])].reshape(SAMPLES, -1) / 255
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(patches.T)))
    whitening = (vectors / np.sqrt(values.clip(0) + 0.1 * values.mean() + 1e-8)) @ vectors.T
    whitened = (patches @ whitening).astype(np.float32)
    centres = rng.standard_normal((FILTERS, whitened.shape[1]), np.float32)
    for _ in range(10):
        matches = whitened @ centres.T
        strengths = np.abs(matches)
        centres = centres + (matches * (strengths == strengths.max(axis=1, keepdims=True))).T @ whitened
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    return (centres @ whitening).reshape(FILTERS, -1, size, size).astype(np.float32)
