"""`reprior backup` and `reprior restore`. A pipe carries a backup out of a container, and into one."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from reprior.cli.health import existing_store, require_sound_database, settings_for
from reprior.cli.output import staging
from reprior.core.errors import InvalidInputError, RepriorError
from reprior.core.terminal import print_message
from reprior.store.backups.archive import BackupManifest, verified
from reprior.store.backups.restoring import restore_backup
from reprior.store.backups.writing import write_backup
from reprior.store.store import Store

PIPE = Path("-")


def back_up(path: Path, data_dir: Path | None, replace: bool) -> None:
    with existing_store(data_dir) as store, _written(path, replace) as file:
        manifest = write_backup(store, file)
    _report("Backed up", manifest)
    if manifest.lost:
        raise RepriorError(
            "file_damaged", f"The backup is written, but lacks {len(manifest.lost)} files. Run `reprior verify`."
        )


def restore(path: Path, data_dir: Path | None, replace: bool) -> None:
    with _seekable(path) as file, closing(Store(settings_for(data_dir))) as store:
        require_sound_database(store)
        manifest = restore_backup(store, file, replace)
    _report("Restored", manifest)


def check_backup(path: Path) -> None:
    with _seekable(path) as file, verified(file) as (_, manifest):
        _report("The backup is whole. It holds", manifest)


@contextmanager
def _written(path: Path, replace: bool) -> Iterator[IO[bytes]]:
    if path == PIPE:
        if sys.stdout.isatty():
            raise InvalidInputError("bad_option", "A terminal would garble the backup. Redirect it, and use `exec -T`.")
        yield sys.stdout.buffer
        return
    if path.exists() and not replace:
        raise InvalidInputError("file_exists", f"{path} exists. Choose another name, or give --replace.")
    with staging(path.parent, [path.name], inputs=[]) as folder:
        (folder / path.name).touch(mode=0o600)  # It holds every workspace's data.
        with (folder / path.name).open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def _seekable(path: Path) -> Iterator[IO[bytes]]:
    if path == PIPE:
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
            yield copy
    else:
        with path.open("rb") as file:
            yield file


def _report(beginning: str, manifest: BackupManifest) -> None:
    for key, state in manifest.lost.items():
        print_message(f"Left out, since it was {state}: {key}", "yellow")
    print_message(
        f"{beginning} the records of {manifest.created_at:%Y-%m-%d %H:%M} UTC, and {len(manifest.files)} files."
    )
