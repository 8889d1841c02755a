"""Which URLs a webhook may call, and which calls are due. A call's state is in the row of its job or its alert."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import AnyHttpUrl, ValidationError
from sqlalchemy import RowMapping, Table, and_, select

from reprior.core.errors import InvalidInputError
from reprior.core.series import WebhookState
from reprior.core.settings import Settings
from reprior.store.alerts import alert_of
from reprior.store.database import Database
from reprior.store.records import LIVE_STATES, JobRecord
from reprior.store.tables import alerts, jobs

# With the default first wait, the last try comes after 17 hours.
MAX_TRIES = 13
CALL_SECONDS = 10
# A path may have no escape, backslash or leading dot, which a receiver could take for a way out of the allowed folder.
PLAIN_PATH = re.compile(r"([\w~-][\w.~-]*(/|$))*", re.ASCII)


def require_allowed(webhook: str, settings: Settings) -> str:
    """Return the URL in the normal form that was checked, which is the one to call."""
    url = _normal_form(webhook)
    if url and any(_allows(str(allowed), url) for allowed in settings.webhook_urls):
        return url
    raise InvalidInputError(
        "webhook_not_allowed", "The webhook's URL is not allowed. The operator lists them in REPRIOR_WEBHOOK_URLS."
    )


def _normal_form(webhook: str) -> str | None:
    if not webhook.isprintable():
        return None
    try:
        return str(AnyHttpUrl(webhook))
    except ValidationError:
        return None


def _allows(allowed: str, url: str) -> bool:
    """A listed URL allows itself with any query. If it ends in a slash, it also allows the plain paths under it."""
    address = url.partition("?")[0]
    if allowed in (url, address):
        return True
    is_under = allowed.endswith("/") and address.startswith(allowed)
    return is_under and PLAIN_PATH.fullmatch(address.removeprefix(allowed)) is not None


@dataclass(frozen=True)
class Delivery:
    """One try at calling the webhook of the job or the alert `id`, whose row is in `table`."""

    table: Table
    id: str
    url: str
    tries: int  # This one is included.
    event: dict[str, Any]  # The body of the call, with `type`, `timestamp` and `data`.


class Webhooks:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    def claim(self) -> Delivery | None:
        """Take a call that is due. If the caller dies before `record`, the call soon falls due again."""
        for table, event_of in ((jobs, _job_event), (alerts, _alert_event)):
            row = self._claim_row(table)
            if row is not None:
                return Delivery(table, row["id"], row["webhook"], row["webhook_tries"], event_of(row))
        return None

    def record(self, delivery: Delivery, delivered: bool) -> WebhookState:
        """Store how a try went, and when the next is due. Return the call's new state."""
        state: WebhookState
        if delivered:
            state = "delivered"
        elif delivery.tries < MAX_TRIES:
            state = "pending"
        else:
            state = "failed"
        wait_seconds = self._settings.webhook_retry_seconds * 2 ** (delivery.tries - 1)
        update = delivery.table.update().filter_by(id=delivery.id, webhook_state="pending")
        self._database.run(update.values(webhook_state=state, webhook_due=self._database.now + wait_seconds))
        return state

    def _claim_row(self, table: Table) -> RowMapping | None:
        now = self._database.now
        is_due = and_(table.c.webhook_state == "pending", table.c.state.not_in(LIVE_STATES), table.c.webhook_due <= now)
        oldest = self._database.run(select(table.c.id).where(is_due).order_by(table.c.webhook_due).limit(1))
        if not oldest:
            return None
        # The update repeats the condition, so of several workers that have found the row, only one gets it.
        update = table.update().where(table.c.id == oldest[0]["id"], is_due)
        update = update.values(webhook_tries=table.c.webhook_tries + 1, webhook_due=now + 2 * CALL_SECONDS)
        claimed = self._database.run(update.returning(table))
        return claimed[0] if claimed else None


def _job_event(row: RowMapping) -> dict[str, Any]:
    job = JobRecord.model_validate(dict(row))
    data = job.model_dump(include={"id", "workspace", "state", "error"})
    data["model_id"] = job.result.model_id if job.result else None
    return {"type": f"job.{job.state}", "timestamp": job.finished_at, "data": data}


def _alert_event(row: RowMapping) -> dict[str, Any]:
    alert = alert_of(row)
    data = alert.model_dump(exclude={"webhook_state"})
    data["workspace"] = row["workspace"]
    data[row["kind"]] = row["owner"]  # The key is "series" or "stream".
    return {"type": "alert.fired", "timestamp": alert.fired_at, "data": data}
