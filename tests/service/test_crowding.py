"""What one client sends must not stop the others."""

import json
import threading
import time
from unittest.mock import Mock

import anyio
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reprior.core.checkpoints import checkpoint
from reprior.core.errors import InvalidInputError
from reprior.online.stepping import Stepper
from reprior.store import keys
from reprior_service import job_events, long_work
from tests.io.samples import saved
from tests.service.served import linear, serve, store_of
from tests.support.jobs import submit


@pytest.fixture
def api(shared_api):
    return shared_api


def parquet(batch, times):
    def write(file):
        with pq.ParquetWriter(file, batch.schema, compression="zstd", store_schema=False) as writer:
            for _ in range(times):
                writer.write_table(batch)

    return saved(write)


def long_text_in_every_row():
    return parquet(pa.table({"a": pa.DictionaryArray.from_arrays(np.zeros(10**5, np.int32), ["a" * 10**5])}), 1)


def constant_rows():
    return parquet(pa.table({"a": np.zeros(10**6, bool)}), 51)


def cell_in_the_far_corner():
    book = openpyxl.Workbook()
    book.active["A1"] = "a"
    book.active["A2"] = 1
    book.active["XFD1048576"] = 2
    return saved(book.save)


@pytest.mark.parametrize("make", [long_text_in_every_row, constant_rows, cell_in_the_far_corner])
def test_a_small_file_that_unpacks_to_gigabytes_is_refused(api, make):
    content = make()
    assert len(content) < 200_000
    assert api.post("/v1/datasets", files={"file": content}).json()["code"] == "limit_exceeded"


def test_the_first_of_many_wrong_scores_is_named(api):
    body = {"classes": [0, 1], "source_labels": [0, 1], "source_scores": [0.1, 0.9]}
    answer = api.post("/v1/estimates", json=body | {"target_scores": [[None, None]] * 200_000})
    assert answer.status_code == 422 and "target_scores.0" in answer.json()["detail"]


def test_long_work_makes_way_and_ends_with_its_client(monkeypatch):
    monkeypatch.setattr(long_work, "SHORT_SECONDS", 0)
    work = long_work.LongWork()
    started = threading.Semaphore(0)
    ended = []

    def endless():
        started.release()
        while True:
            checkpoint()
            time.sleep(0.01)

    class Client:
        def __init__(self):
            self.gone = anyio.Event()

        async def receive(self):
            await self.gone.wait()
            return {"type": "http.disconnect"}

    async def upload(client):
        with pytest.raises(InvalidInputError, match="connection closed"):
            await work.run(endless, client=client)
        ended.append(True)

    async def main():
        client = Client()
        with anyio.fail_after(60):
            async with anyio.create_task_group() as tasks:
                for _ in range(8):
                    tasks.start_soon(upload, client)
                    await anyio.to_thread.run_sync(started.acquire)
                assert await work.run(abs, -1) == 1 and not ended
                client.gone.set()

    anyio.run(main)
    assert len(ended) == 8


def test_listeners_share_one_reading_of_a_job(api, monkeypatch):
    store = store_of(api)
    received = []
    job = submit(store)
    events = job_events.JobEvents(store)
    cancelled = store.jobs.cancel("default", job.id)
    get = Mock(wraps=store.jobs.get)
    monkeypatch.setattr(store.jobs, "get", get)

    async def listen():
        received.append([json.loads(event[6:])["state"] async for event in events.follow(job, False)])

    async def main():
        async with anyio.create_task_group() as tasks:
            for _ in range(100):
                tasks.start_soon(listen)

    anyio.run(main)
    assert received == [["queued", cancelled.state]] * 100
    assert get.call_count == 1


def test_a_stream_learns_under_no_lock_and_again_if_it_has_changed(api, monkeypatch):
    store = store_of(api)
    learn = Stepper.learn
    calls = []
    stream = api.post("/v1/streams", json={"model": serve(store, linear()).id}).json()["id"]

    def pause_meanwhile(*arguments):
        calls.append(store.streams.set_paused("default", stream, True))
        return learn(*arguments)

    monkeypatch.setattr(Stepper, "learn", pause_meanwhile)
    answer = api.post(f"/v1/streams/{stream}/predict", json={"instances": [[0, 1]] * 50}).json()
    assert (len(calls), answer["learned"], answer["step"]) == (1, False, 0)


@pytest.mark.parametrize("imported", [False, True])
def test_a_damaged_artifact_is_the_servers_fault(api, imported):
    store = store_of(api)
    model = serve(store, linear(), imported=imported)
    with store.blobs.local_copy(keys.artifact(model.id)) as path:
        path.write_bytes(path.read_bytes()[:-40])
    route = f"/v1/models/{model.id}"
    for answer in api.get(f"{route}/artifact"), api.post(f"{route}/predict", json={"instances": [[0, 1]]}):
        assert (answer.status_code, answer.json()["code"]) == (503, "file_damaged")


def test_v2_takes_unknown_parameters_and_no_rows_and_refuses_in_plain_json(api):
    route = f"/v2/models/{serve(store_of(api), linear()).id}/infer"
    tensor = {"name": "x", "datatype": "FP32", "shape": [1, 2], "data": [0, 1], "parameters": {"theirs": 1}}
    answer = api.post(route, json={"inputs": [tensor], "parameters": {"target_priors": "{}"}}).json()
    assert answer["outputs"][1]["data"] == ["b"] and "target_priors" in answer["parameters"]["warnings"]
    answer = api.post(route, json={"inputs": [tensor | {"shape": [0, 2], "data": []}]}).json()
    assert [(output["shape"], output["data"]) for output in answer["outputs"]] == [([0, 2], []), ([0], [])]
    refused = api.post(route, json={"inputs": [tensor | {"shape": [1, 0], "data": []}]})
    assert refused.headers["content-type"] == "application/json" and {"error", "code", "detail"} < set(refused.json())
