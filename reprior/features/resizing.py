"""Resize pictures as a hub's classifier does, with Pillow alone."""

import sys
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field

from reprior.io.pictures import Pictures, each_picture

Filter = Literal["bicubic", "bilinear", "lanczos", "nearest", "box", "hamming"]
LONGEST_RESIZED_SIDE = 4096


class Resizing(BaseModel, frozen=True):
    """A picture is resized with Pillow, and its centre is cut out. What is transparent keeps its hidden colour."""

    width: int = Field(gt=0, le=LONGEST_RESIZED_SIDE)
    height: int = Field(gt=0, le=LONGEST_RESIZED_SIDE)
    keeps_shape: bool = Field(description="If so, the shorter side becomes `height`, and the other is rounded down.")
    filter: Filter
    rounds_margin: bool = Field(description="Whether an odd margin is halved by rounding to even, and not down.")

    def pixels(
        self, content: Pictures | np.ndarray, rows: Sequence[int], size: tuple[int, int], bits: int
    ) -> np.ndarray:
        return np.stack([self.apply(picture, size) for picture in whole_pictures(content, rows, bits)])

    def apply(self, picture: Image.Image, size: tuple[int, int]) -> np.ndarray:
        """`size` is the width and the height of the centre. Where that is larger than the picture, it is black."""
        whole = np.array(picture.size)
        resized = whole * self.height // whole.min() if self.keeps_shape else np.array([self.width, self.height])
        kept = np.minimum(size, resized)
        halve = np.round if self.rounds_margin else np.floor
        start = halve((resized - kept) / 2)
        # Only the centre is computed, since all of a long strip might not fit in memory once it is resized.
        left, top = start * whole / resized
        right, bottom = (start + kept) * whole / resized
        centre = picture.resize(kept.tolist(), Image.Resampling[self.filter.upper()], (left, top, right, bottom))
        canvas = Image.new("RGB", size)
        canvas.paste(centre, ((size - kept) // 2).tolist())
        return np.asarray(canvas)


def whole_pictures(content: Pictures | np.ndarray, rows: Sequence[int], bits: int) -> Iterator[Image.Image]:
    """The pictures as a pipeline of `transformers` opens them: upright, at full size, and with no alpha channel."""
    pictures = each_picture(content, rows, at_least=sys.maxsize, bits=bits, on_white=False)
    return (picture.convert("RGB") for picture in pictures)
