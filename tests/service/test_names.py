import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from reprior.core.errors import ConflictError, NotFoundError
from reprior.core.naming import Naming
from reprior.core.settings import Settings
from reprior.features.schema import ArraySchema, TableSchema
from reprior.store import Store
from reprior_service.prediction.queries import Query
from tests.service.samples import refusal
from tests.service.served import PEOPLE, PEOPLE_WEIGHTS, linear, serve, store_of
from tests.support.waiting import wait_until

SWAPPED = ((0, 1), (1, 0))


def point(api, name, model, **fields):
    return api.put(f"/v1/names/{name}", json={"model": model} | fields)


def predict(api, model):
    answer = api.post(f"/v1/models/{model}/predict", json={"instances": [[1, 0]]}).raise_for_status().json()
    return answer["model_id"], answer["labels"][0]


def infer(api, model):
    tensor = {"name": "x", "shape": [1, 2], "datatype": "FP32", "data": [1, 0]}
    answer = api.post(f"/v2/models/{model}/infer", json={"inputs": [tensor]}).raise_for_status().json()
    return answer["parameters"]["model_id"], answer["outputs"][1]["data"][0]


@pytest.fixture
def old(api):
    return serve(store_of(api), linear()).id


@pytest.fixture
def new(api):
    return serve(store_of(api), linear(weights=SWAPPED)).id


def test_a_name_is_moved_and_moved_back(api, old, new):
    assert point(api, "pets", old).json()["previous_model_id"] is None
    assert predict(api, "pets") == infer(api, "pets") == (old, "a")
    assert api.get("/v1/models/pets").json()["id"] == old

    moved = point(api, "pets", new).json()
    assert (moved["model_id"], moved["previous_model_id"]) == (new, old)
    assert point(api, "pets", new).json() == api.get("/v1/names/pets").json() == moved
    assert predict(api, "pets") == infer(api, "pets") == (new, "b")

    point(api, "pets", moved["previous_model_id"])
    assert predict(api, "pets") == (old, "a")


def test_names_are_listed_and_hold_their_model(api, old):
    for name, model in [("live", old), ("beta", "live"), ("v1.2_x-y", old)]:
        assert point(api, name, model).json()["model_id"] == old
    first = api.get("/v1/names?limit=2").json()
    second = api.get(f"/v1/names?cursor={first['next_cursor']}").json()
    assert [[item["name"] for item in page["items"]] for page in (first, second)] == [["beta", "live"], ["v1.2_x-y"]]
    assert second["next_cursor"] is None

    for name in ("live", "beta", "v1.2_x-y"):
        assert refusal(api.delete(f"/v1/models/{old}")) == (409, "model_in_use")
        assert predict(api, name) == (old, "a")
        assert api.delete(f"/v1/names/{name}").status_code == 204
        assert refusal(api.get(f"/v1/models/{name}")) == (404, "not_found")
    assert api.delete(f"/v1/models/{old}").status_code == 204


def test_a_name_stays_where_it_is_if_the_move_would_break_its_clients(api, old):
    store = store_of(api)
    narrow = linear(TableSchema(features=PEOPLE.features[:1]), [[0, 1]])
    wide = linear(PEOPLE, PEOPLE_WEIGHTS)
    three = linear(ArraySchema(center=[0] * 3, scale=[1] * 3, flag_missing=[]), PEOPLE_WEIGHTS)
    point(api, "pets", old)
    for other in (linear(classes=("b", "a")), three, narrow):
        assert refusal(point(api, "pets", serve(store, other).id)) == (409, "incompatible_model")
    lost = serve(store, linear())
    with store.models.local_artifact(lost) as path:
        path.unlink()
    assert refusal(point(api, "pets", lost.id)) == (503, "file_missing")
    assert refusal(point(api, "pets", "0" * 32)) == (404, "not_found")
    assert predict(api, "pets") == (old, "a")

    assert point(api, "pets", serve(store, wide).id, force=True).status_code == 200
    assert point(api, "pets", serve(store, narrow).id).status_code == 200
    assert "'city'" in point(api, "pets", serve(store, wide).id).json()["detail"]


def test_a_name_must_fit_in_a_url_and_not_look_like_an_id(api, old):
    for name in (old, "a b", ".hidden", "ü", "a%0A", "%00", "x" * 65):
        assert refusal(point(api, name, old)) == (422, "bad_name")
        assert refusal(api.get(f"/v1/names/{name}")) == (404, "not_found")


def test_no_request_fails_while_another_replica_moves_the_name(open_api):
    api = open_api(loaded_models=1)
    replica = open_api()
    labels = {serve(store_of(api), linear()).id: "a", serve(store_of(api), linear(weights=SWAPPED)).id: "b"}
    point(replica, "pets", next(iter(labels)))
    answers = []
    done = threading.Event()

    def keep_asking(ask):
        while not done.is_set():
            answers.append(ask(api, "pets"))

    with ThreadPoolExecutor(8) as pool:
        clients = [pool.submit(keep_asking, ask) for ask in [predict, infer] * 4]
        try:
            for model in [*labels] * 3:
                point(replica, "pets", model).raise_for_status()
                assert predict(api, "pets") == (model, labels[model])
                enough = len(answers) + 24
                wait_until(lambda n=enough: len(answers) >= n or any(c.done() for c in clients), "more answers")
        finally:
            done.set()
    for client in clients:
        client.result()
    assert set(answers) == set(labels.items())


def test_a_request_outlives_the_model_that_its_name_had(api, old, new):
    served = api.app.state.installation.served
    point(api, "pets", old)
    found = api.portal.call(served.find, "default", "pets")
    point(api, "pets", new)
    assert api.delete(f"/v1/models/{old}").status_code == 204
    model, answer = api.portal.call(served.predict, "pets", found, Query(instances=[[1, 0]]))
    assert (model.id, answer.labels) == (new, ["b"])


@pytest.mark.slow
def test_names_on_postgresql(postgres, tmp_path):
    store = Store(Settings(data_dir=tmp_path, database_url=postgres.new_database()))
    store.migrate()
    old, new, foreign = (serve(store, linear(), workspace) for workspace in ("red", "red", "blue"))
    store.names.point("blue", "pets", foreign.id)
    store.names.point("red", "pets", old.id)
    assert store.names.point("red", "pets", new.id).previous_model_id == old.id
    assert store.models.resolve("red", "pets") == store.models.resolve("red", new.id) == new
    assert store.models.resolve("blue", "pets") == foreign
    with pytest.raises(NotFoundError):
        store.names.point("red", "pets", foreign.id)
    with pytest.raises(ConflictError):
        store.models.delete("red", new.id)
    assert store.models.rename("red", "pets", Naming(name="May")).id == new.id
    store.models.delete("red", old.id)
    store.close()
