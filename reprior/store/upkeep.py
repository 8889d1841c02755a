"""Retention, and the removal of files that no record names."""

import logging

from sqlalchemy import select

from reprior.core.errors import ConflictError, NotFoundError
from reprior.store import keys
from reprior.store.records import LIVE_STATES, is_id, model_id_of
from reprior.store.store import Store
from reprior.store.tables import classifiers, datasets, installation, jobs, models

log = logging.getLogger(__name__)
TOP_FOLDERS = ("datasets", "jobs", "checkpoints", "models", "classifiers")


def apply_retention(store: Store) -> int:
    """Delete old jobs and unused datasets, and return how many. Models stay, since they may be serving."""
    if store.settings.retention_days is None:
        return 0
    limit = store.database.now - store.settings.retention_days * 86_400
    deleted = 0
    for collection, last_use in ((store.jobs, jobs.c.finished_at), (store.datasets, datasets.c.used_at)):
        for row in store.database.run(select(last_use.table.c.workspace, last_use.table.c.id).where(last_use < limit)):
            try:
                collection.delete(row["workspace"], row["id"])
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
    # Files are listed before records are read, so one that gets its record in between is kept.
    found = [key for top in TOP_FOLDERS for key in store.blobs.keys(top, settled=True)]
    named = _named_folders(store)
    orphans = [
        key
        for key in found
        if is_id(key.split("/")[1]) and (key.endswith(".partial") or not named & set(_folders_of(key)))
    ]
    orphans += store.blobs.keys("probes", settled=True)
    store.blobs.abort_uploads()
    return sum(map(store.blobs.discard, orphans))


def _storage_is_ours(store: Store) -> bool:
    """Against a new or a wrong database, every file would look like an orphan."""
    ours = store.database.value(select(installation.c.id)).encode()
    if not store.blobs.exists(keys.INSTALLATION):
        found = {folder for top in TOP_FOLDERS for key in store.blobs.keys(top) for folder in _folders_of(key)}
        if found and not found & _named_folders(store):
            return False
        store.blobs.write_bytes(keys.INSTALLATION, ours)
    return store.blobs.read_bytes(keys.INSTALLATION) == ours


def _named_folders(store: Store) -> set[str]:
    named = set()
    # Jobs come before models, because publishing moves a model from the first to the second.
    for job in store.database.run(select(jobs.c.id, jobs.c.attempt, jobs.c.state)):
        if job["state"] in (*LIVE_STATES, "succeeded"):
            named.add(keys.attempt_folder(job["id"], job["attempt"]))
        if job["state"] in LIVE_STATES:
            named |= {keys.checkpoint_folder(job["id"]), keys.model_folder(model_id_of(job["id"], job["attempt"]))}
    named |= {keys.model_folder(row["id"]) for row in store.database.run(select(models.c.id))}
    named |= {keys.classifier_folder(row["id"]) for row in store.database.run(select(classifiers.c.id))}
    return named | {keys.dataset_folder(row["id"]) for row in store.database.run(select(datasets.c.id))}


def _folders_of(key: str) -> list[str]:
    parts = key.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]
