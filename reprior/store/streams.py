"""Streams. Each change to one is a transaction under its lock, so it happens once or not at all, on any replica."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, RowMapping, and_, bindparam, select

from reprior.core.errors import ConflictError
from reprior.core.series import Alert, Reading, Rules
from reprior.online.history import with_clock
from reprior.online.state import State, from_bytes, prediction_state, step_of, to_bytes
from reprior.series.alerts import check_stream_rules, review_step, withdraw_for_removed_rules
from reprior.store import stream_snapshots
from reprior.store.alerts import AlertLog, alert_of
from reprior.store.collection import NamedCollection
from reprior.store.records import NewStream, SnapshotRecord, StreamPosition, StreamRecord
from reprior.store.rules import require_revision, stored_rules
from reprior.store.tables import receipts, snapshots, streams

T = TypeVar("T")
# An idempotency key is remembered for at least this many requests. Old ones are cleared a tenth at a time.
KEPT_RECEIPTS = 10_000

# Every step runs these statements, so they are built once.
_IS_RECEIPT = and_(receipts.c.stream_id == streams.c.id, receipts.c.key_hash == bindparam("key"))
_READ_WITH_RECEIPT = (
    select(
        *streams.c["paused", "snapshot_every", "revision", "rules", "state"],
        *receipts.c["request_hash", "learned", "outlook"],
    )
    .outerjoin(receipts, _IS_RECEIPT)
    .where(streams.c.workspace == bindparam("owner"), streams.c.id == bindparam("stream"))
)
_UPDATE = streams.update().where(streams.c.id == bindparam("stream"))
_INSERT_RECEIPT = receipts.insert()


class Idempotency(NamedTuple):
    key_hash: str
    request_hash: str


@dataclass
class Turn:
    """One request's turn at a stream's state. For a repeated request, `state` is what answered the first one."""

    state: State
    may_learn: bool
    learned: bool = False
    reading_of: Callable[[State], Reading] | None = None

    def advance(self, state: State, reading_of: Callable[[State], Reading]) -> None:
        """`reading_of` gives the estimate that the stream's rules are checked against. It is called only if needed."""
        self.state = state
        self.learned = True
        self.reading_of = reading_of


class Streams(NamedCollection[StreamRecord]):
    table = streams
    record = StreamRecord

    def create(self, workspace: str, stream: NewStream, state: State) -> StreamRecord:
        values = stream.model_dump(mode="json") | _state_columns(state) | {"paused": False, "revision": 0}
        with self._database.in_workspace(workspace) as connection:
            record = self._insert(connection, workspace, values)
            stream_snapshots.take(connection, record.id, self._database.now, automatic=True)
        return record

    def state(self, workspace: str, stream_id: str) -> State:
        row = self._database.first(select(streams.c.state).where(self._owned(workspace, stream_id)))
        if row is None:
            raise self._not_found(stream_id)
        return from_bytes(row["state"])

    def take_turn(self, workspace: str, stream_id: str, request: Idempotency | None, work: Callable[[Turn], T]) -> T:
        """Run `work` on the stream's state, and save what it learns unless it raises.

        The work may take seconds, so it runs under no lock, and runs again if the stream has changed meanwhile. The id
        must be one that `get` has found.
        """
        parameters = {"owner": workspace, "stream": stream_id, "key": request.key_hash if request else None}
        while True:
            row = self._database.first(_READ_WITH_RECEIPT.params(parameters))
            if row is None:
                raise self._not_found(stream_id)
            if request and row["request_hash"]:
                return work(_repeated_turn(row, request))
            turn = Turn(from_bytes(row["state"]), may_learn=not row["paused"])
            step_before = step_of(turn.state)
            answer = work(turn)
            with self._database.transaction(lock=_lock_name(stream_id)) as connection:
                current = connection.execute(_READ_WITH_RECEIPT, parameters).mappings().first()
                if current is None or dict(current) != dict(row):
                    continue
                if turn.learned or request:
                    _save_turn(connection, stream_id, row["revision"] + 1, turn, request)
                step = step_of(turn.state)
                if row["rules"] and step > step_before:
                    self._review_alerts(connection, workspace, stream_id, Rules.model_validate(row["rules"]), turn)
                if step // row["snapshot_every"] > step_before // row["snapshot_every"]:
                    stream_snapshots.take(connection, stream_id, self._database.now, automatic=True)
                return answer

    def set_paused(self, workspace: str, stream_id: str, paused: bool) -> StreamRecord:
        with self._locked(workspace, stream_id) as connection:
            connection.execute(_UPDATE, {"stream": stream_id, "paused": paused})
        return self.get(workspace, stream_id)

    def set_rules(self, stream: StreamRecord, rules: Rules, revision: str | None = None) -> StreamRecord:
        """The rules apply from the next step on. Alerts of the rules that are gone are withdrawn at once."""
        check_stream_rules(rules.rules, stream.classes)
        log = self._alert_log(stream.workspace, stream.id)
        with self._locked(stream.workspace, stream.id) as connection:
            stored = stored_rules(connection.scalar(select(streams.c.rules).filter_by(id=stream.id)))
            require_revision(stored, rules, revision)
            connection.execute(_UPDATE, {"stream": stream.id, "rules": rules.model_dump() if rules.rules else None})
            firing = log.read(connection, state="firing")
            log.write(connection, firing, withdraw_for_removed_rules(firing, rules.rules))
        return self.get(stream.workspace, stream.id)

    def alerts(self, stream: StreamRecord) -> Sequence[Alert]:
        query = self._alert_log(stream.workspace, stream.id).query()
        return [alert_of(row) for row in self._database.run(query)]

    def snapshots(self, stream: StreamRecord) -> Sequence[SnapshotRecord]:
        """List the newest first."""
        query = select(*stream_snapshots.RECORD_COLUMNS).filter_by(stream_id=stream.id).order_by(snapshots.c.id.desc())
        return [SnapshotRecord(**row) for row in self._database.run(query)]

    def take_snapshot(self, workspace: str, stream_id: str) -> SnapshotRecord:
        with self._locked(workspace, stream_id) as connection:
            return stream_snapshots.take(connection, stream_id, self._database.now, automatic=False)

    def delete_snapshot(self, workspace: str, stream_id: str, snapshot_id: str) -> None:
        with self._locked(workspace, stream_id) as connection:
            stream_snapshots.delete(connection, stream_id, snapshot_id)

    def roll_back(self, workspace: str, stream_id: str, snapshot_id: str) -> StreamRecord:
        log = self._alert_log(workspace, stream_id)
        with self._locked(workspace, stream_id) as connection:
            step = stream_snapshots.restore(connection, stream_id, snapshot_id)
            later = [alert for alert in log.read(connection) if (alert.step or 0) > step]
            withdrawn = [alert.model_copy(update={"state": "withdrawn"}) for alert in later]
            log.write(connection, later, withdrawn)
        return self.get(workspace, stream_id)

    def _delete_row(self, connection: Connection, workspace: str, object_id: str) -> str:
        self._database.lock(connection, _lock_name(object_id))
        stream_id = super()._delete_row(connection, workspace, object_id)
        connection.execute(receipts.delete().filter_by(stream_id=stream_id))
        connection.execute(snapshots.delete().filter_by(stream_id=stream_id))
        self._alert_log(workspace, stream_id).delete(connection)
        return stream_id

    @contextmanager
    def _locked(self, workspace: str, stream_id: str) -> Iterator[Connection]:
        """A transaction that holds the lock of an existing stream."""
        query = select(streams.c.id).where(self._owned(workspace, stream_id))
        with self._database.transaction(lock=_lock_name(stream_id)) as connection:
            if not connection.scalar(query):
                raise self._not_found(stream_id)
            yield connection

    def _alert_log(self, workspace: str, stream_id: str) -> AlertLog:
        return AlertLog(self._database, workspace, "stream", stream_id)

    def _review_alerts(self, connection: Connection, workspace: str, stream_id: str, rules: Rules, turn: Turn) -> None:
        if turn.reading_of is None:
            return
        log = self._alert_log(workspace, stream_id)
        firing = log.read(connection, state="firing")
        reviewed = review_step(rules.rules, turn.reading_of(turn.state), firing, step_of(turn.state))
        log.write(connection, firing, reviewed, rules.webhook)


def _lock_name(stream_id: str) -> str:
    return f"stream/{stream_id}"


def _repeated_turn(receipt: RowMapping, request: Idempotency) -> Turn:
    if receipt["request_hash"] != request.request_hash:
        raise ConflictError("idempotency_key_reused", "This Idempotency-Key came with another request. Use a new key.")
    return Turn(from_bytes(receipt["outlook"]), may_learn=False, learned=receipt["learned"])


def _save_turn(connection: Connection, stream_id: str, revision: int, turn: Turn, request: Idempotency | None) -> None:
    changes = _state_columns(turn.state) if turn.learned else {}
    connection.execute(_UPDATE, {"stream": stream_id, "revision": revision, **changes})
    if request:
        receipt = {"revision": revision, "learned": turn.learned, "outlook": to_bytes(prediction_state(turn.state))}
        connection.execute(_INSERT_RECEIPT, {"stream_id": stream_id, **request._asdict(), **receipt})
    if revision % (KEPT_RECEIPTS // 10) == 0:
        is_old = receipts.c.revision <= revision - KEPT_RECEIPTS
        connection.execute(receipts.delete().filter_by(stream_id=stream_id).where(is_old))


def _state_columns(state: State) -> dict[str, Any]:
    return {"progress": dict(StreamPosition.of(state)), "state": to_bytes(with_clock(state, time.time()))}
