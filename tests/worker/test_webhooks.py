import base64
import hmac
import json
import time
from datetime import UTC, datetime

import pytest
import standardwebhooks
from pydantic import ValidationError

from reprior.core.errors import InvalidInputError, Notice
from reprior.core.settings import Settings
from reprior.store.tables import jobs
from reprior.store.webhooks import MAX_TRIES, require_allowed
from reprior_worker.notifier import notify_due, signed_headers
from tests.support.jobs import WORKSPACE, row_of, submit
from tests.support.receiver import SECRET, receiving
from tests.support.waiting import free_port


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


def cancelled(store, webhook):
    return store.jobs.cancel(WORKSPACE, submit(store, webhook=webhook).id)


def let_time_pass(store):
    store.database.run(jobs.update().values(webhook_due=0))


def state_of(store, job):
    return store.jobs.get(WORKSPACE, job.id).webhook_state


def test_the_signature_is_the_one_that_standard_webhooks_publishes():
    secret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
    sent_at = datetime.fromtimestamp(1614265330, UTC)
    headers = signed_headers(secret, "msg_p5jXN8AQM9LWM0D4loKWxJek", sent_at, '{"test": 2432232314}')
    assert headers["webhook-signature"] == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_each_end_of_a_job_is_told_once_and_signed(install, receiver):
    store = install(**receiver.settings).store
    job = submit(store, webhook=f"{receiver.url}a?token=1")
    submit(store)
    running = store.attempts.claim("worker").job
    notify_due(store)
    assert receiver.calls == []

    store.attempts.fail(running, Notice(code="one_class", message="Only cats."))
    other = cancelled(store, receiver.url)
    for _ in range(2):
        notify_due(store)
        let_time_pass(store)
    first, second = receiver.calls
    body = standardwebhooks.Webhook(SECRET).verify(first.body, dict(first.headers))
    sent_at = int(first.headers["webhook-timestamp"])
    assert (first.path, body["type"], body["data"]["id"]) == ("/hooks/a?token=1", "job.failed", job.id)
    assert body["data"]["error"] == {"code": "one_class", "message": "Only cats."}
    assert job.created_at.timestamp() - 1 <= sent_at <= time.time()
    assert (first.headers["webhook-id"], first.headers["content-type"]) == (job.id, "application/json")
    assert json.loads(second.body)["type"] == "job.cancelled"
    assert state_of(store, job) == state_of(store, other) == "delivered"


def test_a_refusal_or_a_redirect_is_tried_again_later_and_never_followed(install, receiver):
    store = install(**receiver.settings, webhook_retry_seconds=1000).store
    job = cancelled(store, receiver.url)
    receiver.statuses = [500, 307]
    for wait in (1000, 2000):
        notify_due(store)
        assert state_of(store, job) == "pending"
        assert row_of(store, job)["webhook_due"] - time.time() == pytest.approx(wait, abs=100)
        let_time_pass(store)
    notify_due(store)
    assert state_of(store, job) == "delivered"
    assert [(call.path, call.headers["webhook-id"]) for call in receiver.calls] == [("/hooks/", job.id)] * 3


def test_a_call_whose_worker_died_is_made_by_the_next(install, receiver):
    site = install(**receiver.settings)
    job = cancelled(site.store, receiver.url)
    assert site.store.webhooks.claim().id == job.id
    restarted = install(**site.settings).store
    assert restarted.webhooks.claim() is None
    let_time_pass(restarted)
    notify_due(restarted)
    assert (len(receiver.calls), state_of(restarted, job)) == (1, "delivered")


def test_a_receiver_that_stays_away_is_given_up_and_its_url_is_not_logged(install, caplog):
    url = f"http://127.0.0.1:{free_port()}/s3cret"
    store = install(webhook_urls=url, webhook_secret=SECRET).store
    job = cancelled(store, url)
    for _ in range(MAX_TRIES + 1):
        notify_due(store)
        let_time_pass(store)
    assert (state_of(store, job), row_of(store, job)["webhook_tries"]) == ("failed", MAX_TRIES)
    assert "ConnectError" in caplog.text and "s3cret" not in caplog.text


def test_a_url_that_is_no_longer_allowed_is_not_called(install, receiver):
    store = install().store
    job = cancelled(store, receiver.url)
    notify_due(store)
    assert (receiver.calls, row_of(store, job)["webhook_tries"]) == ([], 1)


def test_only_the_listed_urls_and_the_paths_under_a_listed_folder_are_allowed():
    """Only texts are compared: nothing is called."""
    settings = Settings(webhook_urls="https://a.test/hooks/, https://b.test/one,https://c.test", webhook_secret=SECRET)
    for url in ("a.test/hooks/", "a.test/hooks/x/y.json?k=%2e", "b.test/one", "b.test/one?k=1", "c.test/any"):
        assert require_allowed(f"https://{url}", settings) == f"https://{url}"
    assert require_allowed("HTTPS://A.test:443/hooks/x/../y", settings) == "https://a.test/hooks/y"
    for url in [
        *("http://a.test/hooks/", "https://a.test:444/hooks/", "https://a.test/hooks2/", "https://b.test/one/x"),
        *("https://c.test.d.test/", "https://c.test@d.test/", "https://d.test/?https://c.test/", "https://u@c.test/"),
        *("https://a.test/hooks/../x", "https://a.test/hooks/%2e%2e/x", "https://a.test/hooks/..%2fx"),
        *("https://a.test/hooks/..;/x", "https://a.test/hooks/..\\x", "https://c.test/?\0", "ftp://c.test/", ""),
    ]:
        with pytest.raises(InvalidInputError, match="REPRIOR_WEBHOOK_URLS"):
            require_allowed(url, settings)


def test_urls_without_a_secret_stop_the_start():
    with pytest.raises(ValidationError, match="REPRIOR_WEBHOOK_SECRET"):
        Settings(webhook_urls="https://a.test/")


@pytest.mark.parametrize(
    "secret",
    ["at-least-16-characters", "0123456789abcdef" * 2, "whsec_not Base64, though long", "whsec_" + "A" * 13],
    ids=["text", "hex-that-is-also-base64", "not-base64", "cut-short"],
)
def test_a_secret_in_another_form_stops_the_start_and_is_not_shown(secret):
    with pytest.raises(ValidationError, match="whsec_ and then a key in Base64") as refusal:
        Settings(webhook_secret=secret)
    assert secret not in str(refusal.value)


@pytest.mark.parametrize("padding", ["==", ""])
def test_a_texts_base64_signs_with_the_texts_own_bytes(padding):
    text = b"at-least-16-characters"
    secret = "whsec_" + base64.b64encode(text).decode().rstrip("=") + padding
    Settings(webhook_secret=secret)
    headers = signed_headers(secret, "id", datetime.fromtimestamp(7.9, UTC), '"Łódź"')
    digest = hmac.digest(text, 'id.7."Łódź"'.encode(), "sha256")
    assert (headers["webhook-timestamp"], headers["webhook-signature"]) == (
        "7",
        f"v1,{base64.b64encode(digest).decode()}",
    )
