"""Stable names, each of which points at one model of its workspace."""

import re

from sqlalchemy import ColumnElement, and_, select

from reprior.core.answers import Page, StableName
from reprior.core.errors import InvalidInputError
from reprior.store.collection import bad_cursor, next_cursor
from reprior.store.database import Database
from reprior.store.records import is_id
from reprior.store.references import not_found, require_referenced_objects
from reprior.store.tables import names


def is_name(text: str) -> bool:
    """A name stands in URLs, and wherever an id may stand, so it must not look like one."""
    return re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", text) is not None and not is_id(text)


def check_name(text: str) -> None:
    if not is_name(text):
        raise InvalidInputError(
            "bad_name", "A name is up to 64 letters, digits and _.-, starts with a letter or digit, and is not an id."
        )


class Names:
    """It reads like a `Collection`, but its rows are keyed by name and have no ids."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def point(self, workspace: str, name: str, model_id: str) -> StableName:
        """Create the name, or move it. Pointing it where it already points changes nothing, so a retry is safe."""
        check_name(name)
        owned = _owned(workspace, name)
        values = {"model_id": model_id, "updated_at": self._database.now}
        with self._database.in_workspace(workspace) as connection:
            require_referenced_objects(connection, names, workspace, values)
            previous = connection.scalar(select(names.c.model_id).where(owned))
            if previous is None:
                connection.execute(names.insert().values(workspace=workspace, name=name, **values))
            elif previous != model_id:
                connection.execute(names.update().where(owned).values(previous_model_id=previous, **values))
            return StableName(**connection.execute(select(names).where(owned)).mappings().one())

    def get(self, workspace: str, name: str) -> StableName:
        row = self._database.first(select(names).where(_owned(workspace, name)))
        if row is None:
            raise not_found("name", name)
        return StableName(**row)

    def list(self, workspace: str, limit: int = 100, cursor: str | None = None) -> Page[StableName]:
        """List the names in alphabetical order."""
        query = select(names).filter_by(workspace=workspace)
        if cursor is not None:
            if not is_name(cursor):
                raise bad_cursor()
            query = query.where(names.c.name > cursor)
        items = [StableName(**row) for row in self._database.run(query.order_by(names.c.name).limit(limit + 1))]
        return Page(items=items[:limit], next_cursor=next_cursor([item.name for item in items], limit))

    def delete(self, workspace: str, name: str) -> None:
        delete = names.delete().where(_owned(workspace, name))
        with self._database.in_workspace(workspace) as connection:
            if not connection.execute(delete).rowcount:
                raise not_found("name", name)


def _owned(workspace: str, name: str) -> ColumnElement[bool]:
    if not is_name(name):
        raise not_found("name", name)
    return and_(names.c.workspace == workspace, names.c.name == name)
