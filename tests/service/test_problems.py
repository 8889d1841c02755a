import pytest

from tests.service.samples import refusal


@pytest.fixture
def api(shared_api):
    return shared_api


def test_routing_faults_are_problems(api):
    assert refusal(api.get("/v1/nothing")) == refusal(api.get("/docs/assets/nothing")) == (404, "not_found")
    assert refusal(api.put("/v1/jobs")) == (405, "method_not_allowed")
    assert refusal(api.get("/v1/jobs?limit=0")) == refusal(api.get("/v1/jobs?limt=1")) == (422, "invalid_request")


def test_odd_text_is_never_a_server_error(api):
    for text in ("%00", "%ED%A0%80", "%FF", "a%0D%0Ab", "x" * 5000):
        for collection in ("datasets", "jobs", "models", "names"):
            assert refusal(api.get(f"/v1/{collection}/{text}")) == (404, "not_found")
            assert refusal(api.get(f"/v1/{collection}?cursor={text}")) == (422, "bad_cursor")
    assert refusal(api.post("/v1/jobs", json={"source": "\0", "target": "\0"})) == (404, "not_found")
    for body in (rb'{"source": "\ud800", "target": "a"}', rb'{"\ud800": 1}', b"\xff", b"", b"[" * 100_000):
        assert refusal(api.post("/v1/jobs", content=body)) == (422, "invalid_request")


def test_an_unforeseen_fault_is_a_problem_that_points_to_the_log(api, monkeypatch, caplog):
    monkeypatch.setattr(api.app.state.installation.store.workers, "live", lambda: 1 / 0)
    response = api.get("/v1/workers")
    assert refusal(response) == (500, "internal_error")
    assert response.headers["X-Request-ID"] in response.json()["detail"]
    assert "ZeroDivisionError" in caplog.text
    assert "ZeroDivisionError" not in response.text
