"""The disk and S3, as far as finding and copying data needs them."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from reprior.core.addresses import S3
from reprior.core.errors import InvalidInputError, RepriorError, UnavailableError
from reprior.core.installs import importing_for

BLOCK_BYTES = 2**23
# It is called with an address, links resolved, before that is looked at. It refuses one by raising.
Permit = Callable[[str], None]


class Item(NamedTuple):
    # With links resolved.
    address: str
    # None for a folder.
    size: int | None


def no_such_file(address: str) -> InvalidInputError:
    return InvalidInputError("no_such_file", f"There is no file at {address!r}.")


class Disk:
    def __init__(self, permit: Permit | None = None) -> None:
        self._permit = permit

    def find(self, address: str) -> Item | None:
        real = os.path.realpath(address)
        if self._permit:
            self._permit(real)
        with _disk_errors(address):
            if Path(real).is_dir():
                return Item(real, None)
            return Item(real, Path(real).stat().st_size) if Path(real).is_file() else None

    def children(self, folder: str, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, Item]]:
        with _disk_errors(folder):
            paths = sorted(path for path in Path(folder).iterdir() if is_wanted(path.name))
        for path in paths:
            item = self.find(str(path))
            if item is None:  # To pass over a broken link would lose its rows unseen.
                raise no_such_file(str(path))
            yield path.name, item

    def blocks(self, address: str) -> Iterator[bytes]:
        with _disk_errors(address), _open_without_links(address) if self._permit else Path(address).open("rb") as file:
            while block := file.read(BLOCK_BYTES):
                yield block


def _open_without_links(address: str) -> IO[bytes]:
    """A file or a folder may have been replaced by a link since it was permitted."""
    root, *names = Path(address).parts
    descriptor = os.open(root, os.O_RDONLY)
    for position, name in enumerate(names, 1):
        folder = descriptor
        # With O_PATH, a folder on the way need not be readable. With O_NONBLOCK, a pipe cannot hold up the thread.
        mode = os.O_NONBLOCK if position == len(names) else getattr(os, "O_PATH", 0) | os.O_DIRECTORY
        try:
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | mode, dir_fd=folder)
        finally:
            os.close(folder)
    return os.fdopen(descriptor, "rb")


@contextmanager
def _disk_errors(address: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInputError("no_such_file", f"{address!r} cannot be read: {error.strerror}.") from error


class Buckets:
    """S3, with the credentials and the endpoint of the AWS_* variables."""

    def __init__(self, permit: Permit | None = None) -> None:
        with importing_for("An s3:// address", "Install the extra `s3`"):
            import s3fs

        self._permit = permit or (lambda address: None)
        self._files = s3fs.S3FileSystem(
            use_listings_cache=False, skip_instance_cache=True, config_kwargs={"connect_timeout": 3}
        )

    def find(self, address: str) -> Item | None:
        self._permit(address)
        if address.endswith("/"):
            return Item(address.rstrip("/"), None)
        with _s3_errors(address):
            try:
                size = self._files.info(address)["size"]
            except FileNotFoundError:
                return None
        # Some tools mark a folder with an empty object of its name.
        return Item(address, size or None)

    def children(self, folder: str, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, Item]]:
        with _s3_errors(folder):
            listing = self._files.ls(folder, detail=True)
        for entry in listing:
            address = S3 + entry["name"]
            name = address[len(folder) + 1 :]
            is_folder = entry["type"] == "directory"
            if is_folder and not name:
                raise InvalidInputError("no_such_file", f"Some keys begin with {folder + '//'!r}. Give them one slash.")
            if name and is_wanted(name):
                self._permit(address)
                yield name, Item(address, None if is_folder else entry["size"])

    def blocks(self, address: str) -> Iterator[bytes]:
        # If the object is replaced between two blocks, s3fs raises.
        with _s3_errors(address), self._files.open(address, "rb", cache_type="none") as file:
            while block := file.read(BLOCK_BYTES):
                yield block


@contextmanager
def _s3_errors(address: str) -> Iterator[None]:
    try:
        yield
    except RepriorError:
        raise
    except FileNotFoundError as error:
        raise no_such_file(address) from error
    except PermissionError as error:
        message = f"S3 denies access to {address!r}. Check AWS_ACCESS_KEY_ID, and what the bucket's policy allows it."
        raise InvalidInputError("no_such_file", message) from error
    except Exception as error:  # The S3 client's errors share no base class.
        message = f"{address!r} cannot be fetched ({type(error).__name__}). Check the AWS_* variables, or try again."
        raise UnavailableError("storage_unavailable", message) from error
