"""A real API process and a real worker, over HTTP."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import pytest

from tests.service import kinds
from tests.service.samples import created, events, import_model, refusal, upload
from tests.support.installation import Installation
from tests.support.receiver import receiving
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow
KEY = "s3cret-key"
QUICK = {"learner": {"name": "linear"}, "effort": 0.05, "folds": 2}


@pytest.fixture(scope="module")
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def server(tmp_path_factory, receiver):
    settings = {"api_keys": f"red:{KEY}", "webhook_retry_seconds": 0.1, **receiver.settings}
    with Installation(tmp_path_factory.mktemp("site"), **settings) as site:
        site.start_worker()
        yield site.start_api()


@pytest.fixture(scope="module")
def client(server):
    with httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {KEY}"}, timeout=300) as client:
        yield client


@pytest.fixture(scope="module")
def job(client, receiver):
    """It has labelled target rows, and a webhook whose first call fails."""
    receiver.statuses = [503]
    labeled = upload(client, kinds.array(["cat"] * 2 + ["dog"] * 8).file)
    return run_job(client, kinds.array, target_labeled=labeled, target_labeled_sampling="random", webhook=receiver.url)


def run_job(client, kind, **options):
    source, target = (upload(client, part.file, **part.fields) for part in (kind(kinds.SOURCE), kind(kinds.TARGET)))
    return finish(client, source=source, target=target, **QUICK | options)


def finish(client, **fields):
    job = created(client.post("/v1/jobs", json=fields))
    seen = events(client.get(f"/v1/jobs/{job}/events").text)
    assert seen[-1]["state"] == "succeeded", seen[-1]["error"]
    fractions = [event["progress"]["fraction"] for event in seen]
    assert fractions == sorted(fractions) and fractions[-1] == 1
    return seen[-1]


def output(client, job, name):
    return pl.read_parquet(client.get(f"/v1/jobs/{job['id']}/{name}?format=parquet").content)


@pytest.mark.parametrize(
    "kind", [kinds.table, kinds.text, kinds.array, kinds.pixel_array, kinds.pictures, kinds.scores]
)
def test_the_served_model_gives_the_jobs_own_answers_here_and_elsewhere(client, api, kind):
    options = {"learner": "auto"} if kind is kinds.scores else {}
    job = run_job(client, kind, **options)
    target = kind(kinds.TARGET)
    assert job["result"]["target_prior"] == pytest.approx({"cat": 0.2, "dog": 0.8}, abs=0.05)
    own = output(client, job, "predictions")
    assert own["predicted_label"].to_list() == kinds.TARGET

    for path in (f"jobs/{job['id']}", f"datasets/{job['source']}", f"datasets/{job['target']}"):
        assert client.delete(f"/v1/{path}").status_code == 204
    model = job["result"]["model_id"]
    imported = import_model(api, client.get(f"/v1/models/{model}/artifact").content)
    for installation, url in [(client, f"/v1/models/{model}/predict"), (api, f"/v1/models/{imported}/predict")]:
        by_file = installation.post(url, files={"file": target.file})
        for response in (by_file, installation.post(url, json={"instances": target.instances})):
            assert response.status_code == 200, response.text
            assert response.json()["labels"] == kinds.TARGET
            np.testing.assert_allclose(response.json()["probabilities"], own.select("p_cat", "p_dog"), atol=1e-5)
        assert by_file.json()["ids"] == own["id"].to_list()

    for odd in (None, "text", [], {}, [[]], {"b64": "?"}, {"b64": 1}, {"size": {"a": [1]}}, [10**400, 1], {"\0": "\0"}):
        for instances in ([odd], [target.instances[0], odd], [odd, target.instances[0]]):
            response = client.post(f"/v1/models/{model}/predict", json={"instances": instances})
            assert response.status_code == 200 or refusal(response)[0] == 422, instances


def test_the_files_keep_row_order_and_only_csv_guards_formulas(client):
    job = run_job(client, kinds.table, method="als")
    response = client.get(f"/v1/jobs/{job['id']}/predictions")
    assert response.headers["content-type"].startswith("text/csv")
    csv = pl.read_csv(io.BytesIO(response.content))
    assert csv.columns == ["id", "predicted_label", "p_cat", "p_dog", "pseudo_label", "pseudo_weight", "novelty"]
    assert csv["id"].to_list() == [f"'={row}+1" for row in range(50)]

    weights = output(client, job, "weights")
    per_class = job["result"]["importance_weights"]
    assert weights["id"].to_list() == [f"={row}+1" for row in range(80)]
    assert weights["weight"].to_list() == pytest.approx([per_class[label] for label in kinds.SOURCE])
    assert refusal(client.post(f"/v1/jobs/{job['id']}/cancel")) == (409, "job_finished")


def test_labelled_target_rows_reach_the_job_and_its_work_shows_in_the_metrics(client, server, job):
    assert client.get(f"/v1/datasets/{job['target_labeled']}").json()["class_counts"] == {"cat": 2, "dog": 8}
    answer = client.post(f"/v1/models/{job['result']['model_id']}/predict", json={"instances": [[10, 10]]})
    assert answer.json()["labels"] == ["dog"]

    metrics = client.get("/metrics").text
    assert re.search(r"^reprior_stage_seconds_count\{.*\} [1-9]", metrics, re.MULTILINE)
    assert re.search(r"^reprior_prediction_seconds_count [1-9]", metrics, re.MULTILINE)
    assert [worker["device"] for worker in client.get("/v1/workers").json()["items"]] == ["cpu"]
    assert any(line.get("job_id") == job["id"] and line["status"] == 202 for line in server.log_lines())
    libraries = [Path(region.path).name for region in server.memory_maps()]
    assert any("onnxruntime" in name for name in libraries)
    assert not any("torch" in name for name in libraries)


def test_a_known_prior_and_then_its_model_stand_in_for_a_target_and_a_source(client):
    source, target = (upload(client, kinds.array(labels).file) for labels in (kinds.SOURCE, kinds.TARGET))
    first = finish(client, source=source, target_prior={"cat": 0.9, "dog": 0.1}, **QUICK)
    assert output(client, first, "weights")["weight"].to_list() == pytest.approx([1.8] * 40 + [0.2] * 40)
    assert refusal(client.get(f"/v1/jobs/{first['id']}/predictions")) == (404, "no_output")

    model = first["result"]["model_id"]
    assert client.put("/v1/names/pets", json={"model": model}).is_success
    second = finish(client, model="pets", target=target)
    assert (second["model"], second["source"]) == (model, None)
    assert second["result"]["target_prior"] == pytest.approx({"cat": 0.2, "dog": 0.8}, abs=0.05)
    assert output(client, second, "predictions")["predicted_label"].to_list() == kinds.TARGET
    assert refusal(client.get(f"/v1/jobs/{second['id']}/weights")) == (404, "no_output")
    revised = client.get(f"/v1/models/{second['result']['model_id']}").json()
    assert (revised["prior"], revised["imported"]) == (pytest.approx({"cat": 0.2, "dog": 0.8}, abs=0.08), False)

    for job in (first, second):
        report = client.get(f"/v1/jobs/{job['id']}/report")
        assert report.headers["content-type"].startswith("text/html") and "dog" in report.text
        assert {"default-src 'none'", "sandbox"} <= set(report.headers["content-security-policy"].split("; "))


def test_an_archives_metadata_reaches_the_job(client):
    sample = kinds.pictures(kinds.TARGET)
    rows = enumerate(kinds.TARGET)
    metadata = "path,site\n" + "".join(
        f"{label}/{row:03}.png,{'north' if row < 20 else 'south'}\n" for row, label in rows
    )
    target = created(client.post("/v1/datasets", files={"file": sample.file, "metadata": metadata.encode()}))
    job = finish(client, source=upload(client, kinds.pictures(kinds.SOURCE).file), target=target, by="site", **QUICK)
    assert {name: segment["rows"] for name, segment in job["result"]["segments"].items()} == {"north": 20, "south": 30}


def test_the_webhook_is_called_until_it_succeeds(client, receiver, job):
    wait_until(lambda: client.get(f"/v1/jobs/{job['id']}").json()["webhook_state"] == "delivered", "the webhook")
    data = {"id": job["id"], "workspace": "red", "state": "succeeded", "error": None}
    expected = {"type": "job.succeeded", "data": data | {"model_id": job["result"]["model_id"]}}
    assert [expected.items() <= json.loads(call.body).items() for call in receiver.calls] == [True, True]


def test_the_log_has_the_request_id_and_no_key_right_or_wrong(client, server):
    for key in (KEY, "mistyped-key"):
        response = client.get(f"/v1/jobs/{key}?key={key}", headers={"Authorization": f"Bearer {key}", "X-Key": key})
        request_id = response.headers["X-Request-ID"]
        lines = wait_until(lambda id=request_id: [line for line in server.log_lines() if line.get("request_id") == id])
        assert [line["status"] for line in lines] == [response.status_code]
        assert key not in server.log.read_text()


def test_without_keys_the_server_does_not_start_beyond_loopback(tmp_path):
    # Port -1 cannot be bound, so nothing would listen even if the check were gone.
    command = [sys.executable, "-m", "reprior_service", "--host", "0.0.0.0", "--port", "-1"]
    environment = {"REPRIOR_DATA_DIR": str(tmp_path)}
    finished = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=180)
    assert finished.returncode == 2
    assert "REPRIOR_API_KEYS" in finished.stderr
