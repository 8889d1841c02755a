"""The served model's logits are the row itself."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient

from reprior.core.settings import Settings
from reprior_service.app import create_app
from tests.service.samples import created, import_model, npy, refusal
from tests.service.served import linear, serve, store_of

SURELY_B = {"instances": [[0, 6]] * 10}
UNDECIDED = {"instances": [[0.1, 0]], "learn": False}


@pytest.fixture
def api(shared_api):
    return shared_api


@pytest.fixture
def open_stream(api):
    def url_of_a_new_one(**fields):
        model = serve(store_of(api), linear()).id
        return f"/v1/streams/{created(api.post('/v1/streams', json={'model': model} | fields))}"

    return url_of_a_new_one


def step(client, stream, body=SURELY_B, key=None):
    headers = {"Idempotency-Key": key} if key else {}
    return client.post(f"{stream}/predict", json=body, headers=headers).raise_for_status().json()


def test_rows_are_learned_from_and_then_predicted(api, open_stream):
    stream = open_stream(method="fth")
    assert step(api, stream, UNDECIDED)["labels"] == ["a"]
    answer = step(api, stream, {"instances": [[0, 6]] * 8 + [[0.1, 0]] * 2})
    assert (answer["step"], answer["labels"]) == (1, ["b"] * 10)
    assert answer["target_prior"] == pytest.approx({"a": 0.2, "b": 0.8})
    by_file = api.post(f"{stream}/predict", files={"file": npy(np.array([[6.0, 0]] * 10))}).json()
    assert (by_file["step"], by_file["target_prior"]["a"]) == (2, pytest.approx(0.6))
    assert [point["rows"] for point in api.get(f"{stream}/history").json()["points"]] == [0, 10, 20]


def test_a_repeated_request_counts_once_and_gets_its_first_answer(api, open_stream):
    stream = open_stream()
    first = step(api, stream, key="once")
    step(api, stream)
    assert step(api, stream, key="once") == first
    assert api.get(stream).json()["step"] == 2
    other = api.post(f"{stream}/predict", json=UNDECIDED, headers={"Idempotency-Key": "once"})
    assert refusal(other) == (409, "idempotency_key_reused")


def test_nothing_is_learned_while_paused_or_from_a_refused_request(api, open_stream):
    stream = open_stream()
    assert api.post(f"{stream}/predict", json=SURELY_B | {"target_prior": {"a": 1}}).status_code == 422
    assert api.post(f"{stream}/pause").json()["paused"]
    assert not step(api, stream)["learned"]
    assert api.post(f"{stream}/resume").json()["step"] == 0
    assert step(api, stream)["step"] == 1


def test_a_flood_cannot_push_out_the_snapshots_from_before_it(api, open_stream):
    stream = open_stream(snapshot_every=1)
    before = step(api, stream, key="before")
    kept = created(api.post(f"{stream}/snapshots"))
    flood = [step(api, stream, key=f"flood {number}") for number in range(30)]
    automatic = [item["step"] for item in api.get(f"{stream}/snapshots").json()["items"] if item["automatic"]]
    assert (len(automatic), automatic[0], automatic[-1]) == (10, 31, 0)

    restored = api.post(f"{stream}/rollback", json={"snapshot": kept}).json()
    assert (restored["step"], restored["target_prior"]) == (1, before["target_prior"])
    assert step(api, stream, key="before") == before
    assert step(api, stream, key="flood 9") == flood[0]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "atlas"])
def test_a_frozen_stream_is_a_model_that_can_be_imported(api, open_stream, method):
    stream = open_stream(method=method, costs={"a": {"b": 9}})
    for _ in range(5):
        step(api, stream)
    expected = step(api, stream, UNDECIDED)
    frozen = created(api.post(f"{stream}/freeze"))
    imported = import_model(api, api.get(f"/v1/models/{frozen}/artifact").content)
    answer = api.post(f"/v1/models/{imported}/predict", json={"instances": UNDECIDED["instances"]}).json()
    assert answer["probabilities"][0] == pytest.approx(expected["probabilities"][0], abs=1e-5)
    assert answer["probabilities"][0][1] > 0.5 and answer["labels"] == expected["labels"]
    assert step(api, f"/v1/streams/{created(api.post('/v1/streams', json={'model': imported}))}")["step"] == 1


def test_a_streams_model_is_deleted_only_after_it(api, open_stream):
    stream = open_stream()
    model = f"/v1/models/{step(api, stream)['model_id']}"
    assert refusal(api.delete(model)) == (409, "model_in_use")
    assert (api.delete(stream).status_code, api.delete(model).status_code) == (204, 204)
    assert refusal(api.post(f"{stream}/predict", json=SURELY_B)) == (404, "not_found")


@pytest.mark.slow
def test_replicas_count_each_request_once_and_a_kill_loses_nothing(install, backend):
    site = install(**backend)
    model = serve(site.store, linear()).id
    replicas = [site.start_api() for _ in range(2)]
    with httpx.Client(timeout=60, trust_env=False) as client, ThreadPoolExecutor(8) as threads:
        stream = f"/v1/streams/{created(client.post(f'{replicas[0].url}/v1/streams', json={'model': model}))}"

        def send(number):
            return step(client, replicas[number % 2].url + stream, key=f"request {number // 2}")

        answers = list(threads.map(send, range(80)))
        assert answers[::2] == answers[1::2]
        assert sorted(answer["step"] for answer in answers[::2]) == list(range(1, 41))

    site.kill_everything()
    with TestClient(create_app(Settings(**site.settings)), base_url="http://localhost") as restarted:
        last = max(answers, key=lambda answer: answer["step"])
        assert restarted.get(stream).json()["target_prior"] == last["target_prior"]
        assert step(restarted, stream, key="request 0") == answers[0]
        assert step(restarted, stream)["step"] == 41
