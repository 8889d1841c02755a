"""Which URLs may be told of a job's end or an alert, and which are still to be told. Its row holds all the state."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import AnyHttpUrl, ValidationError
from sqlalchemy import RowMapping, Table, select

from reprior.core.errors import InvalidInputError
from reprior.core.series import WebhookState
from reprior.core.settings import Settings
from reprior.store.alerts import alert_of
from reprior.store.database import Database
from reprior.store.records import LIVE_STATES, JobRecord
from reprior.store.tables import alerts, jobs

# With the default first wait, the last try comes after 17 hours.
MOST_TRIES = 13
CALL_SECONDS = 10
# No escape, backslash or leading dot: a receiver could take those for a way out of the allowed folder.
PLAIN_PATH = re.compile(r"([\w~-][\w.~-]*(/|$))*", re.ASCII)


def require_allowed(webhook: str, settings: Settings) -> str:
    """The URL in the normal form that was checked, which is the one to call."""
    try:
        url = str(AnyHttpUrl(webhook)) if webhook.isprintable() else ""
    except ValidationError:
        url = ""
    address = url.partition("?")[0]
    for allowed in map(str, settings.webhook_urls):
        is_under = allowed.endswith("/") and address.startswith(allowed) and PLAIN_PATH.fullmatch(address, len(allowed))
        if is_under or allowed in (url, address):
            return url
    raise InvalidInputError(
        "webhook_not_allowed", "The webhook's URL is not allowed. The operator lists them in REPRIOR_WEBHOOK_URLS."
    )


@dataclass(frozen=True)
class Delivery:
    table: Table
    id: str
    url: str
    tries: int
    event: dict[str, Any]  # `type`, `timestamp` and `data`


class Webhooks:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    def claim(self) -> Delivery | None:
        """A call that is due. If the caller dies before `record`, the call is due again by itself."""
        now = self._database.now
        for table, event_of in ((jobs, _job_event), (alerts, _alert_event)):
            due = (
                (table.c.webhook_state == "pending") & table.c.state.not_in(LIVE_STATES) & (table.c.webhook_due <= now)
            )
            for row in self._database.run(select(table.c.id).where(due).order_by(table.c.webhook_due).limit(1)):
                claim = table.update().where(table.c.id == row["id"], due)
                claim = claim.values(webhook_tries=table.c.webhook_tries + 1, webhook_due=now + 2 * CALL_SECONDS)
                for held in self._database.run(claim.returning(table)):
                    return Delivery(table, held["id"], held["webhook"], held["webhook_tries"], event_of(held))
        return None

    def record(self, delivery: Delivery, delivered: bool) -> WebhookState:
        state: WebhookState = "delivered" if delivered else "pending" if delivery.tries < MOST_TRIES else "failed"
        due = self._database.now + self._settings.webhook_retry_seconds * 2 ** (delivery.tries - 1)
        pending = delivery.table.update().filter_by(id=delivery.id, webhook_state="pending")
        self._database.run(pending.values(webhook_state=state, webhook_due=due))
        return state


def _job_event(row: RowMapping) -> dict[str, Any]:
    job = JobRecord.model_validate(dict(row))
    data = job.model_dump(include={"id", "workspace", "state", "error"})
    data["model_id"] = job.result.model_id if job.result else None
    return {"type": f"job.{job.state}", "timestamp": job.finished_at, "data": data}


def _alert_event(row: RowMapping) -> dict[str, Any]:
    alert = alert_of(row)
    data = alert.model_dump(exclude={"webhook_state"}) | {"workspace": row["workspace"], row["kind"]: row["owner"]}
    return {"type": "alert.fired", "timestamp": alert.fired_at, "data": data}
