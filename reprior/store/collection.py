"""Getting and listing, the same for every kind of object that a workspace owns."""

from typing import ClassVar, Generic

from sqlalchemy import ColumnElement, Connection, Table, Text, and_, cast, or_, select

from reprior.core.errors import ConflictError, InvalidInputError, NotFoundError, quoted
from reprior.store.blobs import Blobs
from reprior.store.database import Database
from reprior.store.records import LIVE_STATES, Page, R, is_id
from reprior.store.tables import audits, jobs

JOB_INPUTS = ("source", "dataset", "model", "classifier", "target", "target_labeled", "audit")


class Collection(Generic[R]):
    noun: ClassVar[str]
    table: ClassVar[Table]
    record: type[R]

    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database, self._blobs = database, blobs

    def get(self, workspace: str, object_id: str) -> R:
        rows = self._database.run(select(self.table).where(self._owned(workspace, object_id)))
        if not rows:
            raise not_found(self.noun, object_id)
        return self.record.model_validate(dict(rows[0]))

    def list(self, workspace: str, limit: int = 100, cursor: str | None = None, **equal: str | None) -> Page[R]:
        """Newest first. `equal` filters by column, as in `state="queued"`; None is no filter."""
        query = select(self.table).filter_by(workspace=workspace, **{k: v for k, v in equal.items() if v is not None})
        if cursor is not None:
            if not is_id(cursor):
                raise InvalidInputError("bad_cursor", "The cursor must be the next_cursor of an earlier page.")
            query = query.where(self.table.c.id < cursor)
        rows = self._database.run(query.order_by(self.table.c.id.desc()).limit(limit + 1))
        items = [self.record.model_validate(dict(row)) for row in rows[:limit]]
        return Page(items, rows[limit - 1]["id"] if len(rows) > limit else None)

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
