"""Tell webhooks of jobs' ends and of alerts. The call is signed with the headers of Standard Webhooks."""

import base64
import hmac
import logging
import time

import httpx
import orjson

from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior.store import Store
from reprior.store.webhooks import CALL_SECONDS, Delivery, require_allowed

log = logging.getLogger(__name__)


def notify_due(store: Store) -> None:
    while delivery := store.webhooks.claim():
        fault = _call(delivery, store.settings)
        subject = delivery.event["type"].partition(".")[0]
        state = store.webhooks.record(delivery, not fault)
        fields = {f"{subject}_id": delivery.id, "tries": delivery.tries, "webhook_state": state}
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


def _call(delivery: Delivery, settings: Settings) -> str | None:
    """What went wrong, or None."""
    body = orjson.dumps(delivery.event)
    try:
        # Again, because the operator may have taken the URL off the list since it was accepted.
        url = require_allowed(delivery.url, settings)
        headers = signed_headers(settings.webhook_key, delivery.id, int(time.time()), body)
        # As a stream, so that the answer's body is never read.
        with httpx.stream(
            "POST", url, content=body, headers=headers, timeout=CALL_SECONDS, follow_redirects=False
        ) as response:
            return None if response.is_success else f"the receiver answered {response.status_code}."
    except InvalidInputError as error:
        return error.message
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return f"the call ended in {type(error).__name__}."
