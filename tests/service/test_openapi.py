"""Requests generated from the whole schema. Ids are swapped for real ones, so that they get past the look-up."""

import pytest
import schemathesis
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.strategies import one_of
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior_service.app import create_app
from tests.service.objects import one_of_each

CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
HEADERS = {"Authorization": "Bearer key"}
QUICK = {"max_examples": 4, "phases": [Phase.generate], "suppress_health_check": list(HealthCheck)}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    app = create_app(Settings(data_dir=tmp_path_factory.mktemp("api"), api_keys="red:key"))
    with TestClient(app, headers=HEADERS) as client:
        yield client


@pytest.fixture(scope="module")
def real_ids(client):
    """By the parameter or field that takes each."""
    ids = one_of_each(client, "red")
    client.post(f"/v1/jobs/{ids['job_id']}/cancel")  # Its events would otherwise never end.
    return ids | {"source": ids["dataset_id"], "target": ids["dataset_id"], "model": ids["model_id"]}


@pytest.mark.slow
def test_generated_requests_get_documented_answers_and_no_5xx(client, real_ids, subtests):
    schema = schemathesis.openapi.from_asgi("/openapi.json", client.app)
    schema.config.generation.update(with_security_parameters=False)
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 40
    for operation in operations:
        with subtests.test(operation.label):
            try_requests(operation, real_ids)


def try_requests(operation, real_ids):
    modes = GenerationMode if operation.body or operation.query else [GenerationMode.POSITIVE]
    already_sent = set()

    def send_once(case):
        request = repr((case.path_parameters, case.query, case.headers, case.media_type, case.body))
        if request not in already_sent:
            assert case.call_and_validate(headers=HEADERS, checks=CHECKS).status_code != 401
            already_sent.add(request)

    @given(one_of(operation.as_strategy(mode) for mode in modes))
    @settings(derandomize=True, deadline=None, database=None, **QUICK)
    def send(case):
        send_once(case)
        if case.method != "DELETE":
            case.path_parameters = {name: real_ids[name] for name in case.path_parameters or ()}
            if isinstance(case.body, dict) and case.media_type == "application/json":
                case.body |= {name: real_ids[name] for name in ("source", "target", "model") if name in case.body}
            send_once(case)

    send()


def test_every_route_has_a_description_and_an_example(client):
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            assert operation.get("description"), (method, path)
            status, answer = min(operation["responses"].items())
            assert status.startswith("2"), (method, path)
            if status == "204":
                assert all(parameter["schema"]["examples"] for parameter in operation["parameters"]), (method, path)
            else:
                assert any(form.get("example") for form in answer["content"].values()), (method, path)


def test_the_schema_lists_the_upload_fields_and_its_example_works(client):
    paths = client.get("/openapi.json").json()["paths"]
    form = paths["/v1/datasets"]["post"]["requestBody"]["content"]["multipart/form-data"]["schema"]
    assert set(form["properties"]) == {"file", "uri", "metadata", "name", "tags", *ReadOptions.model_fields}
    example = paths["/v1/estimates"]["post"]["requestBody"]["content"]["application/json"]["example"]
    assert client.post("/v1/estimates", json=example).status_code == 200
