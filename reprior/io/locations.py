"""A folder, a glob or an address as one local file. Several files become a zip, which is read as an uploaded one is.

So the library, the client and the service all read a folder alike, and the service can keep it as one file.
"""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from reprior.core.addresses import FILE, S3, Location, is_glob, is_uri
from reprior.core.checkpoints import checkpoint
from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior.io.file_systems import Buckets, Disk, Item, Permit, no_such_file
from reprior.io.part_names import PARTS_MARKER, is_partition


@contextmanager
def as_local_file(location: Location, settings: Settings | None = None) -> Iterator[Path]:
    """A local file as it is, and anything else as a copy that lasts as long as the block."""
    if os.path.isfile(location):  # noqa: PTH113  Path.is_file raises where a name is too long.
        yield Path(location)
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        copy = Path(folder, "copy")
        fetch(location, copy, settings or Settings(), "max_unpacked_bytes")
        yield copy


def fetch(location: Location, copy: Path, settings: Settings, limit: str, permit: Permit | None = None) -> None:
    """Write what lies at a location to `copy`. Nothing is fetched if it is past the setting named `limit`."""
    address = _address_of(location)
    files = Buckets(permit) if address.startswith(S3) else Disk(permit)
    fetched = 0

    def write(item: Item, file: IO[bytes]) -> None:
        nonlocal fetched
        for block in files.blocks(item.address):
            checkpoint()
            fetched += len(block)
            settings.enforce(limit, fetched, "Bytes in the files")  # They may have grown since they were listed.
            file.write(block)

    # On disk, a name such as `runs [old]` that exists is meant as it is written.
    whole = None if address.startswith(S3) and is_glob(address) else files.find(address)
    if whole and whole.size is not None:
        settings.enforce(limit, whole.size, "Bytes in the file")
        with copy.open("wb") as file:
            write(whole, file)
        return
    members = _within_limit(_members(files, address, whole), settings, limit)
    if not members:
        raise no_such_file(os.fspath(location))
    with zipfile.ZipFile(copy, "w") as archive:
        if PARTS_MARKER not in members:
            archive.writestr(zipfile.ZipInfo(PARTS_MARKER), b"")
        for name, item in members.items():
            with archive.open(name.encode(errors="backslashreplace").decode(), "w", force_zip64=True) as member:
                write(item, member)


def _address_of(location: Location) -> str:
    text = os.fspath(location)
    if text.startswith(S3) and (bucket := text.removeprefix(S3).partition("/")[0]) and not is_glob(bucket):
        return text
    text = text.removeprefix(FILE)
    if is_uri(text) or not text or "\0" in text:
        raise InvalidInputError(
            "no_such_file", f"{text[:200]!r} is no path, and no address such as s3://bucket/folder/."
        )
    return Path(os.path.expanduser(text)).absolute().as_posix()  # noqa: PTH111  Path's raises for an unknown user.


def _members(files: Disk | Buckets, address: str, folder: Item | None) -> Iterator[tuple[str, Item]]:
    """The files in a folder or of a glob, by their paths in the zip."""
    names = address.rstrip("/").split("/")
    base = names if folder else list(takewhile(lambda name: not is_glob(name), names))
    root = files.find("/".join(base) + "/")
    if root is None or root.size is not None:
        return
    # The rows of events/month=2026-03/ have the same columns as those of events/.
    partitions = reversed(list(takewhile(is_partition, reversed(base))))
    outer = "".join(f"{name}/" for name in partitions)
    yield from _matches(files, root, names[len(base) :], outer, ())


def _matches(
    files: Disk | Buckets, folder: Item, patterns: list[str], outer: str, passed: tuple[str, ...]
) -> Iterator[tuple[str, Item]]:
    """`patterns` has one for each level that is left. `passed` holds the folders that the way here led through."""
    checkpoint()
    if folder.address in passed:
        raise InvalidInputError("no_such_file", f"The link {outer!r} leads back to a folder that holds it. Remove it.")
    pattern, *later = patterns or ["*"]
    if pattern == "**":
        later = later or ["*"]
        yield from _matches(files, folder, later, outer, passed)
    for name, item in files.children(folder.address, partial(_fits, pattern=pattern)):
        if item.size is None:
            below = patterns if pattern == "**" else later
            yield from _matches(files, item, below, f"{outer}{name}/", (*passed, folder.address))
        elif not later:
            yield outer + name, item


def _fits(name: str, pattern: str) -> bool:
    """Hidden files, such as Hadoop's checksums, never do."""
    return not name.startswith(".") and fnmatchcase(name, pattern)


def _within_limit(members: Iterator[tuple[str, Item]], settings: Settings, limit: str) -> dict[str, Item]:
    found: dict[str, Item] = {}
    size = 0
    for name, item in members:
        if name not in found:
            found[name] = item
            size += item.size or 0
            settings.enforce(limit, size, "Bytes in the files")
    return found
