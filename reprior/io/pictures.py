"""Decode pictures the way a viewer shows them."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")
SUFFIXES = {suffix for suffix, name in Image.registered_extensions().items() if name in FORMATS}


@dataclass(frozen=True)
class Pictures:
    """Encoded pictures, which are read and decoded only when asked for."""

    names: Sequence[str]
    read: Callable[[int], bytes]
    settings: Settings

    def __len__(self) -> int:
        return len(self.names)

    def open(self, row: int, at_least: int) -> Image.Image:
        """Upright, as `L` or `RGB`, on white where it is transparent. A JPEG may shrink to about `at_least`."""
        name = self.names[row]
        try:
            with warnings.catch_warnings(action="ignore"):
                picture = Image.open(io.BytesIO(self.read(row)), formats=FORMATS)
                self.settings.enforce("max_pixels", picture.width * picture.height, f"Pixels in {name!r}")
                picture.draft(None, (at_least, at_least))
                return _flatten(ImageOps.exif_transpose(picture))
        except InvalidInputError:
            raise
        except Exception as error:  # Decoders raise many types on damaged input.
            raise InvalidInputError(
                "broken_picture",
                f"{name!r} is damaged, or is not in one of the formats {', '.join(FORMATS)}. Replace or remove it.",
            ) from error


def _flatten(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):
        # convert("L") would clip 16-bit values at 255, and leave a white square.
        return Image.fromarray((np.asarray(picture).clip(0, 65535) >> 8).astype(np.uint8))
    if picture.mode == "F" and np.nanmax(np.asarray(picture)) <= 1:
        # Floats from 0 to 1 would all be black.
        picture = picture.point(lambda value: 255 * value)
    mode = "L" if picture.mode in ("1", "L", "LA", "F") else "RGB"
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert(mode)


def each_picture(pictures: Pictures | np.ndarray, rows: range, at_least: int) -> Iterator[Image.Image]:
    if isinstance(pictures, Pictures):
        return (pictures.open(row, at_least) for row in rows)
    return (_flatten(Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)) for pixels in pictures[rows])


def has_colour(picture: Image.Image) -> bool:
    pixels = np.asarray(picture)
    return pixels.ndim == 3 and bool(np.ptp(pixels[::4, ::4], axis=-1).max() > 8)
