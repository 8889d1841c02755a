"""The alerts of series and streams. One is kept, and its call made due, in the transaction that sets it off."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Connection, RowMapping, Select, func, select

from reprior.core.series import Alert
from reprior.store.database import Database
from reprior.store.records import new_id
from reprior.store.tables import alerts

# Of one series or stream. Older ones that no longer fire are dropped.
KEPT_ALERTS = 1000


@dataclass(frozen=True)
class AlertLog:
    workspace: str
    kind: Literal["series", "stream"]
    owner: str

    def query(self, **equal: str) -> Select:
        return select(alerts).filter_by(**vars(self), **equal).order_by(alerts.c.id)

    def read(self, connection: Connection, **equal: str) -> list[Alert]:
        return list(map(alert_of, connection.execute(self.query(**equal)).mappings()))

    def write(
        self,
        connection: Connection,
        before: Sequence[Alert],
        after: Sequence[Alert],
        webhook: str | None,
        now: ColumnElement[float],
    ) -> None:
        """`after` is `before` with its present states, and then the new alerts."""
        for old, new in zip(before, after, strict=False):
            if new.state != old.state:
                connection.execute(alerts.update().filter_by(id=old.id).values(state=new.state))
        for alert in after[len(before) :]:
            call = {"webhook": webhook, "webhook_state": webhook and "pending", "webhook_tries": 0, "webhook_due": now}
            fields = {"id": new_id(), "created_at": now, "state": alert.state, "alert": alert.model_dump(mode="json")}
            connection.execute(alerts.insert().values(**vars(self), **fields, **call))
        if len(after) > len(before):
            old_ids = select(alerts.c.id).filter_by(**vars(self)).order_by(alerts.c.id.desc()).offset(KEPT_ALERTS)
            connection.execute(alerts.delete().where(alerts.c.id.in_(old_ids), alerts.c.state != "firing"))

    def delete(self, connection: Connection) -> None:
        connection.execute(alerts.delete().filter_by(**vars(self)))


def alert_of(row: RowMapping) -> Alert:
    return Alert.model_validate(row["alert"] | {name: row[name] for name in ("id", "state", "webhook_state")})


def firing_counts(database: Database, workspace: str, most: int) -> list[tuple[str, str, int]]:
    """The kind, the name and the firing alerts of each series or stream that has had any, those with most first."""
    firing = func.count().filter(alerts.c.state == "firing").label("firing")
    query = (
        select(alerts.c.kind, alerts.c.owner, firing)
        .filter_by(workspace=workspace)
        .group_by(alerts.c.kind, alerts.c.owner)
    )
    return [
        (row["kind"], row["owner"], row["firing"]) for row in database.run(query.order_by(firing.desc()).limit(most))
    ]
