"""Decode pictures the way a viewer shows them."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from reprior.core.checkpoints import checkpoint
from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.settings import Settings

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")
SUFFIXES = {suffix for suffix, name in Image.registered_extensions().items() if name in FORMATS}
SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*")
_NETPBM_HEADER = re.compile(rb"P[456]\s+(#.*\s+)*\d+\s+\d+\s")
# The depths that cameras and scanners have. All above 8 are stored in 16 bits.
DEPTHS = (8, 10, 12, 14, 16)


def is_picture(head: bytes) -> bool:
    # A text may begin with BM too, but a bitmap's header goes on with four zeros.
    is_bitmap = head.startswith(b"BM") and head[6:10] == bytes(4)
    is_container = head[8:12] in (b"WEBP", b"avif")
    return head.startswith(SIGNATURES) or is_bitmap or is_container or bool(_NETPBM_HEADER.match(head))


@dataclass(frozen=True)
class Pictures:
    """Encoded pictures, which are read and decoded only when asked for."""

    names: Sequence[str]
    read: Callable[[int], bytes]
    settings: Settings

    def __len__(self) -> int:
        return len(self.names)

    def take(self, rows: np.ndarray) -> "Pictures":
        return Pictures([self.names[row] for row in rows], lambda row: self.read(int(rows[row])), self.settings)

    def open(self, row: int, at_least: int, bits: int = 8, on_white: bool = True) -> Image.Image:
        """A picture, upright, as `L` or `RGB`, and by default on white. A JPEG may shrink to `at_least`.

        Its `info` has the `bits` that it needs, and whether it has `more_pages` than this first one.
        """
        checkpoint()
        name = self.names[row]
        try:
            with warnings.catch_warnings(action="ignore"):
                picture = Image.open(io.BytesIO(self.read(row)), formats=FORMATS)
                self.settings.enforce("max_pixels", picture.width * picture.height, f"Pixels in {name!r}")
                picture.draft(None, (at_least, at_least))
                # A phone's JPEG may hold a second picture, such as a map of depths.
                more_pages = picture.format != "MPO" and getattr(picture, "is_animated", False)
                upright, needed = _eight_bits(ImageOps.exif_transpose(picture), bits, name)
                shown = _flatten(upright, on_white)
                shown.info = {"bits": needed, "more_pages": more_pages}
                return shown
        except InvalidInputError:
            raise
        except Exception as error:  # Decoders raise many types on damaged input.
            raise InvalidInputError(
                "broken_picture",
                f"{name!r} is damaged, or is not in one of the formats {', '.join(FORMATS)}. Replace or remove it.",
            ) from error


def _eight_bits(picture: Image.Image, bits: int, name: str) -> tuple[Image.Image, int]:
    """Pillow would clip deeper grey levels at 255, and leave a white square. Also gives the depth that they need."""
    if not picture.mode.startswith(("I", "F")):
        return picture, 8
    levels = np.nan_to_num(np.asarray(picture, np.float32))
    low = levels.min()
    high = levels.max()
    if low < -0.1 * high or high >= 2**16:
        raise InvalidInputError(
            "broken_picture",
            f"{name!r} has grey levels from {low:g} to {high:g}, so nothing says which is black. "
            "Scale all the pictures alike, to 8 or 16 bits with no sign.",
        )
    if picture.mode == "F" and high < 1.5:
        return Image.fromarray((255 * levels).round().clip(0, 255).astype(np.uint8)), 8
    # Only a few depths are tried, so that a dim picture is not brightened more than its neighbours.
    used = next(depth for depth in (bits, 12, 16) if depth >= bits and high < 2**depth)
    needed = next(depth for depth in DEPTHS if high < 2**depth)
    return Image.fromarray((levels.clip(0) / 2 ** (used - 8)).astype(np.uint8)), needed


def _flatten(picture: Image.Image, on_white: bool) -> Image.Image:
    mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
    if on_white and picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert(mode)


def each_picture(
    pictures: Pictures | np.ndarray, rows: Sequence[int], at_least: int, bits: int = 8, on_white: bool = True
) -> Iterator[Image.Image]:
    if isinstance(pictures, Pictures):
        return (pictures.open(row, at_least, bits, on_white) for row in rows)
    is_grey = pictures.shape[-1] == 1
    return (_flatten(Image.fromarray(pixels[..., 0] if is_grey else pixels), on_white) for pixels in pictures[rows])


def survey(pictures: Pictures) -> tuple[list[int], int, list[Notice]]:
    """Opens every picture. Gives the median shape, and the greatest depth."""
    sizes = []
    channels = 1
    bits = 8
    with_pages = []
    for row, name in enumerate(pictures.names):
        picture = pictures.open(row, at_least=256)
        sizes.append((picture.height, picture.width))
        bits = max(bits, picture.info["bits"])
        if _has_colour(picture):
            channels = 3
        if picture.info["more_pages"]:
            with_pages.append(name)
    height, width = np.median(sizes, axis=0)
    message = (
        f"{len(with_pages)} pictures have several pages or frames, and only the first is used: {quoted(with_pages, 4)}."
    )
    notices = [Notice(code="several_pages", message=message)] if with_pages else []
    return [int(height), int(width), channels], bits, notices


def _has_colour(picture: Image.Image) -> bool:
    """A grey picture may be saved as RGB, and then its channels differ by no more than the noise of compression."""
    pixels = np.asarray(picture)
    return pixels.ndim == 3 and bool(np.ptp(pixels[::4, ::4], axis=-1).max() > 8)
