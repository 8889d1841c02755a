"""Put a backup into an installation. The records change last and all at once, so a failure leaves them as they were."""

import shutil
from functools import partial
from typing import IO

from reprior.core.errors import ConflictError
from reprior.store import keys
from reprior.store.backups.archive import RECORDS, BackupManifest, member_name, verified
from reprior.store.backups.records import copy_records, database_in, has_records
from reprior.store.store import Store


def restore_backup(store: Store, file: IO[bytes], replace: bool = False) -> BackupManifest:
    """The database is left with the backup's schema, and the next process that starts migrates it."""
    _require_stopped(store)
    if not replace:
        _require_empty(store)
    with verified(file) as (archive, manifest), store.blobs.scratch() as folder:
        archive.extract(RECORDS, folder)
        with database_in(folder) as records:
            records.revision()  # It refuses the records of a newer Reprior, before any file is written.
            for key in manifest.files:
                with archive.open(member_name(key)) as member:
                    store.blobs.write(key, partial(shutil.copyfileobj, member))
            copy_records(records, store.database)
    # The database has a new identity. The first worker marks the storage as its own, and sweeps the replaced files.
    store.blobs.discard(keys.INSTALLATION)
    return manifest


def _require_stopped(store: Store) -> None:
    if store.database.revision() is not None and store.workers.any_live():
        raise ConflictError("service_running", "A worker is using this database. Stop the API and the workers first.")


def _require_empty(store: Store) -> None:
    advice = "Restore into an empty installation, or give --replace to lose what this one holds."
    if has_records(store.database):
        raise ConflictError("not_empty", f"The database is not empty. {advice}")
    if any(store.blobs.keys(folder) for collection in store.collections for folder in collection.file_folders):
        raise ConflictError("not_empty", f"The storage holds files, which may be another installation's. {advice}")
