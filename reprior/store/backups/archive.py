"""A backup is a zip of a data folder: `reprior.db`, `files/KEY`, and a manifest of their checksums."""

import json
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import IO, Annotated

from pydantic import BaseModel, StringConstraints

from reprior.core.errors import InvalidInputError
from reprior.store.checksums import Checksum

FORMAT_VERSION = 1
MANIFEST = "backup.json"
RECORDS = "reprior.db"

# No part starts with a dot, so a key cannot lead out of the storage.
Key = Annotated[str, StringConstraints(pattern=r"^[a-z]+(/\w[\w.-]*)+$")]


class BackupManifest(BaseModel):
    format_version: int = FORMAT_VERSION
    reprior_version: str
    created_at: datetime
    records: Checksum
    files: dict[Key, Checksum]
    # The files that were already "damaged" or "missing" in the installation, and are left out.
    lost: dict[Key, str]


def member_name(key: str) -> str:
    return f"files/{key}"


def add_member(archive: zipfile.ZipFile, name: str, file: IO[bytes]) -> Checksum:
    checksum = Checksum.of(file)
    file.seek(0)
    with archive.open(name, "w", force_zip64=True) as member:
        shutil.copyfileobj(file, member)
    return checksum


@contextmanager
def verified(file: IO[bytes]) -> Iterator[tuple[zipfile.ZipFile, BackupManifest]]:
    """Open a backup, once all of it has been read and found to match its checksums."""
    with _readable("its list of contents"):
        archive = zipfile.ZipFile(file)
    with archive:
        manifest = _read_manifest(archive)
        checksums = {member_name(key): checksum for key, checksum in manifest.files.items()}
        for name, checksum in {RECORDS: manifest.records, **checksums}.items():
            with _readable(name), archive.open(name) as member:
                if Checksum.of(member) != checksum:
                    raise _bad_backup(name)
        yield archive, manifest


def _read_manifest(archive: zipfile.ZipFile) -> BackupManifest:
    with _readable(MANIFEST):
        fields = json.loads(archive.read(MANIFEST))
        version = fields["format_version"]
    if version != FORMAT_VERSION:
        raise InvalidInputError(
            "backup_version", f"The backup has format {version}, and this Reprior reads {FORMAT_VERSION}. Upgrade it."
        )
    with _readable(MANIFEST):
        return BackupManifest.model_validate(fields)


@contextmanager
def _readable(part: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A damaged zip can raise almost any error.
        raise _bad_backup(part) from error


def _bad_backup(part: str) -> InvalidInputError:
    return InvalidInputError(
        "bad_backup", f"This is not a whole backup: {part} is damaged or missing. Nothing has been restored."
    )
