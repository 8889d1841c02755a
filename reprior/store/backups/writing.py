"""Write a backup while the service runs. It changes nothing in the installation.

The records are read at one moment. The files that they name never change, but one may be deleted with its object before
it is copied. The records are then read again, and only the files that are new by then remain to be copied.
"""

import shutil
import zipfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from reprior.core.errors import ConflictError, UnavailableError
from reprior.core.version import __version__
from reprior.store.backups.archive import MANIFEST, RECORDS, BackupManifest, add_member, member_name
from reprior.store.backups.records import copy_records, database_in
from reprior.store.checksums import Checksum
from reprior.store.store import Store
from reprior.store.verification import FILE_FAULTS

MOST_ROUNDS = 20


def write_backup(store: Store, file: IO[bytes]) -> BackupManifest:
    """The file need not be seekable. The manifest comes last, so a backup that was cut short has none."""
    copied: dict[str, Checksum] = {}
    lost: dict[str, str] = {}
    with zipfile.ZipFile(file, "w") as archive, store.blobs.scratch() as folder:
        for _ in range(MOST_ROUNDS):
            created_at = datetime.now(UTC)
            with database_in(folder) as snapshot:
                copy_records(store.database, snapshot)
            needed = _file_keys(store, folder / RECORDS)
            known_losses = len(lost)
            for key in sorted(needed - copied.keys() - lost.keys()):
                try:
                    with store.blobs.open(key) as stored:
                        copied[key] = add_member(archive, member_name(key), stored)
                except UnavailableError as error:
                    if error.code not in FILE_FAULTS:
                        raise
                    lost[key] = FILE_FAULTS[error.code]
            # A file is really lost only if records that were read after the failure still name it.
            if len(lost) == known_losses:
                break
        else:
            raise ConflictError("backup_overtaken", "Objects are deleted faster than they are copied. Try again later.")

        with (folder / RECORDS).open("rb") as records:
            manifest = BackupManifest(
                reprior_version=__version__,
                created_at=created_at,
                records=add_member(archive, RECORDS, records),
                files={key: copied[key] for key in copied if key in needed},
                lost={key: lost[key] for key in lost if key in needed},
            )
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


def _file_keys(store: Store, records: Path) -> set[str]:
    """The files that these records name. A copy is migrated, since the collections read only the newest schema."""
    keys: set[str] = set()
    with store.blobs.scratch() as folder:
        shutil.copy(records, folder)
        places = {"data_dir": folder, "database_url": None, "broker_url": None, "storage_url": store.blobs.url}
        with closing(Store(store.settings.model_copy(update=places))) as copy:
            copy.migrate()
            for collection in copy.collections:
                if collection.file_folders:
                    for workspace, object_id in collection.all_ids():
                        keys.update(collection.file_keys(collection.get(workspace, object_id)))
    return keys
