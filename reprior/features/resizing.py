"""Resize pictures as a hub's classifier does, with Pillow alone."""

import math
import sys
from collections.abc import Iterator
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

    def pixels(self, content: Pictures | np.ndarray, rows: range, size: tuple[int, int], bits: int) -> np.ndarray:
        return np.stack([self.apply(picture, size) for picture in whole_pictures(content, rows, bits)])

    def apply(self, picture: Image.Image, size: tuple[int, int]) -> np.ndarray:
        """`size` is the width and the height of the centre."""
        whole = np.array(picture.size)
        resized = whole * self.height // whole.min() if self.keeps_shape else np.array([self.width, self.height])
        halve = round if self.rounds_margin else math.floor
        start = np.array([halve(margin / 2) for margin in (resized - size).clip(0)])
        end = np.minimum(start + size, resized)
        # Only the centre is computed, since all of a long strip might not fit in memory once it is resized.
        left, top = start * whole / resized
        right, bottom = end * whole / resized
        return np.asarray(picture.resize(size, Image.Resampling[self.filter.upper()], (left, top, right, bottom)))


def whole_pictures(content: Pictures | np.ndarray, rows: range, bits: int) -> Iterator[Image.Image]:
    """The pictures as a pipeline of `transformers` opens them: upright, at full size, and with no alpha channel."""
    pictures = each_picture(content, rows, at_least=sys.maxsize, bits=bits, on_white=False)
    return (picture.convert("RGB") for picture in pictures)
