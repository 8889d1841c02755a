"""Check every file that a record names."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

from sqlalchemy import select

from reprior.core.errors import NotFoundError, UnavailableError
from reprior.store import keys
from reprior.store.records import ClassifierRecord, DatasetRecord, JobRecord, ModelRecord, Output
from reprior.store.store import Store


class Finding(NamedTuple):
    workspace: str
    owner: str  # such as "dataset 0663…"
    key: str
    state: str  # ok, unchecked, damaged or missing


def verify(store: Store) -> Iterator[Finding]:
    """The service may keep running. Embeddings and unfinished jobs' files are left out: they are made again."""
    for collection in (store.datasets, store.classifiers, store.models, store.jobs):
        for row in store.database.run(select(*collection.table.c["workspace", "id"]).order_by(collection.table.c.id)):
            try:
                files = _files_of(store, collection.get(row["workspace"], row["id"]))
                states = {key: _state(store, key, opening) for key, opening in files.items()}
                collection.get(row["workspace"], row["id"])
            except NotFoundError:  # It has been deleted meanwhile, and its files with it.
                continue
            yield from (Finding(row["workspace"], f"{collection.noun} {row['id']}", *pair) for pair in states.items())


def _files_of(store: Store, record: object) -> dict[str, Callable[[], AbstractContextManager[object]]]:
    stored: list[str] = []
    files: dict[str, Callable[[], AbstractContextManager[object]]] = {}
    match record:
        case DatasetRecord():
            files[keys.upload(record.id)] = partial(store.datasets.local_files, record)
            stored = [keys.cells(record.id)] * store.blobs.exists(keys.cells(record.id))
        case ClassifierRecord(size_bytes=size) if size:
            stored = [keys.classifier_graph(record.id)]
        case ModelRecord():
            stored = [keys.artifact(record.id)]
        case JobRecord(state="succeeded"):
            has: dict[Output, bool] = {
                "predictions": record.target_dataset is not None,
                "weights": record.model is None,
            }
            stored = [keys.output(record.id, record.attempt, name) for name in has if has[name]]
    return files | {key: partial(store.blobs.open, key) for key in stored}


def _state(store: Store, key: str, opening: Callable[[], AbstractContextManager[object]]) -> str:
    try:
        with opening():
            return "ok" if store.blobs.has_checksum(key) else "unchecked"
    except UnavailableError as error:
        if error.code not in ("file_damaged", "file_missing"):
            raise
        return error.code.removeprefix("file_")
