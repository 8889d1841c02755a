"""Against a real socket that answers as each test says."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from reprior.client import Client, transport
from reprior.core.errors import InvalidInputError, QueueFullError, RepriorError, UnavailableError
from tests.support.waiting import free_port

HANG_UP = None
JOB = {
    "id": "j",
    "created_at": "2025-01-01T00:00:00Z",
    "state": "queued",
    "progress": {"stage": "waiting", "fraction": 0},
    "error": None,
    "warnings": [],
    "options": {},
    "result": None,
    "added_later": 1,
}


class Scripted(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append((self.headers.get("idempotency-key"), body))
        reply = self.server.replies.pop(0)
        if isinstance(reply, int):
            self.respond(reply, "application/problem+json", {"code": "scripted", "detail": "No."})
        elif reply is not HANG_UP:
            self.respond(200, "application/json", reply)

    def respond(self, status, content_type, content):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    do_GET = do_POST = do_DELETE = answer


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(transport, "FIRST_PAUSE_SECONDS", 0)
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        server.seen = []
        server.client = Client(f"http://127.0.0.1:{server.server_port}", retries=2)
        yield server
        server.shutdown()


def test_a_job_is_sent_again_under_one_key_and_the_next_has_another(server):
    server.replies = [HANG_UP, 503, JOB, JOB]
    assert server.client.jobs.submit("a", "b").added_later == 1
    server.client.jobs.submit("a", "b")
    keys = [key for key, _ in server.seen]
    assert keys[0] and keys[0] == keys[1] == keys[2] != keys[3]


def test_a_streams_file_is_sent_again_whole_and_the_tries_end(server, tmp_path):
    (tmp_path / "rows.csv").write_text("a,b\n1,2\n")
    server.replies = [503, HANG_UP, 503]
    with pytest.raises(UnavailableError):
        server.client.streams.predict("s", tmp_path / "rows.csv", idempotency_key="batch-7")
    assert [(key, b"a,b\n1,2\n" in body) for key, body in server.seen] == [("batch-7", True)] * 3


@pytest.mark.parametrize("reply", [HANG_UP, 503])
@pytest.mark.parametrize(
    "call",
    [
        lambda client: client.datasets.upload(__file__),
        lambda client: client.streams.create("m"),
        lambda client: client.streams.rollback("s", "t"),
        lambda client: client.models.delete("a-name"),
    ],
)
def test_what_could_happen_twice_is_sent_once(server, call, reply):
    server.replies = [reply, 503, 503]
    with pytest.raises(UnavailableError):
        call(server.client)
    assert len(server.seen) == 1


def test_what_never_arrived_is_sent_again_after_pauses_that_double(monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    with Client(f"http://127.0.0.1:{free_port()}", retries=8) as client, pytest.raises(UnavailableError) as caught:
        client.streams.create("m")
    assert (caught.value.code, pauses) == ("unreachable", [0.25, 0.5, 1, 2, 4, 8, 16, 30])


def test_a_full_queue_is_raised_at_once(server):
    server.replies = [429, JOB]
    with pytest.raises(QueueFullError):
        server.client.jobs.submit("a", "b")


def test_waiting_outlasts_an_outage_and_raises_the_jobs_error(server):
    stages = []
    failed = JOB | {"state": "failed", "error": {"code": "out_of_memory", "message": "Send less."}}
    server.replies = [JOB, *[HANG_UP] * 4, failed]
    with pytest.raises(RepriorError, match="Send less") as caught:
        server.client.jobs.wait("j", lambda stage, _: stages.append(stage))
    assert (caught.value.code, stages) == ("out_of_memory", ["waiting"])


def test_another_programs_answer_is_named(server):
    server.replies = [{"hello": "world"}]
    with pytest.raises(UnavailableError, match="not as Reprior does"):
        server.client.jobs.get("j")


@pytest.mark.parametrize("name", ["", "..", None])
def test_no_id_reaches_the_object_above_it(server, name):
    with pytest.raises(InvalidInputError):
        server.client.streams.snapshots("s").delete(name)
