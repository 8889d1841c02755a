"""The shape that all stored resources share: they are created, read, listed and deleted within one workspace."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Generic

from sqlalchemy import Column, ColumnElement, Connection, Table, and_, select

from reprior.core.answers import Item, Page
from reprior.core.errors import InvalidInputError
from reprior.core.naming import Naming
from reprior.store.blobs import Blobs
from reprior.store.database import Database
from reprior.store.records import is_id, new_id
from reprior.store.references import not_found, require_referenced_objects, require_unreferenced
from reprior.store.search import naming_columns, search_text, tag_key


class Collection(Generic[Item]):
    """A subclass names its table and its record, and adds a `create` method that calls `_create`."""

    table: ClassVar[Table]
    # Only the columns that are fields of this model are read.
    record: type[Item]
    # An object's files are under `FOLDER/ID` for each of these. They are deleted with it, and swept once orphaned.
    file_folders: ClassVar[Sequence[str]] = ()
    # Retention deletes an object once the time in this column is old enough. Without a column, objects never expire.
    last_use_column: ClassVar[str | None] = None

    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs

    @property
    def noun(self) -> str:
        return self.table.info["noun"]

    def get(self, workspace: str, object_id: str) -> Item:
        row = self._database.first(select(*self._columns()).where(self._owned(workspace, object_id)))
        if row is None:
            raise self._not_found(object_id)
        return self.record.model_validate(dict(row))

    def list(
        self,
        workspace: str,
        limit: int = 100,
        cursor: str | None = None,
        *,
        without: Sequence[str] = (),
        **filters: Any,
    ) -> Page[Item]:
        """List the newest objects first. The columns in `without` are not read."""
        id_column = self.table.c.id
        query = select(id_column).filter_by(workspace=workspace).where(*self._conditions(**filters))
        if cursor is not None:
            if not is_id(cursor):
                raise bad_cursor()
            query = query.where(id_column < cursor)
        # The ids are found first, since an index can give them without reading the large rows.
        ids = [row["id"] for row in self._database.run(query.order_by(id_column.desc()).limit(limit + 1))]
        query = select(*self._columns(without)).where(id_column.in_(ids[:limit])).order_by(id_column.desc())
        items = [self.record.model_validate(dict(row)) for row in self._database.run(query)]
        return Page(items=items, next_cursor=next_cursor(ids, limit))

    def delete(self, workspace: str, object_id: str) -> str:
        """Delete an object and its files, and return its id. Raises ConflictError while another object needs it."""
        with self._database.in_workspace(workspace) as connection:
            deleted_id = self._delete_row(connection, workspace, object_id)
            require_unreferenced(connection, self.table, deleted_id)
        for folder in self.file_folders:
            self._blobs.discard(f"{folder}/{deleted_id}")
        return deleted_id

    def all_ids(self, *conditions: ColumnElement[bool]) -> Sequence[tuple[str, str]]:
        """The workspace and the id of each object, over all workspaces."""
        query = select(self.table.c.workspace, self.table.c.id).where(*conditions).order_by(self.table.c.id)
        return [(row["workspace"], row["id"]) for row in self._database.run(query)]

    def expired_ids(self, retention_seconds: float) -> Sequence[tuple[str, str]]:
        if self.last_use_column is None:
            return []
        return self.all_ids(self.table.c[self.last_use_column] < self._database.now - retention_seconds)

    def folders_in_use(self) -> set[str]:
        """The folders that the sweep for orphaned files must leave alone."""
        return {f"{folder}/{object_id}" for folder in self.file_folders for _, object_id in self.all_ids()}

    def file_keys(self, record: Item) -> Sequence[str]:
        """The files of an object that `reprior verify` checks."""
        return []

    def open_file(self, record: Item, key: str) -> AbstractContextManager[object]:
        """Open one of `file_keys`. Raises UnavailableError if it is damaged or missing."""
        return self._blobs.open(key)

    def _create(self, workspace: str, **values: Any) -> Item:
        with self._database.in_workspace(workspace) as connection:
            return self._insert(connection, workspace, values)

    def _insert(self, connection: Connection, workspace: str, values: Mapping[str, Any]) -> Item:
        """The connection must come from `in_workspace`. `values` may hold an `id`, for files that are stored first."""
        require_referenced_objects(connection, self.table, workspace, values)
        common = {"id": new_id(), "workspace": workspace, "created_at": self._database.now}
        insert = self.table.insert().values({**common, **values}).returning(*self._columns())
        return self.record.model_validate(dict(connection.execute(insert).mappings().one()))

    def _delete_row(self, connection: Connection, workspace: str, object_id: str) -> str:
        delete = self.table.delete().where(self._owned(workspace, object_id))
        deleted_id = connection.scalar(delete.returning(self.table.c.id))
        if deleted_id is None:
            raise self._not_found(object_id)
        return deleted_id

    def _columns(self, without: Sequence[str] = ()) -> Sequence[Column]:
        wanted = self.record.model_fields.keys() - without
        return [column for column in self.table.c if column.name in wanted]

    def _conditions(self, **filters: Any) -> Sequence[ColumnElement[bool]]:
        """A list is filtered by the values of columns, as in `state="queued"`. None is no filter."""
        return [self.table.c[name] == value for name, value in filters.items() if value is not None]

    def _owned(self, workspace: str, object_id: str) -> ColumnElement[bool]:
        """Select one object, and only within its own workspace."""
        if not is_id(object_id):
            raise self._not_found(object_id)
        return and_(self.table.c.workspace == workspace, self.table.c.id == object_id)

    def _not_found(self, object_id: str) -> Exception:
        return not_found(self.noun, object_id)


class NamedCollection(Collection[Item]):
    """A collection on a `named_table`. Its objects have a name and tags, which can be changed and searched."""

    def rename(self, workspace: str, object_id: str, naming: Naming) -> Item:
        """Change the name, the tags or both. A field that `naming` was not given keeps its value."""
        with self._database.in_workspace(workspace) as connection:
            record: Any = self.get(workspace, object_id).model_copy(update=naming.model_dump(exclude_unset=True))
            columns = naming_columns(record.name, record.tags, self._title(record))
            connection.execute(self.table.update().filter_by(id=record.id).values(columns))
        return record

    def _insert(self, connection: Connection, workspace: str, values: Mapping[str, Any]) -> Item:
        columns = naming_columns(values["name"], values["tags"])
        return super()._insert(connection, workspace, {**columns, **values})

    def _title(self, record: Item) -> str | None:
        """The text by which a search finds an object, beside its name."""
        return None

    def _is_found_by(self, word: str) -> ColumnElement[bool]:
        return self.table.c.search.contains(word, autoescape=True)

    def _conditions(
        self, q: str | None = None, tags: Sequence[str] = (), **filters: Any
    ) -> Sequence[ColumnElement[bool]]:
        """Each word of `q` must be a part of the name, and each of `tags` must be among the object's."""
        conditions = [*super()._conditions(**filters)]
        conditions += [self._is_found_by(search_text(word)) for word in (q or "").split()]
        conditions += [self.table.c.tag_keys.contains(tag_key(tag)) for tag in tags]
        return conditions


def next_cursor(keys: Sequence[str], limit: int) -> str | None:
    """Callers read one key more than the limit, which shows whether there is another page."""
    return keys[limit - 1] if len(keys) > limit else None


def bad_cursor() -> InvalidInputError:
    return InvalidInputError("bad_cursor", "The cursor must be the next_cursor of an earlier page.")
