import json

import httpx
import numpy as np
import polars as pl
import pytest
import skl2onnx
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import reprior
from tests.cli.commands import reprior as command
from tests.own_model.clinic import (
    SOURCE,
    TARGET,
    TRAINING,
    assert_same_but_for_calibration,
    graph_by_column,
    pipeline,
)
from tests.own_model.handmade import graph_of, greedy
from tests.service.samples import refusal

pytestmark = pytest.mark.slow

HUB_MODEL = "someone/model"
FITTED = pipeline(imputes=False).fit(*TRAINING)


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    path = tmp_path_factory.mktemp("graph") / "clinic.onnx"
    path.write_bytes(graph_by_column(FITTED))
    return path


def test_an_uploaded_graph_is_adapted_and_serves_every_route(service, client, graph):
    classifier = client.classifiers.upload(graph, ["sick", "well"])
    job = client.adapt(SOURCE, TARGET[0], classifier=classifier, coverage=0.9, progress=False)
    client.classifiers.delete(classifier)
    model = client.models.get(job.result.model_id)
    rows = TARGET[0]
    assert job.result.target_prior["sick"] == pytest.approx(0.4, abs=0.05)
    assert model.imported
    ours = client.models.predict(model, rows, target_prior=job.result.source_prior).probabilities
    assert_same_but_for_calibration(ours, FITTED.predict_proba(rows))
    stored = client.jobs.predictions(job)
    served = client.models.predict(model, rows).to_frame()
    assert served["prediction_set"].equals(stored["prediction_set"])

    inputs = [
        {"name": name, "shape": [1], "datatype": "BYTES" if name == "ward" else "FP64", "data": [value]}
        for name, value in {"temperature": 40, "ward": "east", "heart-rate": 99}.items()
    ]
    response = httpx.post(f"{service.url}/v2/models/{model.id}/infer", json={"inputs": inputs}, trust_env=False)
    outputs = response.json()["outputs"]
    assert [output["data"] for output in outputs[1:]] == [["sick"], ['["sick"]']]
    stream = client.streams.create(model)
    step = client.streams.predict(stream, TRAINING[0], coverage=0.99)
    assert step.target_prior["sick"] == pytest.approx(0.15, abs=0.04)
    assert max(map(len, step.sets)) == 2
    assert client.streams.freeze(stream).imported
    audit = client.audits.create(job, rows=60)
    estimate = client.audits.label(audit, {item.row: TARGET[1][item.row] for item in audit.items}).estimate
    assert estimate.agrees_with_job
    assert estimate.accuracy > 0.85
    later = client.adapt(target=TRAINING[0], model=model, progress=False).result
    assert later.target_prior["sick"] == pytest.approx(0.15, abs=0.04)
    assert later.prediction_sets.coverage == 0.9


def test_what_does_not_fit_is_refused_at_once(service, client, graph):
    with httpx.Client(base_url=service.url, trust_env=False, timeout=60) as http:
        for request, code in [
            ({"files": {"file": graph_of(width=3)}, "data": {"classes": '["a", "b"]'}}, "output_mismatch"),
            ({"files": {"file": b"\x80\x04pickle"}}, "bad_classifier"),
            ({"files": {"hub": (None, HUB_MODEL)}}, "classifier_not_allowed"),
            ({"data": {"hub": HUB_MODEL}}, "classifier_not_allowed"),
            ({"json": {}}, "invalid_request"),
        ]:
            assert refusal(http.post("/v1/classifiers", **request)) == (422, code)
    with pytest.raises(reprior.InvalidInputError, match=r"'ward' \(string.*'temperature', 'heart-rate'\. Add"):
        client.adapt((SOURCE[0].drop(columns="ward"), SOURCE[1]), TARGET[0], classifier=graph)


@pytest.mark.parametrize("remote", [False, True], ids=["here", "service"])
def test_the_command_line_takes_a_graph_and_one_file(service, graph, tmp_path, remote):
    whole = pl.concat([pl.from_pandas(SOURCE[0].assign(label=SOURCE[1])), pl.from_pandas(TARGET[0])], how="diagonal")
    whole.write_csv(tmp_path / "all.csv")
    flags = ["--classifier", graph, "--classes", "sick,well", "--coverage", "0.9"]
    if remote:
        flags += ["--url", service.url]
    done = command("adapt", "--dataset", "all.csv", *flags, "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["target_prior"]["sick"] == pytest.approx(0.4, abs=0.05), done.stderr
    assert pl.read_csv(tmp_path / "reprior-out/predictions.csv")["id"].to_list() == list(range(400, 1000))
    done = command("predict", "reprior-out/model.zip", "all.csv", "--coverage", "0.999", "--json", cwd=tmp_path)
    assert ["sick", "well"] in json.loads(done.stdout)["sets"]
    assert command("audit", "reprior-out", "all.csv", "--rows", "20", cwd=tmp_path).returncode == 0
    assert pl.read_csv(tmp_path / "reprior-out/items-20.csv")["row"].min() >= 400


def test_a_greedy_graph_fails_its_own_job_and_the_next_one_runs(install, tmp_path):
    site = install(max_predict_seconds=2, max_model_memory_bytes=2**30)
    site.start_worker()
    x = np.tile(np.eye(2), (30, 1))
    y = ["a", "b"] * 30
    with reprior.Client(site.start_api().url) as client:

        def run(graph):
            path = tmp_path / "graph.onnx"
            path.write_bytes(graph)
            return client.adapt((x, y), x, classifier=path, classes=["a", "b"], progress=False)

        for graph, code in (greedy(40_000), "model_failed"), (greedy(4000, products=300), "model_timeout"):
            with pytest.raises(reprior.RepriorError) as raised:
                run(graph)
            assert raised.value.code == code
        assert run(graph_of()).result.target_prior["a"] == pytest.approx(0.5, abs=0.01)


def test_a_graph_of_many_classes_is_served(client, tmp_path):
    x, y = load_iris(return_X_y=True)
    x = x.astype(np.float32)
    fitted = LogisticRegression(max_iter=300).fit(x[::2], y[::2])
    path = tmp_path / "iris.onnx"
    path.write_bytes(skl2onnx.to_onnx(fitted, x[:1]).SerializeToString())
    job = client.adapt((x[1::2], y[1::2]), x[40:], classifier=path, progress=False)
    assert client.models.predict(job.result.model_id, x[[0, 60, 120]]).labels == ["0", "1", "2"]
