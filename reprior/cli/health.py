"""Checks of an installation: `reprior worker --check` and `reprior verify`."""

import socket
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from reprior.core.errors import InvalidInputError, RepriorError
from reprior.core.settings import Settings
from reprior.store.store import Store
from reprior.store.verification import verify


def require_live_worker(data_dir: Path | None) -> None:
    host = socket.gethostname()
    with closing(Store(settings_for(data_dir))) as store:
        if not any(worker.host == host for worker in store.workers.live()):
            raise RepriorError("no_worker", f"No worker on {host} has been heard from within a lease.")


def verify_store(data_dir: Path | None) -> None:
    counts = Counter[str]()
    with existing_store(data_dir) as store:
        store.migrate()
        for finding in verify(store):
            counts[finding.state] += 1
            if finding.state in ("damaged", "missing"):
                print(f"{finding.state}: {finding.key}, of {finding.owner} in the workspace {finding.workspace}")
    print(f"{counts['ok']} files match their checksums, and {counts['unchecked']} have none but look whole.")
    if wrong := counts["damaged"] + counts["missing"]:
        raise RepriorError(
            "file_damaged", f"{wrong} files are damaged or missing. Restore them, or delete their owners."
        )


@contextmanager
def existing_store(data_dir: Path | None) -> Iterator[Store]:
    """A wrong folder or URL must not pass for an installation that is empty."""
    settings = settings_for(data_dir)
    if settings.database_url is None and not (settings.data_dir / "reprior.db").is_file():
        raise InvalidInputError("no_such_file", f"{str(settings.data_dir)!r} holds no database. Give its --data-dir.")
    with closing(Store(settings)) as store:
        require_sound_database(store)
        if store.database.revision() is None:
            raise InvalidInputError("bad_setting", "Reprior has never used this database. Check REPRIOR_DATABASE_URL.")
        yield store


def require_sound_database(store: Store) -> None:
    store.database.require_reachable()
    if faults := store.database.faults():
        raise RepriorError("file_damaged", f"The database is damaged: {faults[0]}. Restore a backup to a new folder.")


def settings_for(data_dir: Path | None) -> Settings:
    return Settings(data_dir=data_dir) if data_dir else Settings()
