"""A hub's classifier as an encoder, whose vector is the logits and then the embedding that they come from."""

from functools import lru_cache

import torch

from reprior.core.errors import UnavailableError
from reprior.features.schema import ImageSchema
from reprior.learners.views.encoders import PictureEncoder, TextEncoder
from reprior.wrapping.hub import unavailable

# Few classifiers of text take more, and some count their special tokens' positions as well.
MOST_TOKENS = 512
BILINEAR = (2, "bilinear")


class TextClassifier(TextEncoder):
    loader = "AutoModelForSequenceClassification"

    def __init__(self, name: str, outputs: tuple[int, ...]) -> None:
        super().__init__(name)
        self.outputs = list(outputs)
        self.tokenizer.enable_truncation(min(getattr(self.model.config, "max_position_embeddings", 512), MOST_TOKENS))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        mask = (tokens != self.padding).long()
        found = self.model(input_ids=tokens, attention_mask=mask, output_hidden_states=True)
        return torch.cat([found.logits[:, self.outputs], self.pooled(found.hidden_states[-1], mask)], dim=1)


class PictureClassifier(PictureEncoder):
    loader = "AutoModelForImageClassification"

    def __init__(self, name: str, outputs: tuple[int, ...]) -> None:
        super().__init__(name, small=False)
        self.outputs = list(outputs)

    def chosen_side(self, small: bool) -> int:
        """The one that it was trained at."""
        own = self.processor.to_dict()
        size = dict((own.get("do_center_crop") and own.get("crop_size")) or own["size"])
        return size.get("shortest_edge") or size["height"]

    @property
    def schema(self) -> ImageSchema:
        """Resized and cropped as its own processor does it."""
        own = getattr(self.processor, "data_config", None) or self.processor.to_dict()
        crop = own.get("crop_pct")
        if own.get("do_center_crop") and not crop:
            size = dict(own["size"])
            crop = self.side / (size.get("shortest_edge") or size["height"])
        is_bilinear = own.get("interpolation", own.get("resample")) in BILINEAR
        resample = "bilinear" if is_bilinear else "bicubic"
        fields = {"height": self.side, "width": self.side, "channels": 3, "crop": crop and min(crop, 1)}
        return ImageSchema.model_validate(fields | {"resample": resample})

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        found = self.model(pixel_values=self.normalised(pixels), output_hidden_states=True)
        return torch.cat([found.logits[:, self.outputs], self.pooled(found.hidden_states[-1])], dim=1)


@lru_cache(maxsize=1)
def hub_classifier(
    name: str, takes: str, outputs: tuple[int, ...], device: torch.device
) -> TextClassifier | PictureClassifier:
    try:
        return (TextClassifier if takes == "text" else PictureClassifier)(name, outputs).to(device).eval()
    except UnavailableError as error:
        raise unavailable(name, str(error.__cause__)[:200]) from error
