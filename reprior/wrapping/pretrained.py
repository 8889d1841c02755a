"""A hub's classifier as an encoder, whose vector is the logits and then the embedding that they come from.

A job runs it as a pipeline of `transformers` does: with its own tokenizer or processor, and with no padding. A served
model has neither those nor torch. What stands in for them is compared with them, and the job is refused if it differs.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn
from torch.nn import functional

from reprior.artifact.graph import open_session
from reprior.artifact.screening import screen_model
from reprior.core.errors import InvalidInputError, UnavailableError
from reprior.features.resizing import whole_pictures
from reprior.features.schema import ImageSchema
from reprior.features.tensors import Tensors
from reprior.io.pictures import Pictures
from reprior.learners.base import to_array
from reprior.learners.export.networks import export_module
from reprior.learners.memory import in_batches, with_batch_that_fits
from reprior.learners.views.embeddings import ENCODER_BATCH_ROWS, Embedding
from reprior.learners.views.encoders import LENGTH, Encoder, has_class_token, pooled_patches
from reprior.learners.views.plain import OnProgress
from reprior.wrapping.hub import unavailable
from reprior.wrapping.hub_processors import Processing
from reprior.wrapping.hub_tokenizers import filler_token, first_unknown_id, portable_tokenizer

# The memory of attention grows with the square of a text's length, so even a model that takes more gets no more.
MOST_TOKENS = 2048
BATCH_TOKENS = 4096
# So many texts are tokenised at once, and sorted into batches.
PART_ROWS = 8192
# Tokenizers that clean a text in Python do so for such things as these.
TRIAL_TEXTS = (
    "One, and two more.",
    "",
    "a",
    "[PAD] <pad> and </s> may be typed",
    " @Ann can't  go!!! See https://example.org/?a=1 #SoSad :-( 😢\nIt’s 3.50 € at the ＣＡＦÉ… 東京です ",
    "A longer text takes other paths through some networks. " * 9,
)
# How far an export's outputs may lie from the network's, as a share of the largest.
TOLERANCE = 1e-3

Inputs = dict[str, Any]


class HubClassifier(Encoder):
    """`forward` takes what the served graph takes, and `run` what the model's own tokenizer or processor gives."""

    free_axes: tuple[int, ...]

    def __init__(self, name: str, outputs: tuple[int, ...]) -> None:
        super().__init__(name)
        self.outputs = list(outputs)

    def run(self, inputs: Inputs) -> torch.Tensor:
        tensors = {name: torch.as_tensor(values, device=self.model.device) for name, values in inputs.items()}
        output = self.model(**tensors, output_hidden_states=True)
        states = output.get("hidden_states") or output["encoder_hidden_states"]
        return torch.cat([output.logits[:, self.outputs], LENGTH * functional.normalize(self.pooled(states[-1]))], 1)

    def pooled(self, states: torch.Tensor) -> torch.Tensor:
        return states.mean(dim=1)

    def score(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        """The vector of each row of a dataset."""
        raise NotImplementedError

    def trials(self) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
        """Inputs of the served graph, each with what it must give."""
        raise NotImplementedError

    @cached_property
    def graph(self) -> onnx.GraphProto:
        with _serving(self.name):
            model = export_module(self, self.example.to(self.model.device), self.free_axes)
            screen_model(model)
            session = open_session(model.SerializeToString())
            for given, expected in self.trials():
                (found,) = session.run(None, {model.graph.input[0].name: given})
                if not np.allclose(found, to_array(expected), rtol=0, atol=TOLERANCE * expected.abs().max().item()):
                    raise ValueError("its export to ONNX gives other scores")
        return model.graph


class TextClassifier(HubClassifier):
    loader = "AutoModelForSequenceClassification"
    free_axes = (1,)

    def __init__(self, name: str, outputs: tuple[int, ...]) -> None:
        super().__init__(name, outputs)
        from transformers import AutoTokenizer

        self.own_tokenizer = AutoTokenizer.from_pretrained(self.folder, trust_remote_code=False)
        self.most_tokens = min(MOST_TOKENS, self.own_tokenizer.model_max_length, _positions(self.model))
        self.tokenizer = portable_tokenizer(self.own_tokenizer, self.most_tokens)
        self.first_unknown_id = first_unknown_id(self.own_tokenizer)
        self.unknown_id = self.own_tokenizer.unk_token_id or 0
        example, *_ = self._encoded(list(TRIAL_TEXTS))
        self.example = torch.tensor([example["input_ids"]])
        self.token_types = example.get("token_type_ids")
        config = self.model.config
        config.use_cache = False
        # GPT-2 refuses a batch unless it has a token for padding. No text holds this one.
        if getattr(config, "pad_token_id", None) is None:
            config.pad_token_id = -1

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        inputs = {"input_ids": torch.where(tokens < self.first_unknown_id, tokens, self.unknown_id)}
        if types := self.token_types:
            # XLNet gives its last token a type of its own, and Funnel its first.
            positions = torch.ones_like(tokens).cumsum(dim=1)
            inner = torch.where(positions == 1, types[0], types[1])
            inputs["token_type_ids"] = torch.where(positions == tokens.shape[1], types[-1], inner)
        return self.run(inputs)

    def score(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        texts = tensors.texts["tokens_0"]
        vectors = []
        for start in range(0, len(texts), PART_ROWS):
            with _serving(self.name):
                encoded = self._encoded(texts[start : start + PART_ROWS])
            by_row: dict[int, np.ndarray] = {}
            for rows in self._unpadded_batches(encoded):
                on_progress((start + len(by_row)) / len(texts))
                by_row |= dict(zip(rows, self._run_rows([encoded[row] for row in rows]), strict=True))
            vectors += [by_row[row] for row in range(len(encoded))]
        return np.stack(vectors)

    def trials(self) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
        for text, inputs in zip(TRIAL_TEXTS, self._encoded(list(TRIAL_TEXTS)), strict=True):
            yield np.array([self.tokenizer.encode(text).ids]), self.run(_stacked([inputs]))

    def _encoded(self, texts: list[str]) -> list[Inputs]:
        """What its own tokenizer makes of each text. Raises ValueError if the served one makes something else."""
        columns = self.own_tokenizer(texts, truncation=True, max_length=self.most_tokens)
        encoded = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
        for text, inputs, served in zip(texts, encoded, self.tokenizer.encode_batch(texts), strict=True):
            if not inputs["input_ids"]:
                filler = {"input_ids": [filler_token(self.own_tokenizer)], "attention_mask": [1]}
                inputs.update({name: filler.get(name, [0]) for name in inputs})
            served_ids = [token if token < self.first_unknown_id else self.unknown_id for token in served.ids]
            if served_ids != inputs["input_ids"]:
                raise ValueError(f"only its own {type(self.own_tokenizer).__name__} splits {text[:60]!r} rightly")
        return encoded

    def _unpadded_batches(self, encoded: list[Inputs]) -> Iterator[list[int]]:
        """The rows of a batch have as many tokens, and for BART's sake as many ends of a sentence."""
        end = self.own_tokenizer.eos_token_id
        alike = defaultdict(list)
        for row, inputs in enumerate(encoded):
            alike[len(inputs["input_ids"]), inputs["input_ids"].count(end)].append(row)
        for (length, _), rows in alike.items():
            size = min(BATCH_TOKENS // length, ENCODER_BATCH_ROWS)
            yield from (rows[start : start + size] for start in range(0, len(rows), size))

    def _run_rows(self, rows: list[Inputs]) -> np.ndarray:
        def run_batch(part: slice) -> torch.Tensor:
            return self.run(_stacked(rows[part])).cpu()

        return to_array(with_batch_that_fits(partial(in_batches, run_batch, len(rows)), len(rows)))


def _stacked(rows: list[Inputs]) -> Inputs:
    return {name: [inputs[name] for inputs in rows] for name in rows[0]}


def _positions(model: Any) -> int:
    """How many tokens it has positions for. RoBERTa and its kin number them from past the token for padding."""
    for name, layer in model.named_modules():
        if name.endswith("position_embeddings") and getattr(layer, "padding_idx", None) is not None:
            return len(layer.weight) - layer.padding_idx - 1
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    return positions if positions > 0 else MOST_TOKENS


class PictureClassifier(HubClassifier):
    loader = "AutoModelForImageClassification"
    free_axes = (0,)

    def __init__(self, name: str, outputs: tuple[int, ...]) -> None:
        super().__init__(name, outputs)
        from transformers import AutoImageProcessor

        self.processor = AutoImageProcessor.from_pretrained(self.folder, trust_remote_code=False)
        processing = Processing.measure(self.processor)
        width, height = processing.size
        self.schema = ImageSchema(height=height, width=width, channels=3, resizing=processing.resizing)
        self.colours = nn.Buffer(torch.tensor(processing.colours).float())
        self.black = nn.Buffer(torch.tensor(processing.black).float())
        noise = np.random.default_rng(0).integers(256, size=(2, 60, 80, 3), dtype=np.uint8)
        self.example = torch.tensor(processing.resizing.pixels(noise, range(2), processing.size, bits=8))
        self.has_class_token = has_class_token(self.model)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.run({"pixel_values": (pixels.float() @ self.colours + self.black).permute(0, 3, 1, 2)})

    def pooled(self, states: torch.Tensor) -> torch.Tensor:
        return pooled_patches(states, self.has_class_token)

    def score(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        content = tensors.dataset.content
        assert isinstance(content, Pictures | np.ndarray)
        rows = range(len(content))

        def run_batch(part: slice) -> torch.Tensor:
            on_progress(part.start / len(rows))
            # One at a time, since a batch of photos at full size may not fit in memory.
            pictures = whole_pictures(content, rows[part], self.schema.bits)
            values = [self.processor(images=picture, return_tensors="pt")["pixel_values"] for picture in pictures]
            return self.run({"pixel_values": torch.cat(values)}).cpu()

        return to_array(with_batch_that_fits(partial(in_batches, run_batch, len(rows)), ENCODER_BATCH_ROWS))

    def trials(self) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
        pixels = self.example[[1, 0, 1]]
        yield pixels.numpy(), self(pixels.to(self.model.device))


@dataclass(frozen=True)
class HubOutputs(Embedding):
    encoder: HubClassifier

    def embed(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        return self.encoder.score(tensors, on_progress)


@lru_cache(maxsize=1)
def hub_classifier(
    name: str, takes: str, outputs: tuple[int, ...], device: torch.device
) -> TextClassifier | PictureClassifier:
    kind = TextClassifier if takes == "text" else PictureClassifier
    with _serving(name):
        classifier = kind(name, outputs).to(device).eval()
    _ = classifier.graph  # One that cannot be served is refused before the rows are scored.
    return classifier


@contextmanager
def _serving(name: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, torch.OutOfMemoryError):
        raise
    except UnavailableError as error:
        raise unavailable(name, str(error.__cause__)[:200]) from error
    except Exception as error:  # Each tokenizer, processor and architecture fails in its own way.
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise InvalidInputError(
            "bad_classifier",
            f"The classifier {name!r} cannot be served as it is: {cause}. "
            "Run it yourself, and upload its scores with kind=scores.",
        ) from error
