"""Stable names, each pointing at one model of its workspace."""

import re
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import Column, ColumnElement, Double, Table, Text, and_, select

from reprior.core.errors import InvalidInputError
from reprior.store.collection import not_found
from reprior.store.database import Database
from reprior.store.records import Page, is_id
from reprior.store.tables import metadata, models

names = Table(
    "names",
    metadata,
    Column("workspace", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("model_id", Text, nullable=False),
    Column("previous_model_id", Text),
    Column("updated_at", Double, nullable=False),
)


class StableName(BaseModel, frozen=True):
    name: str
    model_id: str
    previous_model_id: str | None
    updated_at: datetime


def is_name(text: str) -> bool:
    """A name stands in URLs, and where an id may."""
    return re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", text) is not None and not is_id(text)


def check_name(text: str) -> None:
    if not is_name(text):
        raise InvalidInputError(
            "bad_name", "A name is up to 64 letters, digits and _.-, starts with a letter or digit, and is not an id."
        )


class Names:
    def __init__(self, database: Database) -> None:
        self._database = database

    def point(self, workspace: str, name: str, model_id: str) -> StableName:
        """Make the name, or move it. Pointing it where it already points changes nothing, so a retry is safe."""
        check_name(name)
        own = _owned(workspace, name)
        values = {"model_id": model_id, "updated_at": self._database.now}
        # A model is deleted under the same lock, so no name is left pointing at nothing.
        with self._database.in_workspace(workspace) as connection:
            if not connection.scalar(select(models.c.id).filter_by(workspace=workspace, id=model_id)):
                raise not_found("model", model_id)
            previous = connection.scalar(select(names.c.model_id).where(own))
            if previous is None:
                connection.execute(names.insert().values(workspace=workspace, name=name, **values))
            elif previous != model_id:
                connection.execute(names.update().where(own).values(previous_model_id=previous, **values))
            return StableName(**connection.execute(select(names).where(own)).mappings().one())

    def get(self, workspace: str, name: str) -> StableName:
        if not (rows := self._database.run(select(names).where(_owned(workspace, name)))):
            raise not_found("name", name)
        return StableName(**rows[0])

    def list(self, workspace: str, limit: int = 100, cursor: str | None = None) -> Page[StableName]:
        """In alphabetical order."""
        query = select(names).filter_by(workspace=workspace)
        if cursor is not None:
            if not is_name(cursor):
                raise InvalidInputError("bad_cursor", "The cursor must be the next_cursor of an earlier page.")
            query = query.where(names.c.name > cursor)
        items = [StableName(**row) for row in self._database.run(query.order_by(names.c.name).limit(limit + 1))]
        return Page(items[:limit], items[limit - 1].name if len(items) > limit else None)

    def delete(self, workspace: str, name: str) -> None:
        delete = names.delete().where(_owned(workspace, name)).returning(names.c.name)
        with self._database.in_workspace(workspace) as connection:
            if not connection.scalar(delete):
                raise not_found("name", name)


def _owned(workspace: str, name: str) -> ColumnElement[bool]:
    if not is_name(name):
        raise not_found("name", name)
    return and_(names.c.workspace == workspace, names.c.name == name)
