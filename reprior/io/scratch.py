"""What is unpacked while a file is read. It goes to temporary files, and never under a name from the file."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from reprior.core.settings import Settings


class Spill:
    """Many small files, end to end in one temporary file that lives as long as this does."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._starts = [0]

    @property
    def size(self) -> int:
        return self._starts[-1]

    def add(self, content: IO[bytes]) -> int:
        """Gives its number."""
        self._file.seek(self.size)
        shutil.copyfileobj(content, self._file)
        self._starts.append(self._file.tell())
        return len(self._starts) - 2

    def read(self, number: int) -> bytes:
        with self.open(number) as file:
            return file.read()

    def open(self, number: int) -> IO[bytes]:
        start, end = self._starts[number : number + 2]
        self._file.flush()
        # The part is mapped and not read, since one may be a large table.
        return pa.BufferReader(np.memmap(self._file, np.uint8, "r", start, end - start) if end > start else b"")


@contextmanager
def unpacked(packed: IO[bytes], settings: Settings) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with (path := Path(folder, "unpacked")).open("wb") as file:
            while block := packed.read(2**20):
                settings.enforce("max_unpacked_bytes", file.tell() + len(block), "Unpacked bytes")
                file.write(block)
        yield path
