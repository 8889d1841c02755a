"""Models, which outlive their jobs and datasets. A stable name works wherever a model's id does."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path
from typing import IO

from sqlalchemy import ColumnElement, Text, and_, bindparam, cast, exists, func, select

from reprior.artifact.manifest import Manifest
from reprior.core.errors import NotFoundError
from reprior.store import keys
from reprior.store.collection import NamedCollection
from reprior.store.names import is_name
from reprior.store.records import ModelRecord, is_id, new_id
from reprior.store.tables import jobs, models, names


def _has_id_or_name(workspace: ColumnElement[str] | str, id_or_name: ColumnElement[str] | str) -> ColumnElement[bool]:
    named_id = select(names.c.model_id).filter_by(workspace=workspace, name=id_or_name).scalar_subquery()
    return and_(models.c.workspace == workspace, models.c.id == func.coalesce(named_id, id_or_name))


# Every prediction runs this query, so it is built once. It gives the manifest as text, which is the key of a cache.
_COLUMNS = [cast(column, Text).label("manifest") if column.name == "manifest" else column for column in models.c]
_RESOLVE = select(*_COLUMNS).where(_has_id_or_name(bindparam("owner", type_=Text), bindparam("text", type_=Text)))


@lru_cache(64)
def _parse_manifest(text: str) -> Manifest:
    """Validating a manifest takes longer than a small prediction."""
    return Manifest.model_validate(json.loads(text))


class Models(NamedCollection[ModelRecord]):
    table = models
    record = ModelRecord
    file_folders = ("models",)

    def create(
        self,
        workspace: str,
        artifact: Path,
        manifest: Manifest,
        name: str | None = None,
        *,
        imported: bool = True,
        tags: Sequence[str] = (),
    ) -> ModelRecord:
        """Keep a copy of an artifact that the caller has checked. What derives from an imported model is imported."""
        model_id = new_id()
        size = self._blobs.put(keys.artifact(model_id), artifact)
        return self._create(
            workspace,
            id=model_id,
            name=name,
            tags=list(tags),
            imported=imported,
            size_bytes=size,
            manifest=manifest.model_dump(mode="json"),
        )

    def resolve(self, workspace: str, id_or_name: str) -> ModelRecord:
        """A faster `get`, for predictions. Its callers share one manifest, and must not change it."""
        self._require_id_or_name(id_or_name)
        row = self._database.first(_RESOLVE.params(owner=workspace, text=id_or_name))
        if row is None:
            raise self._not_found(id_or_name)
        return ModelRecord.model_validate({**row, "manifest": _parse_manifest(row["manifest"])})

    def open_artifact(self, model: ModelRecord) -> IO[bytes]:
        """Open the zip as a seekable file, which the caller closes."""
        return self._blobs.open(keys.artifact(model.id))

    def local_artifact(self, model: ModelRecord) -> AbstractContextManager[Path]:
        return self._blobs.local_copy(keys.artifact(model.id))

    def file_keys(self, record: ModelRecord) -> Sequence[str]:
        return [keys.artifact(record.id)]

    def _is_found_by(self, word: str) -> ColumnElement[bool]:
        """A model with no name goes by its job's title."""
        has_word = jobs.c.search.contains(word, autoescape=True)
        is_found_by_job = exists().where(jobs.c.id == models.c.job_id, has_word)
        return super()._is_found_by(word) | and_(models.c.search == "", is_found_by_job)

    def _owned(self, workspace: str, object_id: str) -> ColumnElement[bool]:
        self._require_id_or_name(object_id)
        return _has_id_or_name(workspace, object_id)

    def _require_id_or_name(self, text: str) -> None:
        if not (is_id(text) or is_name(text)):
            raise self._not_found(text)

    def _not_found(self, object_id: str) -> Exception:
        if is_name(object_id):
            return NotFoundError("not_found", f"No model has the stable name {object_id!r}. PUT /v1/names makes one.")
        return super()._not_found(object_id)
