"""Load a pretrained encoder of pictures or text, and export it."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import onnx
import torch
from tokenizers import Tokenizer
from torch import nn
from torch.nn import functional

from reprior.artifact.screening import screen_model
from reprior.core.errors import UnavailableError
from reprior.io.hub import model_folder
from reprior.learners.base import to_array
from reprior.learners.export.networks import channels_first, export_module
from reprior.learners.views.pooling import POOLINGS, pooling_of, trained_length

# Longer texts are cut, since the cost of attention grows with the square of the length.
MOST_TOKENS = 256
# The norm of an embedding. It sets the embedding's weight beside standardised columns, whose deviation is 1 each.
LENGTH = 4


class Encoder(nn.Module):
    """A frozen pretrained model that gives a vector for each picture or text."""

    example: torch.Tensor  # a small batch of input
    loader = "AutoModel"  # the class of transformers that loads it

    def __init__(self, name: str) -> None:
        super().__init__()
        import transformers  # It takes seconds to import.

        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        with _loading(name):
            self.folder = model_folder(name)
            # Neither a pickle nor a repository's own code is ever loaded.
            self.model = getattr(transformers, self.loader).from_pretrained(
                self.folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
            )
        self.name = name
        self.model.requires_grad_(False)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of its output for the example, so that no cached embedding outlives a change of weights."""
        with torch.no_grad(), _running(self.name):
            output = self(self.example.to(self.model.device))
        return hashlib.sha256(f"{self.example.shape}".encode() + to_array(output).tobytes()).hexdigest()[:24]

    @cached_property
    def graph(self) -> onnx.GraphProto:
        return self.export(self)

    def export(self, network: nn.Module) -> onnx.GraphProto:
        """`network` takes what this encoder takes, in any number of rows and of tokens."""
        takes_tokens = self.example.ndim == 2
        example = self.example.to(self.model.device)
        with _running(self.name):
            model = export_module(network, example, free_axes=(0, 1) if takes_tokens else (0,))
            # Otherwise the job would succeed, with an artifact that nothing loads.
            screen_model(model)
        return model.graph


class PictureEncoder(Encoder):
    def __init__(self, name: str, small: bool) -> None:
        super().__init__(name)
        from transformers import AutoImageProcessor

        with _loading(name):
            self.processor = AutoImageProcessor.from_pretrained(self.folder, trust_remote_code=False)
            config = getattr(self.processor, "data_config", None)  # Only timm's models have one.
            config = config or {"mean": self.processor.image_mean, "std": self.processor.image_std}
        self.mean = nn.Buffer(torch.tensor(config["mean"]).view(1, 3, 1, 1))
        self.std = nn.Buffer(torch.tensor(config["std"]).view(1, 3, 1, 1))
        self.side = config["input_size"][-1] if "input_size" in config else self.chosen_side(small)
        noise = np.random.default_rng(0).integers(256, size=(2, self.side, self.side, 3), dtype=np.uint8)
        self.example = torch.from_numpy(noise)
        self.has_class_token = has_class_token(self.model)

    def chosen_side(self, small: bool) -> int:
        if self.model.config.model_type in ("dinov2", "resnet"):
            # These take any size. The usual one costs four times as much, and a small picture has no detail for it.
            return 112 if small else 224
        return getattr(self.model.config, "image_size", 224)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        states = self.model(pixel_values=self.normalised(pixels)).last_hidden_state
        return LENGTH * functional.normalize(pooled_patches(states, self.has_class_token))

    def normalised(self, pixels: torch.Tensor) -> torch.Tensor:
        return (channels_first(pixels) - self.mean) / self.std


def has_class_token(model: nn.Module) -> bool:
    return any("cls_token" in key or "class_embedding" in key for key in model.state_dict())


def pooled_patches(states: torch.Tensor, has_class_token: bool) -> torch.Tensor:
    if states.ndim == 4:
        # Convolutional networks put the channels first, and timm's Swin last.
        has_channels_last = states.shape[1] == states.shape[2] != states.shape[3]
        return states.mean(dim=(1, 2) if has_channels_last else (2, 3))
    return states[:, 0] if has_class_token else states.mean(dim=1)


class TextEncoder(Encoder):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.tokenizer = load_tokenizer(name, self.folder)
        self.padding = (self.tokenizer.padding or {})["pad_id"]
        with _loading(name):
            self.pooling = pooling_of(self.folder)
        self.example = torch.tensor([row.ids for row in self.tokenizer.encode_batch(["one", "one and two more"])])

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        mask = (tokens != self.padding).long()
        return self.pooled(self.model(input_ids=tokens, attention_mask=mask).last_hidden_state, mask)

    def pooled(self, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        parts = [POOLINGS[mode](states, mask[..., None]) for mode in self.pooling]
        return LENGTH * functional.normalize(torch.cat(parts, dim=1))


def load_tokenizer(name: str, folder: Path | None = None) -> Tokenizer:
    """With no `folder`, the model's weights are not fetched."""
    from transformers import AutoTokenizer

    with _loading(name):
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
def _as_unavailable(code: str, message: str) -> Iterator[None]:
    """Each loader and architecture fails in its own way. The cause takes the place of `{cause}` in the message."""
    try:
        yield
    except (MemoryError, torch.OutOfMemoryError):
        raise  # These say nothing about the encoder, and another attempt may succeed.
    except Exception as error:
        raise UnavailableError(code, message.replace("{cause}", str(error)[:200])) from error


def _running(name: str) -> AbstractContextManager[None]:
    return _as_unavailable(
        "encoder_unsupported",
        f"The encoder {name!r} cannot be run or exported as an encoder of this input ({{cause}}). "
        "Use one built like DINOv2, ViT or ResNet for pictures, or like BERT for text.",
    )


def _loading(name: str) -> AbstractContextManager[None]:
    return _as_unavailable(
        "encoder_unavailable",
        f"The encoder {name!r} cannot be loaded: {{cause}}. "
        "The learners cnn and resnet18 (for pictures) and linear, mlp and trees need no hub. "
        "Or set REPRIOR_IMAGE_ENCODERS or REPRIOR_TEXT_ENCODERS to a local folder.",
    )
