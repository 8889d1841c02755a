"""Files by key, in a folder or on S3. A file is there whole, or not at all, and is checked whenever it is read."""

import io
import logging
import os
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from reprior.core.errors import RepriorError, UnavailableError
from reprior.core.settings import Settings
from reprior.store.checksums import SUFFIX, Checksum, damaged, is_whole
from reprior.store.folders import MARKER_PREFIX, Folder, write_refusal

log = logging.getLogger(__name__)
S3_OPTIONS = {"use_listings_cache": False, "config_kwargs": {"connect_timeout": 3, "retries": {"max_attempts": 1}}}
Fill = Callable[[IO[bytes]], object]


class Blobs:
    def __init__(self, settings: Settings, create: bool = False) -> None:
        """Only a process that is starting may `create` folders."""
        self.data_folder = Folder(settings.data_dir, create)
        self._orphan_seconds = settings.orphan_seconds
        self.url = settings.storage_url or str(self.data_folder.path / "files")
        options = S3_OPTIONS if self.url.startswith("s3://") else {}
        try:
            self._files, self._root = fsspec.url_to_fs(self.url, **options)
        except (ImportError, ValueError) as error:
            message = "REPRIOR_STORAGE_URL must be a folder, or s3://… with the extra `s3` installed."
            raise UnavailableError("bad_setting", message) from error
        # It is None on S3.
        self._folder = Folder(Path(self._root), create) if isinstance(self._files, LocalFileSystem) else None

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty local folder for the length of the block. One that a crash leaves behind is swept later."""
        try:
            with tempfile.TemporaryDirectory(dir=self._scratch(), ignore_cleanup_errors=True) as folder:
                yield Path(folder)
        except OSError as error:
            self.data_folder.require()
            if refusal := write_refusal(error):
                raise refusal from error
            raise

    def hold_temporary_files(self) -> None:
        """Make this process and its children use the scratch folder. The system's own is often small, or in memory."""
        tempfile.tempdir = str(self._scratch())
        os.environ["TMPDIR"] = tempfile.tempdir

    def sweep_scratch(self) -> None:
        for folder in self._scratch().glob("*/"):
            with suppress(FileNotFoundError):  # Its owner has just finished.
                last_change = max(path.stat().st_mtime for path in (folder, *folder.iterdir()))
                if last_change < self._orphaned_before():
                    shutil.rmtree(folder)

    def write(self, key: str, fill: Fill) -> int:
        """Store what `fill` writes to the file that it is given, and return the size."""
        if self._folder is None:
            with self.scratch() as folder:
                with (folder / "blob").open("wb") as file:
                    fill(file)
                return self.put(key, folder / "blob")
        with _translated_errors():
            checksum = _write_whole(Path(self._path(key)), fill)
        return self._write_checksum(key, checksum)

    def write_bytes(self, key: str, content: bytes) -> int:
        return self.write(key, lambda file: file.write(content))

    def put(self, key: str, path: Path) -> int:
        """Store a copy of a local file, and return the size."""
        with path.open("rb") as original:
            if self._folder:
                return self.write(key, lambda file: shutil.copyfileobj(original, file, 2**20))
            checksum = Checksum.of(original)
        try:
            with _translated_errors():
                self._files.put_file(str(path), self._path(key))
        except UnavailableError:
            with suppress(UnavailableError):
                self.abort_uploads(key)
            raise
        return self._write_checksum(key, checksum)

    def open(self, key: str) -> IO[bytes]:
        """A seekable file, which the caller closes."""
        with ExitStack() as close_on_error:
            with _translated_errors():
                file: IO[bytes]
                if self._folder:
                    file = close_on_error.enter_context(Path(self._path(key)).open("rb"))
                else:
                    file = close_on_error.enter_context(tempfile.TemporaryFile(dir=self._scratch()))
                    with self._files.open(self._path(key), "rb") as remote:
                        shutil.copyfileobj(remote, file, 2**24)
            self._require_whole(key, file)
            close_on_error.pop_all()
        return file

    def read_bytes(self, key: str) -> bytes:
        with _translated_errors():
            content = self._files.cat_file(self._path(key))
        self._require_whole(key, io.BytesIO(content))
        return content

    def exists(self, key: str) -> bool:
        with _translated_errors():
            return self._files.exists(self._path(key))

    def has_checksum(self, key: str) -> bool:
        return self.exists(key + SUFFIX)

    @contextmanager
    def local_copy(self, key: str) -> Iterator[Path]:
        """A path to read for the length of the block. In a folder, it is the stored file itself."""
        if self._folder:
            self.open(key).close()
            yield Path(self._path(key))
            return
        with self.scratch() as folder:
            with _translated_errors():
                self._files.get_file(self._path(key), str(folder / "blob"))
            with (folder / "blob").open("rb") as file:
                self._require_whole(key, file)
            yield folder / "blob"

    def keys(self, folder: str, settled: bool = False) -> list[str]:
        """The keys under a folder; with `settled`, only those unchanged for REPRIOR_ORPHAN_SECONDS."""
        with _translated_errors():
            files = self._files.find(self._path(folder), detail=True)
            root = self._path("")
        if settled:
            files = {path: info for path, info in files.items() if self._modified_at(info) < self._orphaned_before()}
        # A file and its checksum share one key.
        keys = dict.fromkeys(path.removeprefix(root).removesuffix(SUFFIX) for path in files)
        return [key for key in keys if not key.startswith(MARKER_PREFIX)]

    def discard(self, key: str) -> bool:
        """Remove a file or a folder that no record names. After a failure it is an orphan, and is swept later."""
        with suppress(UnavailableError), _translated_errors():
            for path in (self._path(key), self._path(key + SUFFIX)):
                with suppress(FileNotFoundError):
                    self._remove(path)
            return True
        return False

    def abort_uploads(self, key: str = "") -> None:
        """Abort the unfinished upload of a key, or with no key, every orphaned one. S3 charges for their parts."""
        if self._folder:
            return
        bucket, prefix, _ = self._files.split_path(self._path(key))
        with _translated_errors():
            listing = self._files.call_s3("list_multipart_uploads", Bucket=bucket, Prefix=prefix)
            for upload in listing.get("Uploads", []):
                started = upload.get("Initiated")
                is_orphan = started is not None and started.timestamp() < self._orphaned_before()
                if upload["Key"] == prefix or (is_orphan and not key):
                    self._files.call_s3(
                        "abort_multipart_upload", Bucket=bucket, Key=upload["Key"], UploadId=upload["UploadId"]
                    )

    def check(self) -> None:
        key = f"probes/{uuid.uuid4().hex}"
        self.write_bytes(key, b"ready")
        self.discard(key)

    def _write_checksum(self, key: str, checksum: Checksum) -> int:
        content = checksum.model_dump_json().encode()
        with _translated_errors():
            if self._folder:
                _write_whole(Path(self._path(key + SUFFIX)), lambda file: file.write(content))
            else:
                self._files.pipe_file(self._path(key + SUFFIX), content)
        return checksum.size

    def _require_whole(self, key: str, file: IO[bytes]) -> None:
        checksum = None
        with _translated_errors(), suppress(FileNotFoundError):
            checksum = self._files.cat_file(self._path(key + SUFFIX))
        file.seek(0)
        if not is_whole(key, file, checksum):
            log.error("The stored file %s is damaged.", key)
            raise damaged(key)

    def _remove(self, path: str) -> None:
        if self._folder:
            self._files.rm(path, recursive=True)
            return
        # One at a time, since S3 answers a bulk delete with a success even where it has deleted nothing.
        for name in self._files.find(path):
            self._files.rm_file(name)

    def _scratch(self) -> Path:
        folder = self.data_folder.require() / "scratch"
        folder.mkdir(exist_ok=True)
        return folder

    def _path(self, key: str) -> str:
        if self._folder:
            self._folder.require()
        return f"{self._root.rstrip('/')}/{key}"

    def _modified_at(self, info: dict[str, Any]) -> float:
        return info["mtime"] if self._folder else info["LastModified"].timestamp()

    def _orphaned_before(self) -> float:
        return time.time() - self._orphan_seconds


def _write_whole(path: Path, fill: Fill) -> Checksum:
    """Write beside the path and then rename, so that no crash leaves half a file under the real name."""
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("w+b") as file:
            fill(file)
            file.flush()
            os.fsync(file.fileno())
            checksum = Checksum.of(file)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    if sys.platform != "win32":  # There, a folder cannot be opened.
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    return checksum


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except RepriorError:
        raise
    except Exception as error:  # The S3 client's errors share no base class with the file system's.
        log.warning("The storage failed: %r", error)
        if refusal := write_refusal(error):
            raise refusal from error
        if isinstance(error, FileNotFoundError):
            raise UnavailableError(
                "file_missing",
                "A stored file or its bucket is missing. Check REPRIOR_STORAGE_URL, or restore a backup.",
            ) from error
        raise UnavailableError("storage_unavailable", "The file storage does not answer. Try again shortly.") from error
