"""Retention, and the removal of orphans: files that no record names."""

import logging

from sqlalchemy import select

from reprior.core.errors import ConflictError, NotFoundError
from reprior.store import keys
from reprior.store.records import is_id
from reprior.store.store import Store
from reprior.store.tables import installation

log = logging.getLogger(__name__)
SECONDS_PER_DAY = 86_400


def apply_retention(store: Store) -> int:
    """Delete the expired objects that no other object needs, and return how many there were."""
    if store.settings.retention_days is None:
        return 0
    deleted = 0
    for collection in store.collections:
        for workspace, object_id in collection.expired_ids(store.settings.retention_days * SECONDS_PER_DAY):
            try:
                collection.delete(workspace, object_id)
            except (ConflictError, NotFoundError):
                continue
            deleted += 1
    return deleted


def remove_orphans(store: Store) -> int:
    """Remove what crashes have left behind, and return the number of files."""
    store.blobs.sweep_scratch()
    if not _storage_is_ours(store):
        log.warning("The storage belongs to another database, so no orphans are removed. Check REPRIOR_DATABASE_URL.")
        return 0
    # Files are listed before records are read, so a file that gets its record in between is kept.
    candidates = _object_files(store, settled=True)
    in_use = _folders_in_use(store)
    orphans = [key for key in candidates if _is_orphan(key, in_use)]
    orphans += store.blobs.keys("probes", settled=True)
    store.blobs.abort_uploads()
    return sum(store.blobs.discard(key) for key in orphans)


def _storage_is_ours(store: Store) -> bool:
    """Against a new or a wrong database, every file would look like an orphan."""
    installation_id = store.database.run(select(installation.c.id))[0]["id"].encode()
    if not store.blobs.exists(keys.INSTALLATION):
        stored_folders = {folder for key in _object_files(store) for folder in _folders_of(key)}
        if stored_folders and stored_folders.isdisjoint(_folders_in_use(store)):
            return False
        store.blobs.write_bytes(keys.INSTALLATION, installation_id)
    return store.blobs.read_bytes(keys.INSTALLATION) == installation_id


def _object_files(store: Store, settled: bool = False) -> list[str]:
    folders = [folder for collection in store.collections for folder in collection.file_folders]
    return [key for folder in folders for key in store.blobs.keys(folder, settled)]


def _folders_in_use(store: Store) -> set[str]:
    return {folder for collection in store.collections for folder in collection.folders_in_use()}


def _is_orphan(key: str, folders_in_use: set[str]) -> bool:
    if not is_id(key.split("/")[1]):  # Somebody else has put it there.
        return False
    return key.endswith(".partial") or folders_in_use.isdisjoint(_folders_of(key))


def _folders_of(key: str) -> list[str]:
    """For `a/b/c`, these are `a` and `a/b`."""
    parts = key.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]
