"""A stored file's size and checksum, which are kept in a small file beside it."""

import hashlib
import os
import zipfile
from typing import IO, Literal, Self

import polars as pl
from pydantic import BaseModel

from reprior.core.errors import UnavailableError

SUFFIX = ".sum"


class DamagedError(UnavailableError):
    """A stored file is not what was written."""


def damaged(key: str) -> DamagedError:
    return DamagedError(
        "file_damaged",
        f"The stored file {key} is damaged. Restore it from a backup, or upload or run it again. "
        "`reprior verify` checks the others.",
    )


class Checksum(BaseModel):
    version: Literal[1] = 1
    size: int
    sha256: str

    @classmethod
    def of(cls, file: IO[bytes]) -> Self:
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        return cls(size=file.seek(0, os.SEEK_END), sha256=digest)


def is_whole(key: str, file: IO[bytes], checksum: bytes | None) -> bool:
    """The oldest stored files have no checksum. Those are checked as far as their own format allows."""
    try:
        if checksum is not None:
            return Checksum.model_validate_json(checksum) == Checksum.of(file)
        if key.endswith(".parquet"):
            pl.read_parquet(file.read())
        elif key.endswith(".zip") or "/cells-" in key:
            return zipfile.ZipFile(file).testzip() is None
        return True
    except (Exception, pl.exceptions.PanicException):  # A damaged file can raise almost any error.
        return False
    finally:
        file.seek(0)
