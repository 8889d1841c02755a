"""Measure what a hub's processor does to a picture, so that a served model can do the same without torch.

Its configuration does not say: each family reads `size` and `crop_pct` in its own way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, Self, get_args

import numpy as np
from PIL import Image

from reprior.features.resizing import Filter, Resizing

# The ramp has a level for each column of pixels, so this is as wide as it can be.
RAMP_WIDTH = 256
RAMP_HEIGHT = 192
# Widths and heights that leave odd and even margins, and need shrinking and enlarging.
TRIAL_SIZES = ((331, 257), (211, 449), (97, 61), (59, 83), (503, 401), (307, 307))
# In levels of 255, on average over a picture of noise. Pillow and torchvision round differently.
TOLERANCE = 0.5


@dataclass(frozen=True)
class Processing:
    """The processor gives `resizing`'s pixels, times the matrix `colours`, plus `black`."""

    resizing: Resizing
    size: tuple[int, int]  # width and height
    colours: np.ndarray
    black: np.ndarray

    @classmethod
    def measure(cls, processor: Any) -> Self:
        """Raises ValueError if no resizing does the same."""
        flat = [Image.new("RGB", (RAMP_WIDTH, RAMP_HEIGHT), name) for name in ("black", "red", "lime", "blue")]
        values = np.stack([_processed(processor, picture) for picture in flat])
        _, height, width, _ = values.shape
        black, *primaries = values[:, height // 2, width // 2]
        colours = (np.array(primaries) - black) / 255

        def levels(picture: Image.Image) -> np.ndarray:
            return (_processed(processor, picture) - black) @ np.linalg.inv(colours)

        rng = np.random.default_rng(0)
        # The noise keeps away from black and white, where it matters in which order a filter's passes are clipped.
        trials = [Image.fromarray(rng.integers(48, 208, (h, w, 3), np.uint8)) for w, h in TRIAL_SIZES]
        expected = [levels(picture) for picture in trials]
        if any(pixels.shape != values.shape[1:] for pixels in expected):
            raise ValueError("its processor does not bring all pictures to one size")
        errors = {each: _error(each, trials, expected) for each in _candidates(levels(_ramp()))}
        best = min(errors, key=errors.__getitem__)
        if errors[best] > TOLERANCE:
            raise ValueError("its processor does more to a picture than resize it, crop it and scale its colours")
        return cls(best, (width, height), colours, black)


def _error(resizing: Resizing, pictures: list[Image.Image], expected: list[np.ndarray]) -> float:
    """The largest of the pictures' errors, or the first that is too large."""
    largest = 0.0
    for picture, theirs in zip(pictures, expected, strict=True):
        height, width, _ = theirs.shape
        largest = max(largest, np.abs(resizing.apply(picture, (width, height)) - theirs).mean())
        if largest > TOLERANCE:
            break
    return largest


def _processed(processor: Any, picture: Image.Image) -> np.ndarray:
    """(height, width, channels)"""
    return processor(images=picture, return_tensors="pt")["pixel_values"][0].permute(1, 2, 0).double().numpy()


def _ramp() -> Image.Image:
    """Each pixel's red is its column, and its green is its row. Its blue tells it from a black border."""
    rows, columns = np.indices((RAMP_HEIGHT, RAMP_WIDTH), np.uint8)
    return Image.fromarray(np.dstack([columns, rows, np.full_like(rows, 255)]))


def _candidates(ramp: np.ndarray) -> Iterator[Resizing]:
    """The slopes of the processed ramp show about what size it had before it was cropped."""
    widths = _resized_lengths(ramp[len(ramp) // 2], 0, RAMP_WIDTH)
    heights = _resized_lengths(ramp[:, ramp.shape[1] // 2], 1, RAMP_HEIGHT)
    sizes = [(height, height, True) for height in heights] + [(*size, False) for size in product(widths, heights)]
    for (width, height, keeps_shape), name, rounds in product(sizes, get_args(Filter), (False, True)):
        yield Resizing(width=width, height=height, keeps_shape=keeps_shape, filter=name, rounds_margin=rounds)


def _resized_lengths(line: np.ndarray, channel: int, length: int) -> list[int]:
    inner = line[line[:, 2] > 128, channel][2:-2]  # A filter bends the ramp at its ends.
    slope, _ = np.polyfit(np.arange(len(inner)), inner, 1)
    nearest = round(length / slope)
    return [nearest, nearest - 1, nearest + 1]
