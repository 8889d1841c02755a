"""Which URLs may be told that a job has ended, and which are still to be told. The job's row holds all the state."""

import re

from pydantic import AnyHttpUrl, ValidationError
from sqlalchemy import select

from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior.store.database import Database
from reprior.store.records import LIVE_STATES, JobRecord, WebhookState
from reprior.store.tables import jobs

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


class Webhooks:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings

    def claim(self) -> JobRecord | None:
        """A job whose call is due. If the caller dies before `record`, the call is due again by itself."""
        now = self._database.now
        due = (jobs.c.webhook_state == "pending") & jobs.c.state.not_in(LIVE_STATES) & (jobs.c.webhook_due <= now)
        for row in self._database.run(select(jobs.c.id).where(due).order_by(jobs.c.webhook_due).limit(1)):
            claim = jobs.update().where(jobs.c.id == row["id"], due)
            claim = claim.values(webhook_tries=jobs.c.webhook_tries + 1, webhook_due=now + 2 * CALL_SECONDS)
            for claimed in self._database.run(claim.returning(jobs)):
                return JobRecord.model_validate(dict(claimed))
        return None

    def record(self, job: JobRecord, delivered: bool) -> WebhookState:
        state: WebhookState = "delivered" if delivered else "pending" if job.webhook_tries < MOST_TRIES else "failed"
        due = self._database.now + self._settings.webhook_retry_seconds * 2 ** (job.webhook_tries - 1)
        pending = jobs.update().filter_by(id=job.id, webhook_state="pending")
        self._database.run(pending.values(webhook_state=state, webhook_due=due))
        return state
