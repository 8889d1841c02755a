"""Mappings of bytes that outlive the child: a job's finished stages, and a dataset's embeddings."""

from collections.abc import Callable, Iterator, MutableMapping
from contextlib import suppress

from reprior.core.errors import UnavailableError
from reprior.store import JobRecord, keys
from reprior.store.blobs import Blobs
from reprior.store.checksums import DamagedError


class Checkpoints(MutableMapping[str, bytes]):
    """A job's finished stages. Each is stored under the path of the attempt that finished it.

    `stored_by` maps a stage to that attempt. `record` tells the parent of a new stage, and the next attempt finds only
    those that the parent has recorded.
    """

    def __init__(self, blobs: Blobs, job: JobRecord, stored_by: dict[str, int], record: Callable[[str], None]) -> None:
        self._blobs = blobs
        self._job = job
        self._stored_by = dict(stored_by)
        self._record = record

    def __getitem__(self, name: str) -> bytes:
        return _read(self._blobs, keys.checkpoint(self._job.id, self._stored_by[name], name))

    def __setitem__(self, name: str, content: bytes) -> None:
        self._blobs.write_bytes(keys.checkpoint(self._job.id, self._job.attempt, name), content)
        self._stored_by[name] = self._job.attempt
        self._record(name)

    def __delitem__(self, name: str) -> None:
        self._blobs.discard(keys.checkpoint(self._job.id, self._stored_by.pop(name), name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored_by)

    def __len__(self) -> int:
        return len(self._stored_by)


class Cache(MutableMapping[str, bytes]):
    """A folder that jobs share. It only saves time, so a write that fails is no reason to fail the job."""

    def __init__(self, blobs: Blobs, folder: str) -> None:
        self._blobs = blobs
        self._folder = folder

    def __getitem__(self, name: str) -> bytes:
        return _read(self._blobs, f"{self._folder}/{name}")

    def __setitem__(self, name: str, content: bytes) -> None:
        with suppress(UnavailableError):
            self._blobs.write_bytes(f"{self._folder}/{name}", content)

    def __delitem__(self, name: str) -> None:
        self._blobs.discard(f"{self._folder}/{name}")

    def __iter__(self) -> Iterator[str]:
        names = (key.removeprefix(f"{self._folder}/") for key in self._blobs.keys(self._folder))
        return (name for name in names if not name.endswith(".partial"))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _read(blobs: Blobs, key: str) -> bytes:
    """A file that is missing, damaged or without a checksum counts as absent, and is computed again."""
    with suppress(DamagedError):
        if blobs.has_checksum(key) and blobs.exists(key):
            return blobs.read_bytes(key)
    raise KeyError(key)
