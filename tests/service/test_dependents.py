"""What a deletion would mean is known beforehand."""

from tests.service.objects import one_of_each


def test_what_is_in_the_way_is_named_and_matches_the_refusal(api):
    ids = one_of_each(api)
    api.patch(f"/v1/jobs/{ids['job_id']}", json={"name": "March"}).raise_for_status()

    def needed_by(route):
        return [tuple(each.values()) for each in api.get(f"/v1/{route}/dependents").json()["needed_by"]]

    dataset = f"datasets/{ids['dataset_id']}"
    assert needed_by(dataset) == [("jobs", ids["job_id"], "March"), ("audits", ids["audit_id"], "March")]
    assert needed_by("models/pets") == [("names", "pets", "pets"), ("streams", ids["stream_id"], None)]
    api.post(f"/v1/jobs/{ids['job_id']}/cancel").raise_for_status()
    assert needed_by(dataset) == [("audits", ids["audit_id"], "March")]
    assert api.delete(f"/v1/{dataset}").status_code == 409
    api.delete(f"/v1/audits/{ids['audit_id']}").raise_for_status()
    assert needed_by(dataset) == []
    assert api.delete(f"/v1/{dataset}").status_code == 204


def test_what_goes_with_an_object_is_counted(api):
    ids = one_of_each(api)
    stream = f"streams/{ids['stream_id']}"
    for route in "series/pets", stream:
        api.put(f"/v1/{route}/rules", json={"rules": [{"verdict": "other_shift"}]}).raise_for_status()
    snapshots = len(api.get(f"/v1/{stream}/snapshots").json()["items"])
    assert api.get("/v1/series/pets/dependents").json()["deleted_with"] == {"rules": 1}
    assert api.get(f"/v1/{stream}/dependents").json()["deleted_with"] == {"snapshots": snapshots, "rules": 1}
