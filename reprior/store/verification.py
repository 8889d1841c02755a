"""Check every file that a record names."""

from collections.abc import Iterator
from typing import NamedTuple

from reprior.core.answers import Item
from reprior.core.errors import NotFoundError, UnavailableError
from reprior.store.collection import Collection
from reprior.store.store import Store

# The state of a file, by the code of the error that opening it gives.
FILE_FAULTS = {"file_damaged": "damaged", "file_missing": "missing"}


class Finding(NamedTuple):
    workspace: str
    owner: str  # such as "dataset 0663…"
    key: str
    state: str  # ok, unchecked, damaged or missing


def verify(store: Store) -> Iterator[Finding]:
    """The service may keep running. Embeddings and unfinished jobs' files are left out, since they are made again."""
    for collection in store.collections:
        if not collection.file_folders:
            continue
        for workspace, object_id in collection.all_ids():
            try:
                record = collection.get(workspace, object_id)
                states = {key: _check_file(store, collection, record, key) for key in collection.file_keys(record)}
                # If the object has been deleted meanwhile, it is no fault that its files are missing.
                collection.get(workspace, object_id)
            except NotFoundError:
                continue
            for key, state in states.items():
                yield Finding(workspace, f"{collection.noun} {object_id}", key, state)


def _check_file(store: Store, collection: Collection[Item], record: Item, key: str) -> str:
    try:
        with collection.open_file(record, key):
            return "ok" if store.blobs.has_checksum(key) else "unchecked"
    except UnavailableError as error:
        if error.code not in FILE_FAULTS:
            raise
        return FILE_FAULTS[error.code]
