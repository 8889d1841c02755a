import asyncio

import pytest
from fastapi.routing import iter_route_contexts

from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior_service.access import PUBLIC_FOLDERS, PUBLIC_PATHS, check_exposure, read_keys
from tests.service.objects import one_of_each
from tests.service.samples import refusal, upload
from tests.service.served import linear, serve, store_of

KEYS = "red:red-key, blue:blue-key,red:second:key"


def use_key(api, key):
    api.headers["Authorization"] = f"Bearer {key}"
    return api


def routes(api):
    pairs = [(method, route.path) for route in iter_route_contexts(api.app.routes) for method in route.methods or ()]
    assert ("POST", "/v1/models/{model_id}/predict") in pairs
    return pairs


def test_every_route_but_the_probes_the_docs_and_the_page_needs_a_key(open_api):
    api = open_api(api_keys=KEYS)
    for method, path in routes(api):
        if path in PUBLIC_PATHS:
            assert api.request(method, path).status_code == 200
        elif method != "HEAD" and not path.startswith(PUBLIC_FOLDERS):
            for header in ("", "Bearer", "Bearer red", "Bearer red:red-key", "Basic red-key", b"Bearer \xff"):
                response = api.request(method, path, headers={"Authorization": header})
                assert refusal(response) == (401, "unauthorized"), (method, path)
                assert response.headers["WWW-Authenticate"] == "Bearer"


def test_another_workspace_finds_nothing_on_any_route(open_api):
    api = use_key(open_api(api_keys=KEYS), "red-key")
    ids = one_of_each(api, "red")
    model = ids.pop("model_id")
    stream = ids["stream_id"]
    with_id = {
        (method, path.format(**ids, model_id=id_or_name))
        for method, path in routes(api)
        for id_or_name in (model, "pets")
        # The last two make a series of that name in the caller's own workspace.
        if "{" in path and not path.startswith(PUBLIC_FOLDERS) and not path.endswith(("{name}/rules", "/periods"))
    }
    assert len(with_id) >= 35

    def request(method, path):
        other = {"with": ids["job_id"]} if path.endswith("/compare") else None
        if other and path.startswith("/v1/audits/"):
            other["segment"] = "a"
        return api.request(method, path, params=other, json={"model": model} if method == "PUT" else {})

    use_key(api, "blue-key")
    for method, path in with_id:
        assert refusal(request(method, path)) == (404, "not_found"), (method, path)
    for plural in ("names", "series", *(collection.table.name for collection in store_of(api).collections)):
        assert api.get(f"/v1/{plural}").json() == {"items": [], "next_cursor": None}
    own = upload(api)
    roles = {
        "source": "dataset",
        "target": "dataset",
        "target_labeled": "dataset",
        "audit": "audit",
        "classifier": "classifier",
    }
    for role, noun in roles.items():
        job = {"source": own, "target": own, role: ids[f"{noun}_id"]}
        assert refusal(api.post("/v1/jobs", json=job)) == (404, "not_found")
    assert refusal(api.post("/v1/audits", json={"job": ids["job_id"]})) == (404, "not_found")
    assert refusal(api.post("/v1/jobs", json={"dataset": ids["dataset_id"]})) == (404, "not_found")
    assert stream not in api.get("/metrics").text
    assert stream in use_key(api, "red-key").get("/metrics").text
    use_key(api, "blue-key")
    for foreign in ({"model": model}, {"model": "pets"}):
        assert refusal(api.post("/v1/jobs", json=foreign | {"target": own})) == (404, "not_found")
        assert refusal(api.post("/v1/streams", json=foreign)) == (404, "not_found")
        assert refusal(api.put("/v1/names/mine", json=foreign)) == (404, "not_found")
    api.put("/v1/names/pets", json={"model": serve(store_of(api), linear(), "blue").id}).raise_for_status()

    # The same requests do find the objects with the workspace's other key, so none was deleted or moved above.
    use_key(api, "second:key")
    assert api.get(f"/v1/jobs/{ids['job_id']}").json()["state"] == "queued"
    assert api.get("/v1/names/pets").json()["model_id"] == model
    order = ["PUT", "PATCH", "POST", "GET", "DELETE"]
    for method, path in sorted(with_id, key=lambda route: (order.index(route[0]), -route[1].count("/"), route[1])):
        response = request(method, path)
        if "/periods/" in path:  # The series is found, and it has no period yet.
            assert "2026-03" in response.json()["detail"], (method, path)
        else:
            assert response.status_code in (200, 201, 204, 409, 422), (method, path)


@pytest.mark.parametrize(("key", "status"), [(b"wrong", 401), (b"red-key", 413)])
def test_a_refusal_by_key_or_by_length_reads_no_body(open_api, key, status):
    app = open_api(api_keys=KEYS, max_upload_bytes=10).app
    sent = []
    headers = {b"authorization": b"Bearer " + key, b"content-type": b"multipart/form-data; boundary=b"}
    scope = {"type": "http", "method": "POST", "path": "/v1/datasets", "query_string": b""}

    async def receive():
        pytest.fail("The body was read.")

    async def send(message):
        sent.append(message)

    asyncio.run(app(scope | {"headers": [*headers.items(), (b"content-length", b"11")]}, receive, send))
    assert sent[0]["status"] == status


def test_without_keys_a_foreign_host_or_origin_is_refused(api):
    for host in ("example.test", "localhost.example.test", "127.0.0.1.example.test:80", "[", ""):
        assert refusal(api.get("/v1/jobs", headers={"Host": host})) == (403, "foreign_host")
    for origin in ("http://example.test", "null", "http://localhost:3000"):
        assert refusal(api.post("/v1/datasets", headers={"Origin": origin})) == (403, "foreign_origin")
    for host in ("localhost:8000", "127.0.0.1:8000", "[::1]:8000"):
        assert api.get("/v1/jobs", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


def test_the_page_needs_no_key_but_is_held_to_the_host_check(open_api):
    with_keys = open_api(api_keys=KEYS)
    without_keys = open_api()
    for path in ("/", "/static/index.html"):
        assert with_keys.get(path).status_code == 200
        assert refusal(without_keys.get(path, headers={"Host": "example.test"})) == (403, "foreign_host")


def test_with_keys_any_host_name_will_do(open_api):
    api = use_key(open_api(api_keys=KEYS), "red-key")
    assert api.get("/v1/jobs", headers={"Host": "example.test"}).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "example.test"])
def test_only_keys_open_an_address_beyond_loopback(host):
    check_exposure(host, Settings(api_keys=KEYS))
    with pytest.raises(InvalidInputError, match="REPRIOR_API_KEYS"):
        check_exposure(host, Settings())


@pytest.mark.parametrize("keys", ["s3cret", "red:", ":s3cret", " ", ",", "red:s3cret,blue:s3cret", "red:s3cret blue:x"])
def test_malformed_keys_stop_the_server_and_are_not_echoed(keys):
    with pytest.raises(InvalidInputError, match="Entry") as caught:
        read_keys(Settings(api_keys=keys))
    assert "s3cret" not in str(caught.value)
