"""Tell a job's webhook that it has ended. The call is signed with the headers of Standard Webhooks."""

import base64
import hmac
import logging
import time

import httpx
import orjson

from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior.store import JobRecord, Store
from reprior.store.webhooks import CALL_SECONDS, require_allowed

log = logging.getLogger(__name__)


def notify_due(store: Store) -> None:
    while job := store.webhooks.claim():
        fault = _call(job, store.settings)
        fields = {"job_id": job.id, "tries": job.webhook_tries, "webhook_state": store.webhooks.record(job, not fault)}
        # The URL stays out of the log, since it may hold a token.
        if fault:
            log.warning("The webhook was not delivered: %s", fault, extra=fields)
        else:
            log.info("The webhook was delivered.", extra=fields)


def signed_headers(secret: bytes, message_id: str, timestamp: int, body: bytes) -> dict[str, str]:
    digest = hmac.digest(secret, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }


def _call(job: JobRecord, settings: Settings) -> str | None:
    """What went wrong, or None."""
    data = job.model_dump(include={"id", "workspace", "state", "error"})
    data["model_id"] = job.result.model_id if job.result else None
    body = orjson.dumps({"type": f"job.{job.state}", "timestamp": job.finished_at, "data": data})
    try:
        # Again, because the operator may have taken the URL off the list since the job was accepted.
        url = require_allowed(str(job.webhook), settings)
        assert settings.webhook_secret
        headers = signed_headers(settings.webhook_secret.get_secret_value().encode(), job.id, int(time.time()), body)
        # As a stream, so that the answer's body is never read.
        with httpx.stream(
            "POST", url, content=body, headers=headers, timeout=CALL_SECONDS, follow_redirects=False
        ) as response:
            return None if response.is_success else f"the receiver answered {response.status_code}."
    except InvalidInputError as error:
        return error.message
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return f"the call ended in {type(error).__name__}."
