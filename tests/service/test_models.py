import io
import json
import zipfile

import numpy as np
import psutil
import pytest

from reprior.artifact.model import load
from reprior.core.read_options import ReadOptions
from reprior_service.prediction.queries import Query
from tests.service.kinds import pictures
from tests.service.samples import artifact, created, import_model, npy, refusal
from tests.service.served import PEOPLE, PEOPLE_WEIGHTS, PICTURES, REFERENCE, linear, serve, store_of

ROWS = [[np.log(3), 0], [0, np.log(9)]]
# An imported model starts a process.
IMPORTED = [False, pytest.param(True, marks=pytest.mark.slow)]


def model_processes():
    children = psutil.Process().children()
    return [
        c
        for c in children
        if c.status() != psutil.STATUS_ZOMBIE and "reprior_service.prediction.confined" in c.cmdline()
    ]


def predict(api, model, instances=ROWS, **fields):
    return api.post(f"/v1/models/{model}/predict", json={"instances": instances} | fields)


def filled(graph, features, shape):
    """A tensor of the given shape that depends on the input, so that it is made when the model runs."""
    return graph.op("Expand", graph.op("ReduceSum", features, keepdims=0), shape)


@pytest.mark.slow
def test_an_imported_model_predicts_is_downloaded_and_is_deleted(open_api):
    api = open_api(max_predict_rows=2)
    response = api.post("/v1/models", files={"file": ("m.zip", artifact())}, data={"name": '"\r\nü'})
    model = created(response)
    url = response.headers["Location"]
    assert api.get("/v1/models").json()["items"] == [api.get(url).json()] == [response.json()]

    answer = predict(api, model).json()
    assert (answer["model_id"], answer["classes"], answer["labels"]) == (model, ["a", "b"], ["a", "b"])
    np.testing.assert_allclose(answer["probabilities"], [[0.75, 0.25], [0.1, 0.9]], atol=1e-6)

    prior = {"b": 0.9, "a": 0.1}
    shifted = predict(api, model, target_prior=prior).json()
    np.testing.assert_allclose(shifted["probabilities"], [[0.25, 0.75], [1 / 82, 81 / 82]], atol=1e-6)
    by_file = api.post(f"{url}/predict", files={"file": npy(ROWS)}, data={"target_prior": json.dumps(prior)})
    assert by_file.json() == shifted

    assert refusal(predict(api, model, target_prior={"a": 1})) == (422, "bad_prior")
    assert refusal(predict(api, model, [[1, 2, 3]])) == (422, "shape_mismatch")
    assert refusal(predict(api, model, [])) == (422, "no_rows")
    assert refusal(predict(api, model, prior=prior)) == (422, "invalid_request")
    assert refusal(predict(api, model, ROWS * 2)) == (413, "limit_exceeded")
    assert refusal(api.post(f"{url}/predict", files={"file": npy(ROWS * 2)})) == (413, "limit_exceeded")
    assert predict(api, model).json() == answer

    download = api.get(f"{url}/artifact")
    assert download.content == artifact()
    assert download.headers["Content-Disposition"] == f'attachment; filename="model-{model}.zip"'
    assert api.delete(url).status_code == 204
    assert refusal(predict(api, model)) == (404, "not_found")
    assert not model_processes()


@pytest.mark.slow
def test_model_processes_are_bounded_hold_no_secrets_and_are_started_again(open_api, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "s3cret")
    api = open_api(loaded_models=1)
    first = import_model(api)
    second = import_model(api, artifact(lambda graph, x: graph.op("Neg", x)))
    assert predict(api, first).json()["labels"] == ["a", "b"]
    assert predict(api, second).json()["labels"] == ["b", "a"]
    (process,) = model_processes()
    assert "s3cret" not in process.environ().values()
    process.kill()
    process.wait(60)
    assert predict(api, second).json()["labels"] == ["b", "a"]


@pytest.mark.slow
def test_an_artifact_that_cannot_be_served_is_refused(open_api):
    api = open_api(max_artifact_bytes=100_000)
    swollen = io.BytesIO()
    with zipfile.ZipFile(swollen, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.onnx", bytes(200_000))
    for content, expected in [
        (b"not a zip", (422, "bad_artifact")),
        (bytes(200_000), (413, "limit_exceeded")),
        (swollen.getvalue(), (413, "limit_exceeded")),
        (artifact(lambda graph, x: graph.op("RandomNormalLike", x)), (422, "unsafe_artifact")),
        (artifact(lambda graph, x: graph.op("Concat", x, x, axis=1)), (422, "model_failed")),
    ]:
        assert refusal(api.post("/v1/models", files={"file": content})) == expected
    assert api.get("/v1/models").json()["items"] == []
    assert not model_processes()


@pytest.mark.slow
def test_a_model_is_held_to_its_memory(open_api):
    def needing(size):
        def logits(graph, x):
            return graph.op("Add", x, graph.op("ReduceMax", filled(graph, x, np.array([size // 4])), keepdims=0))

        return artifact(logits)

    api = open_api(max_model_memory_bytes=2**30)
    assert import_model(api, needing(2**24))
    assert refusal(api.post("/v1/models", files={"file": needing(2**30)})) == (422, "model_failed")


@pytest.mark.slow
def test_a_model_is_held_to_its_time(open_api):
    def takes_minutes(graph, x):
        matrix = filled(graph, x, np.array([3000, 3000]))
        for _ in range(1000):
            matrix = graph.op("MatMul", matrix, matrix)
        return graph.op("Add", x, graph.op("ReduceMax", matrix, keepdims=0))

    api = open_api(max_predict_seconds=1)
    assert refusal(api.post("/v1/models", files={"file": artifact(takes_minutes)})) == (422, "model_timeout")
    assert not model_processes()


def test_costs_change_the_labels_and_not_the_probabilities(api):
    model = serve(store_of(api), linear(costs={"b": {"a": 4}})).id
    own = predict(api, model).json()
    replaced = predict(api, model, costs={"a": {"b": 10}}).json()
    assert (own["labels"], replaced["labels"]) == (["b", "b"], ["a", "a"])
    assert own["probabilities"] == replaced["probabilities"]
    form = {"files": {"file": npy(ROWS)}, "data": {"costs": '{"a": {"b": 10}}'}}
    assert api.post(f"/v1/models/{model}/predict", **form).json() == replaced
    assert refusal(predict(api, model, costs={"a": {"c": 1}})) == (422, "bad_costs")


def test_the_metadata_of_pictures_gives_their_segments(api):
    segments = {"by": "site", "segment_priors": {"north": {"a": 0.2, "b": 0.8}, "south": {"a": 0.9, "b": 0.1}}}
    model = serve(store_of(api), linear(PICTURES, np.zeros((4, 2)), **segments)).id
    files = {"file": pictures(["cat", "dog"]).file, "metadata": b"path,site\ndog/001.png,north\ncat/000.png,south\n"}
    answer = api.post(f"/v1/models/{model}/predict", files=files).json()
    assert dict(zip(answer["ids"], answer["labels"], strict=True)) == {"cat/000.png": "a", "dog/001.png": "b"}


@pytest.mark.parametrize("imported", IMPORTED)
def test_odd_json_is_read_or_refused_alike_in_and_out_of_the_sandbox(api, imported):
    url = f"/v1/models/{serve(store_of(api), linear(PEOPLE, PEOPLE_WEIGHTS), imported=imported).id}/predict"

    def send(age):
        return api.post(url, content='{"instances": [{"city": "Oslo", "age": ' + age + "}]}")

    assert send("NaN").json() == send("null").json()
    assert refusal(send("Infinity")) == (422, "not_a_number")
    for depth in (100, 220, 500):
        assert refusal(send("[" * depth + "]" * depth)) == (422, "nested_column")
    for age in ("[" * 5000, r'"\ud800"', ""):
        assert refusal(send(age)) == (422, "invalid_request")
    assert refusal(api.post(f"{url}?costs=1", json={"instances": []})) == (422, "invalid_request")


@pytest.mark.parametrize("imported", IMPORTED)
def test_a_served_model_gives_its_scores_its_reference_and_a_revision(api, imported, tmp_path):
    served = api.app.state.installation.served
    model = serve(store_of(api), linear(), imported=imported)
    scored = api.portal.call(served.score, model, Query(instances=ROWS))
    np.testing.assert_allclose([scored.logits, scored.fold_logits[0], scored.representation], [ROWS] * 3, atol=1e-6)
    assert scored.ids == ["0", "1"]
    np.testing.assert_array_equal(api.portal.call(served.reference, model).logits, REFERENCE.logits)

    manifest = api.portal.call(served.revise, model, tmp_path / "revised", np.array([0.1, 0.9]))
    assert manifest.prior == {"a": 0.1, "b": 0.9}
    np.testing.assert_allclose(load(tmp_path / "revised").predict(ROWS).probabilities[0], [0.25, 0.75], atol=1e-6)


def test_instances_are_named_by_the_sources_id_column(api):
    model = serve(store_of(api), linear(PEOPLE, PEOPLE_WEIGHTS, read_options=ReadOptions(id_column="case"))).id
    instances = [{"age": 1, "city": "Oslo", "Case": 17}, {"age": 2, "city": "Oslo"}]
    assert api.post(f"/v1/models/{model}/predict", json={"instances": instances}).json()["ids"] == ["17", "1"]
