"""Embeddings from a frozen encoder."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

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
# A CPU encodes this many tokens at a time for each of its threads. More would not stay in its cache.
TOKENS_FOR_A_THREAD = 320
# The pixels of a picture that count as one token.
PATCH_PIXELS = 14 * 14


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
        """Each distinct text or picture goes through the encoder once."""
        if isinstance(self.raw, Tokens):
            return self._embed_texts(tensors, tensors.texts[self.raw.name], on_progress)
        return self._embed_pictures(tensors, on_progress)

    def _embed_texts(self, tensors: Tensors, texts: list[str], on_progress: OnProgress) -> np.ndarray:
        distinct = list(dict.fromkeys(texts))
        # Texts of about the same length share a batch, which then needs little padding.
        by_length = [distinct[position] for position in np.argsort(tensors.token_counts(distinct), kind="stable")]
        batches = (tensors.tokens(by_length[part]) for part in _parts(len(distinct), on_progress))
        vectors = dict(zip(by_length, chain.from_iterable(map(self._encode, batches)), strict=True))
        return np.stack([vectors[text] for text in texts])

    def _embed_pictures(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        rows = range(len(tensors.dataset))
        digests = []
        vectors: dict[bytes, np.ndarray] = {}
        for part in _parts(len(rows), on_progress):
            pictures = tensors.take(rows[part])["pixels"]
            digests += [hashlib.sha256(picture.tobytes()).digest() for picture in pictures]
            new = {key: picture for key, picture in zip(digests[part], pictures, strict=True) if key not in vectors}
            if new:
                vectors.update(zip(new, self._encode(np.stack(list(new.values()))), strict=True))
        return np.stack([vectors[key] for key in digests])

    @torch.no_grad()
    def _encode(self, batch: np.ndarray) -> np.ndarray:
        def encode(part: slice) -> torch.Tensor:
            return self.encoder(torch.tensor(batch[part], device=self.encoder.model.device))

        return to_array(with_batch_that_fits(partial(in_batches, encode, len(batch)), self._rows_at_once(batch)))

    def _rows_at_once(self, batch: np.ndarray) -> int:
        if self.encoder.model.device.type != "cpu":
            return len(batch)
        row_tokens = batch.shape[1] if isinstance(self.raw, Tokens) else batch.shape[1] * batch.shape[2] / PATCH_PIXELS
        parts = math.ceil(len(batch) * row_tokens / (TOKENS_FOR_A_THREAD * torch.get_num_threads()))
        return math.ceil(len(batch) / max(parts, 1))

    def emit(self, graph: Graph) -> str:
        return graph.inline(self.encoder.graph, self.raw.emit(graph))


def _parts(rows: int, on_progress: OnProgress) -> Iterator[slice]:
    for start in range(0, rows, ENCODER_BATCH_ROWS):
        on_progress(start / rows)
        yield slice(start, start + ENCODER_BATCH_ROWS)
