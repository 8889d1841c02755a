"""Requests generated from the whole schema. Ids are swapped for real ones, so that they get past the look-up."""

import pytest
import schemathesis
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.strategies import one_of
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from reprior.core.audits import AuditItem, AuditState
from reprior.core.classifiers import ClassifierDescription
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior_service.app import create_app
from tests.service.samples import created, submit, upload
from tests.service.served import linear, serve, store_of

CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
HEADERS = {"Authorization": "Bearer key"}
QUICK = {"max_examples": 8, "phases": [Phase.generate], "suppress_health_check": list(HealthCheck)}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    app = create_app(Settings(data_dir=tmp_path_factory.mktemp("api"), api_keys="red:key"))
    with TestClient(app, headers=HEADERS) as client:
        yield client


@pytest.fixture(scope="module")
def real_ids(client):
    """By the parameter or field that takes each."""
    dataset = upload(client, b"x,y,label\n" + b"1.5,2,a\n2.5,1,b\n" * 3)
    job = submit(client)
    model = serve(store_of(client), linear(), "red").id
    client.post(f"/v1/jobs/{job}/cancel")  # Else its events would never end.
    client.put("/v1/names/live", json={"model": model}).raise_for_status()
    ids = {"dataset_id": dataset, "job_id": job, "model_id": model, "name": "live", "version": "1", "row": 0}
    state = AuditState(classes=["a", "b"], target_rows=6, focus=[], seed=0, items=[AuditItem(row=0, id="0", chance=1)])
    ids["audit_id"] = store_of(client).audits.create(store_of(client).jobs.get("red", job), ReadOptions(), state).id
    ids["stream_id"] = stream = created(client.post("/v1/streams", json={"model": model}))
    ids["snapshot_id"] = created(client.post(f"/v1/streams/{stream}/snapshots"))
    ids["classifier_id"] = store_of(client).classifiers.create("red", ClassifierDescription(hub="a/b"), None).id
    return ids | {"period": "2026-03", "source": dataset, "target": dataset, "model": model}


def test_generated_requests_get_documented_answers_and_no_5xx(client, real_ids, subtests):
    schema = schemathesis.openapi.from_asgi("/openapi.json", client.app)
    schema.config.generation.update(with_security_parameters=False)
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) > 40
    for operation in operations:
        with subtests.test(operation.label):
            try_requests(operation, real_ids)


def try_requests(operation, real_ids):
    modes = GenerationMode if operation.body or operation.query else [GenerationMode.POSITIVE]

    @given(one_of(operation.as_strategy(mode) for mode in modes))
    @settings(derandomize=True, deadline=None, database=None, **QUICK)
    def send(case):
        assert case.call_and_validate(headers=HEADERS, checks=CHECKS).status_code != 401
        if case.method != "DELETE":
            case.path_parameters = {name: real_ids[name] for name in case.path_parameters or ()}
            if isinstance(case.body, dict) and case.media_type == "application/json":
                case.body |= {name: real_ids[name] for name in ("source", "target", "model") if name in case.body}
            case.call_and_validate(headers=HEADERS, checks=CHECKS)

    send()


def test_every_route_has_an_example(client):
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            ((status, answer),) = [item for item in operation["responses"].items() if item[0].startswith("2")]
            if status == "204":
                assert all(parameter["schema"]["examples"] for parameter in operation["parameters"]), (method, path)
            else:
                assert any(form.get("example") for form in answer["content"].values()), (method, path)


def test_the_schema_lists_the_upload_fields_and_its_example_works(client):
    paths = client.get("/openapi.json").json()["paths"]
    form = paths["/v1/datasets"]["post"]["requestBody"]["content"]["multipart/form-data"]["schema"]
    assert set(form["properties"]) == {"file", "metadata", "name", "tags", *ReadOptions.model_fields}
    example = paths["/v1/estimates"]["post"]["requestBody"]["content"]["application/json"]["example"]
    assert client.post("/v1/estimates", json=example).status_code == 200
