"""A stream's snapshots. A function that takes a connection needs it to hold the stream's lock."""

import numpy as np
from sqlalchemy import ColumnElement, Connection, literal, select

from reprior.core.errors import ConflictError
from reprior.online.history import step_to_drop
from reprior.store.records import SnapshotRecord, is_id, new_id
from reprior.store.references import not_found
from reprior.store.tables import receipts, snapshots, streams

# A stream keeps this many automatic snapshots, and as many again that users have asked for.
MOST_SNAPSHOTS = 10
RECORD_COLUMNS = [snapshots.c[name] for name in SnapshotRecord.model_fields]


def take(connection: Connection, stream_id: str, now: ColumnElement[float], automatic: bool) -> SnapshotRecord:
    """Copy the stream's state, inside the database."""
    values = select(
        literal(new_id()), streams.c.id, now, literal(automatic), *streams.c["revision", "progress", "state"]
    ).where(streams.c.id == stream_id)
    insert = snapshots.insert().from_select(list(snapshots.c), values).returning(*RECORD_COLUMNS)
    record = SnapshotRecord(**connection.execute(insert).mappings().one())
    _enforce_limit(connection, stream_id, automatic)
    return record


def restore(connection: Connection, stream_id: str, snapshot_id: str) -> int:
    """Put the stream back in a snapshot's state, and return that snapshot's step.

    Later snapshots are deleted, and so are later requests' receipts. Those requests may then be sent again.
    """
    snapshot = connection.execute(select(snapshots).where(_owned(stream_id, snapshot_id))).first()
    if snapshot is None:
        raise not_found("snapshot", snapshot_id)
    update = streams.update().filter_by(id=stream_id).values(state=snapshot.state, progress=snapshot.progress)
    connection.execute(update)
    for table in (snapshots, receipts):
        connection.execute(table.delete().where(table.c.stream_id == stream_id, table.c.revision > snapshot.revision))
    return snapshot.progress["step"]


def delete(connection: Connection, stream_id: str, snapshot_id: str) -> None:
    if not connection.execute(snapshots.delete().where(_owned(stream_id, snapshot_id))).rowcount:
        raise not_found("snapshot", snapshot_id)


def _enforce_limit(connection: Connection, stream_id: str, automatic: bool) -> None:
    """Automatic snapshots thin out with age, so that a flood of steps cannot push out all those from before it."""
    query = select(snapshots.c.id, snapshots.c.progress).filter_by(stream_id=stream_id, automatic=automatic)
    stored = connection.execute(query.order_by(snapshots.c.revision)).all()
    if len(stored) <= MOST_SNAPSHOTS:
        return
    if not automatic:
        raise ConflictError("too_many_snapshots", f"A stream keeps {MOST_SNAPSHOTS} of your snapshots. Delete one.")
    steps = np.array([snapshot.progress["step"] for snapshot in stored])
    delete(connection, stream_id, stored[step_to_drop(steps)].id)


def _owned(stream_id: str, snapshot_id: str) -> ColumnElement[bool]:
    if not is_id(snapshot_id):
        raise not_found("snapshot", snapshot_id)
    return (snapshots.c.stream_id == stream_id) & (snapshots.c.id == snapshot_id)
