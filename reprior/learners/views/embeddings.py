"""Embeddings from a frozen encoder."""

import hashlib
from dataclasses import dataclass

import numpy as np
import safetensors.numpy
import torch

from reprior.artifact.graph import Graph
from reprior.features.tensors import Tensors
from reprior.learners.base import to_array
from reprior.learners.memory import in_batches, with_batch_that_fits
from reprior.learners.views.encoders import MOST_TOKENS, Encoder
from reprior.learners.views.plain import Pixels, Tick, View

# Small enough for a CPU's memory with any allowed encoder.
ENCODER_BATCH_ROWS = 32


@dataclass(frozen=True)
class Tokens(View):
    name: str
    padding: int

    def compute(self, tensors: Tensors, tick: Tick) -> np.ndarray:
        tokens = tensors.tokens(tensors.texts[self.name])
        return np.pad(tokens, [(0, 0), (0, MOST_TOKENS - tokens.shape[1])], constant_values=self.padding)

    def emit(self, graph: Graph) -> str:
        return graph.input(self.name, np.int64, [f"{self.name}_length"])


@dataclass(frozen=True)
class Embedding(View):
    encoder: Encoder
    raw: Pixels | Tokens

    cost = 20

    def compute(self, tensors: Tensors, tick: Tick) -> np.ndarray:
        texts = tensors.texts[self.raw.name] if isinstance(self.raw, Tokens) else []
        key = f"{self.encoder.fingerprint}-{hashlib.sha256(repr(texts).encode()).hexdigest()[:16]}"
        if (cached := tensors.dataset.cache.get(key)) is not None:
            return safetensors.numpy.load(cached)["embedding"]
        rows = len(tensors.dataset)
        # Texts of like length share a batch, which then needs little padding.
        order = np.argsort([len(text) for text in texts], kind="stable") if texts else np.arange(rows)
        ordered = [texts[row] for row in order] if texts else []

        @torch.no_grad()
        def embed(part: slice) -> torch.Tensor:
            tick(part.start / rows)
            batch = tensors.tokens(ordered[part]) if texts else tensors.take(range(rows)[part])["pixels"]
            return self.encoder(torch.tensor(batch, device=self.encoder.model.device)).cpu()

        in_order = with_batch_that_fits(lambda size: in_batches(embed, rows, size), ENCODER_BATCH_ROWS)
        embedding = to_array(in_order)[np.argsort(order)]
        tensors.dataset.cache[key] = safetensors.numpy.save({"embedding": embedding})
        return embedding

    def emit(self, graph: Graph) -> str:
        return graph.inline(self.encoder.graph, self.raw.emit(graph))
