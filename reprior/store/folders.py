"""A local folder that must stay where it was when the process started."""

import errno
import tempfile
import uuid
from pathlib import Path

from reprior.core.errors import UnavailableError

FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
FORBIDDEN = (errno.EROFS, errno.EACCES, errno.EPERM)
MARKER_PREFIX = ".reprior-"


def disk_full() -> UnavailableError:
    return UnavailableError("disk_full", "The server's disk is full, and nothing was saved. Free space and try again.")


def read_only() -> UnavailableError:
    return UnavailableError(
        "read_only", "The server may not write to its data folder or storage, and nothing was saved."
    )


def write_refusal(error: Exception) -> UnavailableError | None:
    """The error to show if a disk is full or may not be written to. None for any other cause."""
    number = error.errno if isinstance(error, OSError) else None
    if number in FULL:
        return disk_full()
    if number in FORBIDDEN:
        return read_only()
    return None


class Folder:
    """A folder that is recognised by a marker file in it.

    If it were moved while the process runs, a new folder of the same name would get a part of the data.
    """

    def __init__(self, path: Path, create: bool) -> None:
        self.path = path.resolve()
        if create:
            self._create()
        self._marker = min(self.path.glob(f"{MARKER_PREFIX}*"), default=self.path / MARKER_PREFIX)

    def require(self) -> Path:
        if not self._marker.exists():
            raise UnavailableError(
                "folder_moved",
                "The server's data folder has been moved or removed, so nothing is saved. Move it back, or restart the "
                "service with its new place.",
            )
        return self.path

    def _create(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path).close()
            if not any(self.path.glob(f"{MARKER_PREFIX}*")):
                (self.path / f"{MARKER_PREFIX}{uuid.uuid4().hex}").touch()
        except OSError as error:
            raise UnavailableError(
                "disk_full" if error.errno in FULL else "read_only",
                f"Cannot write to the folder {self.path}: {error.strerror}. Mend that, or choose another.",
            ) from error
