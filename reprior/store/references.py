"""Keep the references in `tables.REFERENCES` whole.

Both checks need a connection from `Database.in_workspace`. Under that lock, an object cannot be deleted while another
that needs it is being created.
"""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import JSON, Column, ColumnElement, Connection, Table, Text, and_, cast, or_, select

from reprior.core.errors import ConflictError, NotFoundError, quoted
from reprior.store.records import is_id
from reprior.store.tables import REFERENCES


def not_found(noun: str, object_id: str) -> NotFoundError:
    return NotFoundError("not_found", f"There is no {noun} {quoted([object_id])}. It may have been deleted.")


def require_referenced_objects(connection: Connection, table: Table, workspace: str, values: Mapping[str, Any]) -> None:
    """Raise NotFoundError unless every object that a new row names is in the row's workspace."""
    if table not in REFERENCES:
        return
    for column_name, target in REFERENCES[table].targets.items():
        value = values.get(column_name)
        if value is None:
            continue
        for object_id in value if isinstance(value, list) else [value]:
            query = select(target.c.id).filter_by(workspace=workspace, id=object_id)
            if not (is_id(object_id) and connection.scalar(query)):
                raise not_found(target.info["noun"], object_id)


def require_unreferenced(connection: Connection, table: Table, object_id: str) -> None:
    """Raise ConflictError if any other object needs this one."""
    noun = table.info["noun"]
    for referrer, needs_it in referrers_of(table, object_id).items():
        references = REFERENCES[referrer]
        if referrers := sorted(connection.scalars(select(referrer.c[references.shown_by]).where(needs_it))):
            reason = references.refusal.format(quoted(referrers, references.most_shown))
            raise ConflictError(f"{noun}_in_use", f"The {noun} {reason}")


def referrers_of(table: Table, object_id: str) -> dict[Table, ColumnElement[bool]]:
    """For each table whose rows can need this object, the condition that selects those that do."""
    conditions = {}
    for referrer, references in REFERENCES.items():
        matches = [
            _holds(referrer.c[name], object_id) for name, target in references.targets.items() if target is table
        ]
        if matches:
            conditions[referrer] = and_(references.applies_while, or_(*matches))
    return conditions


def _holds(column: Column, object_id: str) -> ColumnElement[bool]:
    if isinstance(column.type, JSON):
        # All ids have one length, so an id that is found in the text of a list is an item of that list.
        return cast(column, Text).contains(object_id)
    return column == object_id
