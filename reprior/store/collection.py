"""Getting and listing, the same for every kind of object that a workspace owns."""

from collections.abc import Sequence
from typing import Any, ClassVar, Generic

from sqlalchemy import ColumnElement, Connection, Select, Table, Text, and_, cast, or_, select

from reprior.core.errors import ConflictError, InvalidInputError, NotFoundError, quoted
from reprior.core.naming import Naming
from reprior.store.blobs import Blobs
from reprior.store.database import Database
from reprior.store.records import LIVE_STATES, Page, R, is_id
from reprior.store.search import naming_columns, search_text, tag_key
from reprior.store.tables import audits, jobs

JOB_INPUTS = ("source", "dataset", "model", "classifier", "target", "target_labeled", "audit")


class Collection(Generic[R]):
    noun: ClassVar[str]
    table: ClassVar[Table]
    record: type[R]

    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs

    def get(self, workspace: str, object_id: str) -> R:
        rows = self._database.run(self._select().where(self._owned(workspace, object_id)))
        if not rows:
            raise not_found(self.noun, object_id)
        return self.record.model_validate(dict(rows[0]))

    def list(
        self,
        workspace: str,
        limit: int = 100,
        cursor: str | None = None,
        *,
        q: str | None = None,
        tags: Sequence[str] = (),
        without: Sequence[str] = (),
        **equal: str | None,
    ) -> Page[R]:
        """Newest first. `equal` filters by column, as in `state="queued"`; None is no filter.

        `q` is a part of the name, and every one of `tags` must be there. The columns `without` are not read.
        """
        columns = self.table.c
        query = select(columns.id).filter_by(workspace=workspace, **{k: v for k, v in equal.items() if v is not None})
        if cursor is not None:
            if not is_id(cursor):
                raise InvalidInputError("bad_cursor", "The cursor must be the next_cursor of an earlier page.")
            query = query.where(columns.id < cursor)
        if q:
            query = query.where(columns.search.contains(search_text(q), autoescape=True))
        query = query.where(*(columns.tag_keys.contains(tag_key(tag)) for tag in tags))
        ids = [row["id"] for row in self._database.run(query.order_by(columns.id.desc()).limit(limit + 1))]
        rows = self._database.run(self._select(without).where(columns.id.in_(ids[:limit])).order_by(columns.id.desc()))
        return Page(
            [self.record.model_validate(dict(row)) for row in rows], ids[limit - 1] if len(ids) > limit else None
        )

    def rename(self, workspace: str, object_id: str, naming: Naming) -> R:
        """Of its name and its tags, what `naming` was not given stays."""
        with self._database.in_workspace(workspace) as connection:
            found = self.get(workspace, object_id)
            record: Any = found.model_copy(update=naming.model_dump(exclude_unset=True))
            values = naming_columns(
                record.name, record.tags, record.heading.title if hasattr(record, "heading") else None
            )
            connection.execute(self.table.update().where(self._owned(workspace, object_id)).values(values))
        return record

    def _select(self, without: Sequence[str] = ()) -> Select:
        """Only what the record holds: a stream's state, for one, is large."""
        return select(*(column for column in self.table.c if column.name in self.record.model_fields.keys() - without))

    def _owned(self, workspace: str, object_id: str) -> ColumnElement[bool]:
        if not is_id(object_id):
            raise not_found(self.noun, object_id)
        return and_(self.table.c.workspace == workspace, self.table.c.id == object_id)

    def _delete_row(self, connection: Connection, workspace: str, object_id: str) -> None:
        if not connection.execute(self.table.delete().where(self._owned(workspace, object_id))).rowcount:
            raise not_found(self.noun, object_id)

    def _require_no_audit(self, connection: Connection, object_id: str) -> None:
        """Labels are people's work, and mean nothing without their rows."""
        if found := connection.scalars(
            select(audits.c.id).where(or_(audits.c.job == object_id, audits.c.target == object_id))
        ).all():
            raise ConflictError(
                f"{self.noun}_in_use", f"The {self.noun} is needed by audit {quoted(found, 3)}. Delete that first."
            )

    def _require_no_live_job(self, connection: Connection, object_id: str) -> None:
        """The connection must come from `in_workspace`, under which jobs are created."""
        needs_it = or_(*(jobs.c[role] == object_id for role in JOB_INPUTS))
        # An id is hex of one length, so finding it in the list's text is finding it in the list.
        needs_it |= cast(jobs.c.sources, Text).contains(object_id)
        if users := connection.scalars(select(jobs.c.id).where(jobs.c.state.in_(LIVE_STATES), needs_it)).all():
            raise ConflictError(
                f"{self.noun}_in_use",
                f"The {self.noun} is needed by job {quoted(users, 3)}. Wait for it, or cancel it.",
            )


def not_found(noun: str, object_id: str) -> NotFoundError:
    return NotFoundError("not_found", f"There is no {noun} {quoted([object_id])}. It may have been deleted.")
