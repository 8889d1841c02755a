"""Open a file of text in the encodings that spreadsheets save."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import charset_normalizer

from reprior.core.errors import InvalidInputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    # The library's ranking by noise is turned off. Tables look like noise, and it took UTF-8's "−" for "âˆ’".
    match = charset_normalizer.from_bytes(
        _first_non_ascii_block(path), cp_isolation=ENCODINGS, threshold=math.inf, steps=1, chunk_size=1
    ).best()
    if match is None:
        raise InvalidInputError(
            "unknown_format",
            "The file is not CSV, TSV, JSON, Parquet, xlsx, ARFF, libsvm, NPZ, NPY, zip or tar. "
            "Text must be in UTF-8, UTF-16 or Windows-1252.",
        )
    with path.open(encoding="utf_8_sig" if match.encoding == "utf_8" else match.encoding, newline="") as file:
        yield file


def _first_non_ascii_block(path: Path) -> bytes:
    """A megabyte in whole lines, since an upload may be larger than memory.

    For a file of 100 MB, the library's `from_path` takes 267 MB, and this way takes 3 MB.
    """
    with path.open("rb") as file:
        while block := file.read(2**20) + file.readline(2**20):
            if not block.isascii():
                # In UTF-16, the end of a line has a second byte.
                return block + file.read(1) if file.peek(1)[:1] == b"\0" else block
    return b""
