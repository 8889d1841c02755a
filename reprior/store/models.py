"""Models, which outlive their jobs and datasets."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path
from typing import IO

from sqlalchemy import Text, bindparam, cast, func, select

from reprior.artifact.manifest import Manifest
from reprior.core.errors import ConflictError, NotFoundError, quoted
from reprior.store import keys
from reprior.store.collection import Collection, not_found
from reprior.store.names import is_name, names
from reprior.store.records import ModelRecord, is_id, new_id
from reprior.store.search import naming_columns
from reprior.store.stream_tables import streams
from reprior.store.tables import models

# Built once, since every prediction runs it.
_NAMED = select(names.c.model_id).filter_by(workspace=bindparam("owner"), name=bindparam("text")).scalar_subquery()
_COLUMNS = [cast(column, Text).label("manifest") if column.name == "manifest" else column for column in models.c]
_RESOLVE = select(*_COLUMNS).filter_by(workspace=bindparam("owner"), id=func.coalesce(_NAMED, bindparam("text")))


@lru_cache(64)
def _manifest_of(stored: str) -> Manifest:
    """Checking one takes longer than a small prediction."""
    return Manifest.model_validate(json.loads(stored))


class Models(Collection[ModelRecord]):
    noun = "model"
    table = models
    record = ModelRecord

    def resolve(self, workspace: str, id_or_name: str) -> ModelRecord:
        """The model that has this id, or that this stable name points at now."""
        if (is_id(id_or_name) or is_name(id_or_name)) and (
            rows := self._database.run(_RESOLVE.params(owner=workspace, text=id_or_name))
        ):
            return ModelRecord.model_validate({**rows[0], "manifest": _manifest_of(rows[0]["manifest"])})
        if is_name(id_or_name):
            raise NotFoundError("not_found", f"No model has the stable name {id_or_name!r}. PUT /v1/names makes one.")
        raise not_found(self.noun, id_or_name)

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
        """Keep a copy of an artifact, which the caller has checked. What derives from an imported one is imported."""
        model_id = new_id()
        size = self._blobs.put(keys.artifact(model_id), artifact)
        insert = models.insert().values(
            id=model_id,
            workspace=workspace,
            created_at=self._database.now,
            **naming_columns(name, tags),
            imported=imported,
            size_bytes=size,
            manifest=manifest.model_dump(mode="json"),
        )
        return ModelRecord.model_validate(dict(self._database.run(insert.returning(models))[0]))

    def open_artifact(self, model: ModelRecord) -> IO[bytes]:
        """The zip, seekable. The caller closes it."""
        return self._blobs.open(keys.artifact(model.id))

    def local_artifact(self, model: ModelRecord) -> AbstractContextManager[Path]:
        return self._blobs.local_copy(keys.artifact(model.id))

    def delete(self, workspace: str, model_id: str) -> None:
        """Raises ConflictError while a name, a stream, or a queued or running job needs the model."""
        delete = models.delete().where(self._owned(workspace, model_id)).returning(models.c.id)
        with self._database.in_workspace(workspace) as connection:
            pointing = select(names.c.name).filter_by(workspace=workspace, model_id=model_id)
            if found := connection.scalars(pointing.order_by(names.c.name)).all():
                raise ConflictError(
                    "model_in_use", f"The model is served as {quoted(found)}. Move or delete the name first."
                )
            following = select(streams.c.id).filter_by(workspace=workspace, model_id=model_id)
            if found := connection.scalars(following).all():
                raise ConflictError("model_in_use", f"The model serves stream {quoted(found, 3)}. Delete that first.")
            if not connection.scalar(delete):
                raise not_found(self.noun, model_id)
            self._require_no_live_job(connection, model_id)
        self._blobs.discard(keys.model_folder(model_id))
