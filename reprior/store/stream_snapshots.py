"""A stream's snapshots. A function that takes a connection needs it to hold the stream's lock."""

import numpy as np
from sqlalchemy import ColumnElement, Connection, literal, select

from reprior.core.errors import ConflictError
from reprior.online.history import least_missed
from reprior.store.collection import not_found
from reprior.store.records import is_id, new_id
from reprior.store.stream_records import SnapshotRecord
from reprior.store.stream_tables import receipts, snapshots, streams

# Of the automatic ones, and again of those that users ask for.
MOST_SNAPSHOTS = 10
DESCRIPTION = [snapshots.c[name] for name in SnapshotRecord.model_fields]


def take(connection: Connection, stream_id: str, now: ColumnElement[float], automatic: bool) -> SnapshotRecord:
    """Automatic ones thin out with age, so that a flood of steps cannot push out all those from before it."""
    copied = [streams.c.revision, streams.c.progress, streams.c.state]
    values = select(literal(new_id()), streams.c.id, now, literal(automatic), *copied).where(streams.c.id == stream_id)
    taken = connection.execute(snapshots.insert().from_select(list(snapshots.c), values).returning(*DESCRIPTION))
    record = SnapshotRecord(**taken.mappings().one())
    alike = select(snapshots.c.id, snapshots.c.progress).filter_by(stream_id=stream_id, automatic=automatic)
    if len(kept := connection.execute(alike.order_by(snapshots.c.revision)).all()) > MOST_SNAPSHOTS:
        if not automatic:
            raise ConflictError("too_many_snapshots", f"A stream keeps {MOST_SNAPSHOTS} of your snapshots. Delete one.")
        delete(connection, stream_id, kept[least_missed(np.array([row.progress["step"] for row in kept]))].id)
    return record


def restore(connection: Connection, stream_id: str, snapshot_id: str) -> int:
    """Gives the snapshot's step.

    Later snapshots go, and so do later requests' keys: those requests no longer count, and may be sent again.
    """
    if (snapshot := connection.execute(select(snapshots).where(_is(stream_id, snapshot_id))).first()) is None:
        raise not_found("snapshot", snapshot_id)
    connection.execute(
        streams.update().filter_by(id=stream_id).values(state=snapshot.state, progress=snapshot.progress)
    )
    for table in (snapshots, receipts):
        connection.execute(table.delete().where(table.c.stream_id == stream_id, table.c.revision > snapshot.revision))
    return snapshot.progress["step"]


def delete(connection: Connection, stream_id: str, snapshot_id: str) -> None:
    if not connection.execute(snapshots.delete().where(_is(stream_id, snapshot_id))).rowcount:
        raise not_found("snapshot", snapshot_id)


def _is(stream_id: str, snapshot_id: str) -> ColumnElement[bool]:
    if not is_id(snapshot_id):
        raise not_found("snapshot", snapshot_id)
    return (snapshots.c.stream_id == stream_id) & (snapshots.c.id == snapshot_id)
