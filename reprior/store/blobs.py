"""Files by key, in a folder or on S3. A file is there whole, or not at all."""

import errno
import logging
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from reprior.core.errors import RepriorError, UnavailableError
from reprior.core.settings import Settings

log = logging.getLogger(__name__)
FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
S3_OPTIONS = {"use_listings_cache": False, "config_kwargs": {"connect_timeout": 3, "retries": {"max_attempts": 1}}}


def disk_full() -> UnavailableError:
    return UnavailableError("disk_full", "The server's disk is full, and nothing was saved. Free space and try again.")


class Blobs:
    def __init__(self, settings: Settings) -> None:
        url = settings.storage_url or str(settings.data_dir.resolve() / "files")
        self._files, self._root = fsspec.url_to_fs(url, **(S3_OPTIONS if url.startswith("s3://") else {}))
        self._is_local = isinstance(self._files, LocalFileSystem)
        self._scratch, self._orphan_seconds = settings.data_dir.resolve() / "scratch", settings.orphan_seconds

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty local folder for the length of the block. One that a crash leaves behind is swept later."""
        try:
            self._scratch.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
                yield Path(folder)
        except OSError as error:
            if error.errno in FULL:
                raise disk_full() from error
            raise

    def sweep_scratch(self) -> None:
        for folder in self._scratch.glob("*"):
            with suppress(FileNotFoundError):  # Its owner has just finished.
                if max(path.stat().st_mtime for path in (folder, *folder.iterdir())) < self._orphaned_before():
                    shutil.rmtree(folder)

    def write(self, key: str, fill: Callable[[IO[bytes]], object]) -> int:
        """Store what `fill` writes to the file that it is given, and return the size."""
        if not self._is_local:
            with self.scratch() as folder:
                with (folder / "blob").open("wb") as file:
                    fill(file)
                return self.put(key, folder / "blob")
        path = Path(self._path(key))
        partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
        with _translated_errors():
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as file:
                    fill(file)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
            _sync_folder(path.parent)
            return path.stat().st_size

    def write_bytes(self, key: str, content: bytes) -> int:
        return self.write(key, lambda file: file.write(content))

    def put(self, key: str, path: Path) -> int:
        """Store a copy of a local file, and return the size."""
        if self._is_local:
            with path.open("rb") as original:
                return self.write(key, lambda file: shutil.copyfileobj(original, file, 2**20))
        with _translated_errors():
            self._files.put_file(str(path), self._path(key))
        return path.stat().st_size

    def open(self, key: str) -> IO[bytes]:
        """A seekable file, which the caller closes."""
        with _translated_errors():
            return Path(self._path(key)).open("rb") if self._is_local else self._files.open(self._path(key), "rb")

    def read_bytes(self, key: str) -> bytes:
        with _translated_errors():
            return self._files.cat_file(self._path(key))

    def exists(self, key: str) -> bool:
        with _translated_errors():
            return self._files.exists(self._path(key))

    @contextmanager
    def local_copy(self, key: str) -> Iterator[Path]:
        """A path to read for the length of the block. In a folder, it is the stored file itself."""
        if self._is_local:
            self.open(key).close()
            yield Path(self._path(key))
            return
        with self.scratch() as folder:
            with _translated_errors():
                self._files.get_file(self._path(key), str(folder / "blob"))
            yield folder / "blob"

    def keys(self, folder: str, settled: bool = False) -> list[str]:
        """The keys under a folder; with `settled`, only those unchanged for REPRIOR_ORPHAN_SECONDS."""
        with _translated_errors():
            found = self._files.find(self._path(folder), detail=True)
        return [
            path.removeprefix(self._path(""))
            for path, info in found.items()
            if not settled
            or (info["mtime"] if self._is_local else info["LastModified"].timestamp()) < self._orphaned_before()
        ]

    def discard(self, key: str) -> None:
        """Remove a file or a folder that no record names. After a failure it is an orphan, and is swept later."""
        with suppress(UnavailableError), _translated_errors(), suppress(FileNotFoundError):
            self._files.rm(self._path(key), recursive=True)

    def check(self) -> None:
        key = f"probes/{uuid.uuid4().hex}"
        self.write_bytes(key, b"ready")
        self.discard(key)

    def _path(self, key: str) -> str:
        return f"{self._root.rstrip('/')}/{key}"

    def _orphaned_before(self) -> float:
        return time.time() - self._orphan_seconds


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except RepriorError:
        raise
    except Exception as error:  # The S3 client's errors share no base class with the file system's.
        log.warning("The storage failed: %r", error)
        if isinstance(error, OSError) and error.errno in FULL:
            raise disk_full() from error
        if isinstance(error, FileNotFoundError):
            raise UnavailableError(
                "file_missing",
                "A stored file or its bucket is missing. Check REPRIOR_STORAGE_URL, or restore a backup.",
            ) from error
        raise UnavailableError("storage_unavailable", "The file storage does not answer. Try again shortly.") from error
