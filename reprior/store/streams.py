"""Streams. Each change to one is a transaction under its lock, so it happens once or not at all, on any replica."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, Row, and_, bindparam, select

from reprior.core.errors import ConflictError
from reprior.core.series import Alert, Reading, Rules
from reprior.online.history import with_clock
from reprior.online.state import State, from_bytes, outlook, step_of, to_bytes
from reprior.series.alerts import check_stream_rules, review_step, without_rules_gone
from reprior.store import stream_snapshots
from reprior.store.alerts import AlertLog, alert_of
from reprior.store.collection import Collection, not_found
from reprior.store.records import new_id
from reprior.store.search import naming_columns
from reprior.store.stream_records import NewStream, SnapshotRecord, StreamPosition, StreamRecord
from reprior.store.stream_tables import receipts, snapshots, streams
from reprior.store.tables import models

T = TypeVar("T")
# A key is remembered for at least this many requests, and old ones are cleared a tenth at a time.
KEPT_RECEIPTS = 10_000

# Built once, since every step runs them.
_IS_RECEIPT = and_(receipts.c.stream_id == streams.c.id, receipts.c.key_hash == bindparam("key"))
_READ = (
    select(
        *streams.c["paused", "snapshot_every", "revision", "rules", "state"],
        *receipts.c["request_hash", "learned", "outlook"],
    )
    .outerjoin(receipts, _IS_RECEIPT)
    .where(streams.c.workspace == bindparam("owner"), streams.c.id == bindparam("stream"))
)
_WRITE = streams.update().where(streams.c.id == bindparam("stream"))
_RECEIVE = receipts.insert()


class Idempotency(NamedTuple):
    key_hash: str
    request_hash: str


@dataclass
class Turn:
    """One request's hold on a stream. For a repeated request, `state` is the outlook that answered the first."""

    state: State
    may_learn: bool
    learned: bool = False
    read: Callable[[State], Reading] | None = None

    def advance(self, state: State, read: Callable[[State], Reading] | None = None) -> None:
        """`read` gives what the stream's rules are held against."""
        self.state = state
        self.learned = True
        self.read = read


class Streams(Collection[StreamRecord]):
    noun = "stream"
    table = streams
    record = StreamRecord

    def create(self, workspace: str, stream: NewStream, state: State) -> StreamRecord:
        stream_id = new_id()
        now = self._database.now
        fields = stream.model_dump(mode="json") | _saved(state) | {"paused": False, "revision": 0}
        fields |= naming_columns(stream.name, stream.tags)
        # A model is deleted under the same lock, so no stream is left without one.
        with self._database.in_workspace(workspace) as connection:
            if not connection.scalar(select(models.c.id).filter_by(workspace=workspace, id=stream.model_id)):
                raise not_found("model", stream.model_id)
            connection.execute(streams.insert().values(id=stream_id, workspace=workspace, created_at=now, **fields))
            stream_snapshots.take(connection, stream_id, now, automatic=True)
        return self.get(workspace, stream_id)

    def state(self, workspace: str, stream_id: str) -> State:
        """The id must be one that `get` has found."""
        if not (rows := self._database.run(select(streams.c.state).filter_by(workspace=workspace, id=stream_id))):
            raise not_found(self.noun, stream_id)
        return from_bytes(rows[0]["state"])

    def take_turn(self, workspace: str, stream_id: str, request: Idempotency | None, work: Callable[[Turn], T]) -> T:
        """What `work` learns is kept if it ends well. The id must be one that `get` has found.

        It runs under no lock, since it may take seconds, and runs again if the stream has changed meanwhile.
        """
        names = {"owner": workspace, "stream": stream_id, "key": request and request.key_hash}
        while True:
            if not (rows := self._database.run(_READ.params(names))):
                raise not_found(self.noun, stream_id)
            if request and (row := rows[0])["request_hash"]:
                if row["request_hash"] != request.request_hash:
                    raise ConflictError(
                        "idempotency_key_reused", "This Idempotency-Key came with another request. Use a new key."
                    )
                return work(Turn(from_bytes(row["outlook"]), may_learn=False, learned=row["learned"]))
            turn = Turn(from_bytes(rows[0]["state"]), may_learn=not rows[0]["paused"])
            first_step = step_of(turn.state)
            answer = work(turn)
            with self._database.transaction(lock=f"stream/{stream_id}") as connection:
                if (present := connection.execute(_READ, names).first()) and present._asdict() == dict(rows[0]):
                    if turn.learned or request:
                        self._keep(connection, stream_id, present, turn, request)
                    self._after_steps(
                        connection, AlertLog(workspace, "stream", stream_id), stream_id, present, turn, first_step
                    )
                    return answer

    def set_paused(self, workspace: str, stream_id: str, paused: bool) -> StreamRecord:
        with self._locked(workspace, stream_id) as connection:
            connection.execute(_WRITE, {"stream": stream_id, "paused": paused})
        return self.get(workspace, stream_id)

    def set_rules(self, stream: StreamRecord, rules: Rules) -> StreamRecord:
        """They hold from the next step on."""
        check_stream_rules(rules.rules, stream.classes)
        with self._locked(stream.workspace, stream.id) as connection:
            connection.execute(_WRITE, {"stream": stream.id, "rules": rules.model_dump() if rules.rules else None})
            firing = (log := AlertLog(stream.workspace, "stream", stream.id)).read(connection, state="firing")
            log.write(connection, firing, without_rules_gone(firing, rules.rules), None, self._database.now)
        return self.get(stream.workspace, stream.id)

    def alerts(self, stream: StreamRecord) -> Sequence[Alert]:
        return [alert_of(row) for row in self._database.run(AlertLog(stream.workspace, "stream", stream.id).query())]

    def snapshots(self, stream: StreamRecord) -> Sequence[SnapshotRecord]:
        """Newest first."""
        query = select(*stream_snapshots.DESCRIPTION).filter_by(stream_id=stream.id).order_by(snapshots.c.id.desc())
        return [SnapshotRecord(**row) for row in self._database.run(query)]

    def take_snapshot(self, workspace: str, stream_id: str) -> SnapshotRecord:
        with self._locked(workspace, stream_id) as connection:
            return stream_snapshots.take(connection, stream_id, self._database.now, automatic=False)

    def delete_snapshot(self, workspace: str, stream_id: str, snapshot_id: str) -> None:
        with self._locked(workspace, stream_id) as connection:
            stream_snapshots.delete(connection, stream_id, snapshot_id)

    def roll_back(self, workspace: str, stream_id: str, snapshot_id: str) -> StreamRecord:
        with self._locked(workspace, stream_id) as connection:
            step = stream_snapshots.restore(connection, stream_id, snapshot_id)
            log = AlertLog(workspace, "stream", stream_id)
            later = [alert for alert in log.read(connection) if (alert.step or 0) > step]
            log.write(
                connection,
                later,
                [a.model_copy(update={"state": "withdrawn"}) for a in later],
                None,
                self._database.now,
            )
        return self.get(workspace, stream_id)

    def delete(self, workspace: str, stream_id: str) -> None:
        with self._locked(workspace, stream_id) as connection:
            for column in (receipts.c.stream_id, snapshots.c.stream_id, streams.c.id):
                connection.execute(column.table.delete().where(column == stream_id))
            AlertLog(workspace, "stream", stream_id).delete(connection)

    @contextmanager
    def _locked(self, workspace: str, stream_id: str) -> Iterator[Connection]:
        exists = select(self.table.c.id).where(self._owned(workspace, stream_id))
        with self._database.transaction(lock=f"stream/{stream_id}") as connection:
            if not connection.scalar(exists):
                raise not_found(self.noun, stream_id)
            yield connection

    def _after_steps(
        self, connection: Connection, log: AlertLog, stream_id: str, row: Row[Any], turn: Turn, first_step: int
    ) -> None:
        if row.rules and turn.read and step_of(turn.state) > first_step:
            rules = Rules.model_validate(row.rules)
            firing = log.read(connection, state="firing")
            reviewed = review_step(rules.rules, turn.read(turn.state), firing, step_of(turn.state))
            log.write(connection, firing, reviewed, rules.webhook, self._database.now)
        if step_of(turn.state) // row.snapshot_every > first_step // row.snapshot_every:
            stream_snapshots.take(connection, stream_id, self._database.now, automatic=True)

    def _keep(
        self, connection: Connection, stream_id: str, row: Row[Any], turn: Turn, request: Idempotency | None
    ) -> None:
        revision = row.revision + 1
        connection.execute(
            _WRITE, {"stream": stream_id, "revision": revision} | (_saved(turn.state) if turn.learned else {})
        )
        if request:
            answer = {"revision": revision, "learned": turn.learned, "outlook": to_bytes(outlook(turn.state))}
            connection.execute(_RECEIVE, {"stream_id": stream_id} | request._asdict() | answer)
        if revision % (KEPT_RECEIPTS // 10) == 0:
            old = receipts.c.revision <= revision - KEPT_RECEIPTS
            connection.execute(receipts.delete().filter_by(stream_id=stream_id).where(old))


def _saved(state: State) -> dict[str, Any]:
    return {"progress": dict(StreamPosition.of(state)), "state": to_bytes(with_clock(state, time.time()))}
