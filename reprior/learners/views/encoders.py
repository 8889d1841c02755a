"""Load a pretrained encoder of pictures or text, and export it."""

import hashlib
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import onnx
import torch
from tokenizers import Tokenizer
from torch import nn
from torch.nn import functional

from reprior.artifact.graph import OPSETS
from reprior.artifact.screening import screen_model
from reprior.core.errors import UnavailableError
from reprior.io.hub import model_folder
from reprior.learners.base import to_array
from reprior.learners.export.networks import channels_first
from reprior.learners.views.pooling import POOLINGS, pooling_of, trained_length

# Longer texts are cut, since attention's cost grows with the square.
MOST_TOKENS = 256
# An embedding's length, beside standardised columns whose deviation is 1 each.
LENGTH = 4
# These say nothing about the encoder, and another attempt may pass.
OUT_OF_MEMORY = (MemoryError, torch.OutOfMemoryError)


class Encoder(nn.Module):
    """Raw input in, one vector a row out."""

    example: torch.Tensor
    loader = "AutoModel"

    def __init__(self, name: str) -> None:
        super().__init__()
        import transformers  # It takes seconds to import.

        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        with _needing(name):
            self.folder = model_folder(name)
            # Neither a pickle nor a repository's own code is ever loaded.
            self.model = getattr(transformers, self.loader).from_pretrained(
                self.folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
            )
        self.name = name
        self.model.requires_grad_(False)

    @cached_property
    def fingerprint(self) -> str:
        """Of what it computes, so that a cached embedding cannot outlive a change of weights."""
        with torch.no_grad(), _fitting(self.name):
            answer = self(self.example.to(self.model.device))
        return hashlib.sha256(f"{self.example.shape}".encode() + to_array(answer).tobytes()).hexdigest()[:24]

    @cached_property
    def graph(self) -> onnx.GraphProto:
        return self.export(self)

    def export(self, network: nn.Module) -> onnx.GraphProto:
        """`network` takes what this encoder takes, in any number of rows and of tokens."""
        free = dict.fromkeys((0, 1) if self.example.ndim == 2 else (0,), torch.export.Dim.DYNAMIC)
        example = self.example.to(self.model.device)
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"), _fitting(self.name):
            program = torch.onnx.export(
                network, (example,), dynamic_shapes=(free,), opset_version=OPSETS[""], verbose=False
            )
            assert program is not None
            model = program.model_proto
            # Otherwise the job would succeed, with an artifact that nothing loads.
            screen_model(model)
        return model.graph


class PictureEncoder(Encoder):
    def __init__(self, name: str, small: bool) -> None:
        super().__init__(name)
        from transformers import AutoImageProcessor

        with _needing(name):
            self.processor = processor = AutoImageProcessor.from_pretrained(self.folder, trust_remote_code=False)
            config = getattr(processor, "data_config", None) or {
                "mean": processor.image_mean,
                "std": processor.image_std,
            }
        self.mean, self.std = (nn.Buffer(torch.tensor(config[key]).view(1, 3, 1, 1)) for key in ("mean", "std"))
        self.side = config["input_size"][-1] if "input_size" in config else self.chosen_side(small)
        pattern = np.random.default_rng(0).integers(256, size=(2, self.side, self.side, 3), dtype=np.uint8)
        self.example = torch.from_numpy(pattern)
        self.has_class_token = any("cls_token" in key or "class_embedding" in key for key in self.model.state_dict())

    def chosen_side(self, small: bool) -> int:
        if self.model.config.model_type in ("dinov2", "resnet"):
            # They take any size. Small pictures hold no detail for the usual one, which costs four times as much.
            return 112 if small else 224
        return getattr(self.model.config, "image_size", 224)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.pooled(self.model(pixel_values=self.normalised(pixels)).last_hidden_state)

    def normalised(self, pixels: torch.Tensor) -> torch.Tensor:
        return (channels_first(pixels) - self.mean) / self.std

    def pooled(self, states: torch.Tensor) -> torch.Tensor:
        if states.ndim == 4:
            # Convolutional networks put the channels first, and timm's Swin last.
            pooled = states.mean(dim=(1, 2) if states.shape[1] == states.shape[2] != states.shape[3] else (2, 3))
        else:
            pooled = states[:, 0] if self.has_class_token else states.mean(dim=1)
        return LENGTH * functional.normalize(pooled)


class TextEncoder(Encoder):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.tokenizer = load_tokenizer(name, self.folder)
        self.padding = (self.tokenizer.padding or {})["pad_id"]
        with _needing(name):
            self.pooling = pooling_of(self.folder)
        self.example = torch.tensor([row.ids for row in self.tokenizer.encode_batch(["one", "one and two more"])])

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        mask = (tokens != self.padding).long()
        return self.pooled(self.model(input_ids=tokens, attention_mask=mask).last_hidden_state, mask)

    def pooled(self, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return LENGTH * functional.normalize(
            torch.cat([POOLINGS[mode](states, mask[..., None]) for mode in self.pooling], dim=1)
        )


def load_tokenizer(name: str, folder: Path | None = None) -> Tokenizer:
    """With no `folder`, the model's weights are not fetched."""
    from transformers import AutoTokenizer

    with _needing(name):
        folder = folder or model_folder(name, with_weights=False)
        wrapped = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        tokenizer = Tokenizer.from_str(wrapped.backend_tokenizer.to_str())
        tokenizer.enable_truncation(min(MOST_TOKENS, wrapped.model_max_length, trained_length(folder) or MOST_TOKENS))
    tokenizer.enable_padding(pad_id=wrapped.pad_token_id or 0, pad_token=wrapped.pad_token or "")
    return tokenizer


@lru_cache(maxsize=2)
def picture_encoder(name: str, small: bool, device: torch.device) -> PictureEncoder:
    return PictureEncoder(name, small).to(device).eval()


@lru_cache(maxsize=2)
def text_encoder(name: str, device: torch.device) -> TextEncoder:
    return TextEncoder(name).to(device).eval()


@contextmanager
def _fitting(name: str) -> Iterator[None]:
    try:
        yield
    except OUT_OF_MEMORY:
        raise
    except Exception as error:  # Each architecture fails in its own way.
        raise UnavailableError(
            "encoder_unsupported",
            f"The encoder {name!r} cannot be run or exported as an encoder of this input ({str(error)[:200]}). "
            "Use one built like DINOv2, ViT or ResNet for pictures, or like BERT for text.",
        ) from error


@contextmanager
def _needing(name: str) -> Iterator[None]:
    try:
        yield
    except OUT_OF_MEMORY:
        raise
    except Exception as error:  # The loaders raise many types.
        raise UnavailableError(
            "encoder_unavailable",
            f"The encoder {name!r} cannot be loaded: {str(error)[:200]}. "
            "The learners cnn and resnet18 (for pictures) and linear, mlp and trees need no hub. "
            "Or set REPRIOR_IMAGE_ENCODERS or REPRIOR_TEXT_ENCODERS to a local folder.",
        ) from error
