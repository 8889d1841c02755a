"""Call the webhooks of jobs that have ended and of alerts that have fired, signed as Standard Webhooks specifies."""

import logging
from datetime import UTC, datetime

import httpx
import orjson
from standardwebhooks import Webhook

from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior.store import Store
from reprior.store.webhooks import CALL_SECONDS, Delivery, require_allowed

log = logging.getLogger(__name__)


def notify_due(store: Store) -> None:
    """Make every call that is due, and record how each went."""
    while delivery := store.webhooks.claim():
        failure = _post(delivery, store.settings)
        state = store.webhooks.record(delivery, delivered=failure is None)
        subject = delivery.event["type"].partition(".")[0]  # It is "job" or "alert".
        # The URL stays out of the log, since it may hold a token.
        fields = {f"{subject}_id": delivery.id, "tries": delivery.tries, "webhook_state": state}
        if failure:
            log.warning("The webhook was not delivered: %s", failure, extra=fields)
        else:
            log.info("The webhook was delivered.", extra=fields)


def signed_headers(secret: str, message_id: str, sent_at: datetime, body: str) -> dict[str, str]:
    return {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, sent_at, body),
    }


def _post(delivery: Delivery, settings: Settings) -> str | None:
    """Make one call. Return what went wrong, or None if the receiver took it."""
    try:
        # The operator may have taken the URL off the list since it was accepted.
        url = require_allowed(delivery.url, settings)
    except InvalidInputError as error:
        return error.message
    assert settings.webhook_secret, "The settings allow no URL without a secret."
    body = orjson.dumps(delivery.event).decode()
    headers = signed_headers(settings.webhook_secret.get_secret_value(), delivery.id, datetime.now(UTC), body)
    try:
        # The answer is opened as a stream, so that its body is never read.
        with httpx.stream(
            "POST", url, content=body, headers=headers, timeout=CALL_SECONDS, follow_redirects=False
        ) as response:
            return None if response.is_success else f"the receiver answered {response.status_code}."
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return f"the call ended in {type(error).__name__}."
