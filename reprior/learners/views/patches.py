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
from reprior.learners.views.plain import OnProgress, Pixels, View

# k-means fits this many filters to this many patches, which come from the source's first pictures.
FILTERS = 80
PATCHES = 20_000
PICTURES = 5000
# A filter's response counts as far as it exceeds this.
THRESHOLD = 0.25
# The responses are averaged over the cells of a grid with this many cells to a side.
GRID = 4
BATCH_ROWS = 32


class _SquareRoot(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.sqrt(x)


class PatchFeatures(View):
    cost = 1

    def __init__(self, pixels: Pixels, source: Tensors, device: torch.device) -> None:
        self.pixels = pixels
        self.device = device
        pictures = source.take(range(min(len(source.dataset), PICTURES)))["pixels"]
        sides = np.array(pictures.shape[1:3])
        patch_side = int(np.clip(sides.min() // 4, 1, 7))
        filters = _typical_patches(pictures, patch_side)
        filters = np.r_[filters, -filters]
        convolution = nn.utils.skip_init(nn.Conv2d, pictures.shape[3], len(filters), patch_side)
        convolution.load_state_dict({"weight": torch.tensor(filters), "bias": torch.full([len(filters)], -THRESHOLD)})
        pooling = _grid_pooling(sides - patch_side + 1)
        self.network = nn.Sequential(convolution, nn.ReLU(inplace=True), pooling, nn.Flatten(), _SquareRoot())
        self.network.to(device)

    def compute(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        rows = range(len(tensors.dataset))

        @torch.no_grad()
        def features_of(part: slice) -> torch.Tensor:
            on_progress(part.start / len(rows))
            pixels = torch.tensor(tensors.take(rows[part])["pixels"], device=self.device)
            return self.network(channels_first(pixels)).cpu()

        return to_array(in_batches(features_of, len(rows), BATCH_ROWS))

    def emit(self, graph: Graph) -> str:
        return emit_module(self.network, graph, emit_channels_first(graph, self.pixels.emit(graph)))


def _grid_pooling(sides: np.ndarray) -> nn.AvgPool2d:
    """Averages over cells that overlap, and that cover the whole of a picture with these sides."""
    strides = (sides // (GRID + 0.4)).astype(int).clip(1)
    cell_sides = (sides - (GRID - 1) * strides).clip(1)
    return nn.AvgPool2d(tuple(cell_sides.tolist()), tuple(strides.tolist()))


def _typical_patches(pictures: np.ndarray, side: int) -> np.ndarray:
    """Spherical k-means on whitened patches. The centres become convolution filters, with the whitening folded in."""
    rng = np.random.default_rng(0)
    windows = sliding_window_view(pictures, (side, side), axis=(1, 2))
    picture, top, left = (rng.integers(count, size=PATCHES) for count in windows.shape[:3])
    patches = windows[picture, top, left].reshape(PATCHES, -1) / 255
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(patches.T)))
    whitening = (axes / np.sqrt(variances.clip(0) + 0.1 * variances.mean() + 1e-8)) @ axes.T
    whitened = (patches @ whitening).astype(np.float32)
    centres = rng.standard_normal((FILTERS, whitened.shape[1]), np.float32)
    for _ in range(10):
        projections = whitened @ centres.T
        magnitudes = np.abs(projections)
        is_nearest = magnitudes == magnitudes.max(axis=1, keepdims=True)
        centres = centres + (projections * is_nearest).T @ whitened
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    return (centres @ whitening).reshape(FILTERS, -1, side, side).astype(np.float32)
