"""What stands in the way of deleting an object, and what would be deleted with it."""

from pydantic import BaseModel
from sqlalchemy import RowMapping, Table, func, select

from reprior.core.dependents import Dependent, Dependents
from reprior.core.naming import Heading
from reprior.core.series import SeriesFigures
from reprior.store import tables
from reprior.store.records import AuditRecord, Record, StreamRecord
from reprior.store.references import referrers_of
from reprior.store.store import Store

# These columns name a dependent, as far as its table has them.
NAMING_COLUMNS = ("id", "name", "files", "job", "target")


def dependents_of(store: Store, workspace: str, record: BaseModel) -> Dependents:
    needed_by = _needed_by(store, record) if isinstance(record, Record) else []
    counts = _parts(store, workspace, record)
    return Dependents(needed_by=needed_by, deleted_with={part: count for part, count in counts.items() if count})


def _needed_by(store: Store, record: Record) -> list[Dependent]:
    table = next(collection.table for collection in store.collections if collection.record is type(record))
    dependents = []
    for referrer, needs_it in referrers_of(table, record.id).items():
        key = tables.REFERENCES[referrer].shown_by
        for row in store.database.run(select(*_naming_columns(referrer)).where(needs_it).order_by(key)):
            dependents.append(Dependent(kind=referrer.name, id=row[key], name=_name_of(store, referrer, row)))
    return dependents


def _naming_columns(table: Table) -> list:
    return [table.c[name] for name in NAMING_COLUMNS if name in table.c]


def _name_of(store: Store, table: Table, row: RowMapping) -> str | None:
    if table is not tables.audits:
        return Heading(name=row["name"], files=row.get("files") or {}).title
    subjects = tables.jobs if row["job"] else tables.datasets
    subject = store.database.first(select(*_naming_columns(subjects)).filter_by(id=row["job"] or row["target"]))
    return _name_of(store, subjects, subject) if subject else None


def _parts(store: Store, workspace: str, record: BaseModel) -> dict[str, int]:
    def count(table: Table, **equal: str) -> int:
        query = select(func.count().label("rows")).select_from(table).filter_by(**equal)
        return store.database.run(query)[0]["rows"]

    match record:
        case AuditRecord():
            return {"labels": sum(len(item.votes) for item in record.state.items)}
        case SeriesFigures():
            return {"periods": len(record.periods), "rules": len(record.rules), "alerts": len(record.alerts)}
        case StreamRecord():
            return {
                "snapshots": count(tables.snapshots, stream_id=record.id),
                "rules": len(record.rules.rules) if record.rules else 0,
                "alerts": count(tables.alerts, workspace=workspace, kind="stream", owner=record.id),
            }
    return {}
