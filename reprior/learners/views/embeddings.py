"""Embeddings from a frozen encoder."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import safetensors.numpy
import torch

from reprior.artifact.graph import Graph
from reprior.features.tensors import Tensors
from reprior.learners.base import to_array
from reprior.learners.memory import in_batches, with_batch_that_fits
from reprior.learners.views.encoders import MOST_TOKENS, Encoder
from reprior.learners.views.plain import OnProgress, Pixels, View

# This is small enough for a CPU's memory with any allowed encoder.
ENCODER_BATCH_ROWS = 32


@dataclass(frozen=True)
class Tokens(View):
    """The token ids of one column of text, all padded to the same length."""

    name: str
    padding: int

    def compute(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        tokens = tensors.tokens(tensors.texts[self.name])
        return np.pad(tokens, [(0, 0), (0, MOST_TOKENS - tokens.shape[1])], constant_values=self.padding)

    def emit(self, graph: Graph) -> str:
        return graph.input(self.name, np.int64, [f"{self.name}_length"])


@dataclass(frozen=True)
class Embedding(View):
    """An encoder's vector for each picture or text. A dataset keeps it in its cache."""

    encoder: Encoder
    raw: Pixels | Tokens

    cost = 20

    def compute(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        texts = tensors.texts[self.raw.name] if isinstance(self.raw, Tokens) else []
        key = f"{self.encoder.fingerprint}-{hashlib.sha256(repr(texts).encode()).hexdigest()[:16]}"
        cached = tensors.dataset.cache.get(key)
        if cached is not None:
            return safetensors.numpy.load(cached)["embedding"]
        embedding = self.embed(tensors, on_progress)
        tensors.dataset.cache[key] = safetensors.numpy.save({"embedding": embedding})
        return embedding

    def embed(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        if isinstance(self.raw, Tokens):
            texts = tensors.texts[self.raw.name]
            # Texts of about the same length share a batch, which then needs little padding.
            order = np.argsort([len(text) for text in texts], kind="stable")
            by_length = [texts[row] for row in order]
            embedding = self._embed(lambda part: tensors.tokens(by_length[part]), len(texts), on_progress)
            return embedding[np.argsort(order)]
        rows = range(len(tensors.dataset))
        return self._embed(lambda part: tensors.take(rows[part])["pixels"], len(rows), on_progress)

    def _embed(self, read: Callable[[slice], np.ndarray], rows: int, on_progress: OnProgress) -> np.ndarray:
        @torch.no_grad()
        def embed_batch(part: slice) -> torch.Tensor:
            on_progress(part.start / rows)
            return self.encoder(torch.tensor(read(part), device=self.encoder.model.device)).cpu()

        return to_array(with_batch_that_fits(lambda size: in_batches(embed_batch, rows, size), ENCODER_BATCH_ROWS))

    def emit(self, graph: Graph) -> str:
        return graph.inline(self.encoder.graph, self.raw.emit(graph))
