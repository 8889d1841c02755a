"""The alerts of series and streams.

An alert is stored, and its webhook made due, in the transaction that sets it off, so that none is lost.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sqlalchemy import Connection, RowMapping, Select, func, select

from reprior.core.series import Alert
from reprior.store.database import Database
from reprior.store.records import new_id
from reprior.store.tables import alerts

# Each series or stream keeps this many. Older ones are dropped once they no longer fire.
KEPT_ALERTS = 1000


class AlertLog:
    """The alerts of one series or stream. `owner` is the name of the series, or the id of the stream."""

    def __init__(self, database: Database, workspace: str, kind: Literal["series", "stream"], owner: str) -> None:
        self._database = database
        self._owner = {"workspace": workspace, "kind": kind, "owner": owner}

    def query(self, **equal: str) -> Select:
        return select(alerts).filter_by(**self._owner, **equal).order_by(alerts.c.id)

    def read(self, connection: Connection, **equal: str) -> list[Alert]:
        return [alert_of(row) for row in connection.execute(self.query(**equal)).mappings()]

    def write(
        self, connection: Connection, before: Sequence[Alert], after: Sequence[Alert], webhook: str | None = None
    ) -> None:
        """`after` holds the alerts of `before` as they are now, followed by the new alerts."""
        for old, new in zip(before, after, strict=False):
            if new != old:
                values = {"state": new.state, "alert": new.model_dump(mode="json")}
                connection.execute(alerts.update().filter_by(id=old.id).values(values))
        new_alerts = after[len(before) :]
        for alert in new_alerts:
            self._add(connection, alert, webhook)
        if new_alerts:
            old_ids = select(alerts.c.id).filter_by(**self._owner).order_by(alerts.c.id.desc()).offset(KEPT_ALERTS)
            connection.execute(alerts.delete().where(alerts.c.id.in_(old_ids), alerts.c.state != "firing"))

    def delete(self, connection: Connection) -> None:
        connection.execute(alerts.delete().filter_by(**self._owner))

    def _add(self, connection: Connection, alert: Alert, webhook: str | None) -> None:
        insert = alerts.insert().values(
            **self._owner,
            id=new_id(),
            created_at=self._database.now,
            state=alert.state,
            alert=alert.model_dump(mode="json"),
            webhook=webhook,
            webhook_state="pending" if webhook else None,
            webhook_tries=0,
            webhook_due=self._database.now,
        )
        connection.execute(insert)


def alert_of(row: RowMapping) -> Alert:
    return Alert.model_validate(row["alert"] | {name: row[name] for name in ("id", "state", "webhook_state")})


class FiringCount(NamedTuple):
    kind: str
    owner: str
    firing: int


def firing_counts(database: Database, workspace: str, limit: int) -> list[FiringCount]:
    """How many alerts fire for each series or stream that has had any. Those with the most come first."""
    firing = func.count().filter(alerts.c.state == "firing").label("firing")
    query = select(alerts.c.kind, alerts.c.owner, firing).filter_by(workspace=workspace)
    query = query.group_by(alerts.c.kind, alerts.c.owner).order_by(firing.desc()).limit(limit)
    return [FiringCount(**row) for row in database.run(query)]
