"""A hub's classifier as an encoder, whose vector is the logits and then the embedding that they come from."""

from functools import lru_cache
from typing import Any

import torch

from reprior.core.errors import UnavailableError
from reprior.features.schema import ImageSchema
from reprior.learners.views.encoders import PictureEncoder, TextEncoder
from reprior.wrapping.hub import unavailable

# Few classifiers of text take more, and some count their special tokens' positions as well.
MOST_TOKENS = 512
# Pillow's number for it, and timm's name.
BILINEAR = (2, "bilinear")


class TextClassifier(TextEncoder):
    loader = "AutoModelForSequenceClassification"

    def __init__(self, name: str, outputs: tuple[int, ...]) -> None:
        super().__init__(name)
        self.outputs = list(outputs)
        positions = getattr(self.model.config, "max_position_embeddings", MOST_TOKENS)
        self.tokenizer.enable_truncation(min(positions, MOST_TOKENS))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        mask = (tokens != self.padding).long()
        output = self.model(input_ids=tokens, attention_mask=mask, output_hidden_states=True)
        return torch.cat([output.logits[:, self.outputs], self.pooled(output.hidden_states[-1], mask)], dim=1)


class PictureClassifier(PictureEncoder):
    loader = "AutoModelForImageClassification"

    def __init__(self, name: str, outputs: tuple[int, ...]) -> None:
        super().__init__(name, small=False)
        self.outputs = list(outputs)

    def chosen_side(self, small: bool) -> int:
        """The side that it was trained at."""
        config = self.processor.to_dict()
        is_cropped = config.get("do_center_crop") and config.get("crop_size")
        return _side(config["crop_size"] if is_cropped else config["size"])

    @property
    def schema(self) -> ImageSchema:
        """Pictures are resized and cropped as the model's own processor does it."""
        config = getattr(self.processor, "data_config", None) or self.processor.to_dict()
        crop = config.get("crop_pct")
        if config.get("do_center_crop") and not crop:
            crop = self.side / _side(config["size"])
        is_bilinear = config.get("interpolation", config.get("resample")) in BILINEAR
        return ImageSchema(
            height=self.side,
            width=self.side,
            channels=3,
            crop=min(crop, 1) if crop else crop,
            resample="bilinear" if is_bilinear else "bicubic",
        )

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        output = self.model(pixel_values=self.normalised(pixels), output_hidden_states=True)
        return torch.cat([output.logits[:, self.outputs], self.pooled(output.hidden_states[-1])], dim=1)


def _side(size: Any) -> int:
    """The side in pixels of a processor's `size` or `crop_size`."""
    size = dict(size)
    return size.get("shortest_edge") or size["height"]


@lru_cache(maxsize=1)
def hub_classifier(
    name: str, takes: str, outputs: tuple[int, ...], device: torch.device
) -> TextClassifier | PictureClassifier:
    kind = TextClassifier if takes == "text" else PictureClassifier
    try:
        return kind(name, outputs).to(device).eval()
    except UnavailableError as error:
        raise unavailable(name, str(error.__cause__)[:200]) from error
