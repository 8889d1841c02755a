"""What all stored resources have in common."""

import pytest

from reprior.client import answers
from tests.service.objects import one_of_each
from tests.service.samples import refusal
from tests.service.served import linear, serve, store_of


@pytest.fixture(scope="module")
def ids(shared_api):
    return one_of_each(shared_api)


def test_every_collection_is_listed_read_and_if_it_has_tags_renamed_and_searched(shared_api, ids):
    searched = []
    for collection in store_of(shared_api).collections:
        route = f"/v1/{collection.table.name}"
        url = f"{route}/{ids[f'{collection.noun}_id']}"
        original = shared_api.get(url).json()
        assert original in shared_api.get(route).json()["items"]
        if "tags" not in original:
            assert refusal(shared_api.patch(url, json={})) == (405, "method_not_allowed")
            continue
        shared_api.patch(url, json={"name": "Straße"}).raise_for_status()
        renamed = shared_api.patch(url, json={"tags": ["a", "b"]}).json()
        assert (renamed["name"], renamed["tags"]) == ("Straße", ["a", "b"])
        assert shared_api.get(f"{route}?q=STRASS&tag=b&tag=a").json()["items"] == [renamed]
        assert shared_api.get(f"{route}?q=road").json()["items"] == []
        assert shared_api.get(f"{route}?tag=c").json()["items"] == []
        searched.append(collection.noun)
    assert {"dataset", "job", "model", "stream"} <= set(searched)


def test_a_deletion_is_refused_for_each_object_that_is_in_its_way(api):
    ids = one_of_each(api)
    model = f"/v1/models/{ids['model_id']}"
    dataset = f"/v1/datasets/{ids['dataset_id']}"
    job = f"/v1/jobs/{ids['job_id']}"

    def reason(url):
        response = api.delete(url)
        assert response.status_code == 409
        return response.json()["detail"]

    assert reason(model) == "The model is served as 'pets'. Move or delete the name first."
    api.delete("/v1/names/pets").raise_for_status()
    assert reason(model) == f"The model serves stream '{ids['stream_id']}'. Delete that first."
    assert reason(dataset) == f"The dataset is needed by job '{ids['job_id']}'. Wait for it, or cancel it."
    api.post(f"{job}/cancel").raise_for_status()
    assert reason(dataset) == f"The dataset is needed by audit '{ids['audit_id']}'. Delete that first."
    assert reason(job) == f"The job is needed by audit '{ids['audit_id']}'. Delete that first."
    for url in (f"/v1/streams/{ids['stream_id']}", model, f"/v1/audits/{ids['audit_id']}", dataset, job):
        assert api.delete(url).status_code == 204
        assert refusal(api.get(url)) == (404, "not_found")


def test_a_model_is_renamed_by_its_stable_name_and_not_deleted_by_it(api):
    model = serve(store_of(api), linear()).id
    api.put("/v1/names/pets", json={"model": model}).raise_for_status()
    assert api.patch("/v1/models/pets", json={"name": "May"}).json()["id"] == model
    assert refusal(api.delete("/v1/models/pets")) == (409, "model_in_use")
    assert api.get(f"/v1/models/{model}").json()["name"] == "May"
    assert "stable name 'cats'" in api.delete("/v1/models/cats").json()["detail"]


@pytest.mark.parametrize(
    ("route", "model", "newer"),
    [
        ("datasets", answers.DatasetInfo, {"kind": "video", "columns": [{"type": "sound"}], "options": {"speed": 1}}),
        ("classifiers", answers.ClassifierInfo, {"takes": "video", "score_type": "rank"}),
        ("jobs", answers.JobInfo, {"state": "held", "every": "hour", "webhook_state": "held", "options": {"speed": 1}}),
        ("audits", answers.AuditInfo, {}),
        ("models", answers.ModelInfo, {"takes": "video", "manifest": {"format_version": 99}}),
        ("names", answers.NameInfo, {}),
        ("series", answers.SeriesInfo, {}),
        ("streams", answers.StreamInfo, {"method": "newest", "options": {"speed": 1}}),
    ],
)
def test_the_client_keeps_what_a_newer_service_adds(shared_api, ids, route, model, newer):
    newer = newer | {"added_later": 1}
    (item,) = shared_api.get(f"/v1/{route}").json()["items"]
    answer = model.model_validate(item | newer)
    assert {name: getattr(answer, name) for name in newer} == newer
