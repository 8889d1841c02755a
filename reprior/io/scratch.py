"""What is unpacked while a file is read. It goes to temporary files, and never under a name from the file."""

import io
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from reprior.core.checkpoints import checkpoint
from reprior.core.settings import Settings


class Spill:
    """Many small files, end to end in one temporary file that lives as long as this does."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        self._starts = [0]

    def __len__(self) -> int:
        return len(self._starts) - 1

    @property
    def size(self) -> int:
        return self._starts[-1]

    def add(self, content: IO[bytes]) -> int:
        """Appends a file, and gives the number that it is read by."""
        self._file.seek(self.size)
        shutil.copyfileobj(content, self._file)
        self._starts.append(self._file.tell())
        return len(self) - 1

    def read(self, number: int) -> bytes:
        with self._lock:
            self._file.seek(self._starts[number])
            return self._file.read(self._starts[number + 1] - self._starts[number])

    def open(self, number: int) -> IO[bytes]:
        return io.BytesIO(self.read(number))


@contextmanager
def unpacked(packed: IO[bytes], settings: Settings) -> Iterator[Path]:
    """A temporary copy of a stream. The copying stops at the limit, since a small file may unpack to any size."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "unpacked")
        with path.open("wb") as file:
            while block := packed.read(2**20):
                checkpoint()
                settings.enforce("max_unpacked_bytes", file.tell() + len(block), "Unpacked bytes")
                file.write(block)
        yield path
