from tests.service.samples import created, events, refusal, submit, upload
from tests.service.served import linear, serve, store_of


def test_a_job_waits_with_a_warning_until_there_is_a_worker(api):
    dataset = upload(api)
    response = api.post("/v1/jobs", json={"source": dataset, "target": dataset, "learner": {"name": "linear"}})
    job = api.get(response.headers["Location"]).json()
    assert (response.status_code, response.json()) == (202, job)
    assert (job["state"], job["result"], job["options"]["learner"]["name"]) == ("queued", None, "linear")
    assert [warning["code"] for warning in job["warnings"]] == ["no_worker"]
    for part in ("predictions", "weights", "report"):
        assert refusal(api.get(f"/v1/jobs/{job['id']}/{part}")) == (409, "job_not_succeeded")

    api.app.state.installation.store.workers.beat("w1", "box", "cuda:1")
    assert api.get(response.headers["Location"]).json()["warnings"] == []
    assert [worker["device"] for worker in api.get("/v1/workers").json()["items"]] == ["cuda:1"]


def test_what_is_known_to_be_wrong_is_refused_at_once(api):
    good = upload(api)
    unlabelled = upload(api, b"x\n1.5\n2.5\n")
    for fields, code in [
        ({"source": unlabelled}, "no_labels"),
        ({"source": upload(api, b"x,label\n1.5,a\n2.5,a\n")}, "one_class"),
        ({"target": upload(api, b"z\n1.5\n2.5\n")}, "missing_column"),
        ({"target_labeled": unlabelled}, "no_labels"),
        ({"learner": {"name": "cnn"}}, "learner_mismatch"),
        ({"learner": {"nmae": "mlp"}}, "invalid_request"),
        ({"source": None}, "source_or_model"),
        ({"target": None}, "target_or_prior"),
        ({"target": None, "target_prior": {"a": 1}}, "bad_prior"),
        ({"webhook": "https://a.test/"}, "webhook_not_allowed"),
        ({"ratio": 2}, "invalid_request"),
        ({"ration": 0.3}, "invalid_request"),
    ]:
        assert refusal(api.post("/v1/jobs", json={"source": good, "target": good} | fields)) == (422, code)
    assert api.get("/v1/jobs").json()["items"] == []


def test_an_idempotency_key_gives_the_first_job_again(open_api):
    api = open_api(max_queued_jobs=1)
    dataset = upload(api)
    headers = {"Idempotency-Key": "nightly"}
    body = {"source": dataset, "target": dataset}
    job = created(api.post("/v1/jobs", json=body, headers=headers))
    assert created(api.post("/v1/jobs", json=body, headers=headers)) == job
    assert refusal(api.post("/v1/jobs", json=body | {"seed": 1}, headers=headers)) == (409, "idempotency_key_reused")
    api.post(f"/v1/jobs/{job}/cancel")
    assert api.delete(f"/v1/datasets/{dataset}").status_code == 204
    assert created(api.post("/v1/jobs", json=body, headers=headers)) == job


def test_a_job_from_a_name_is_found_again_after_the_name_has_moved(api):
    first, second = (serve(store_of(api), linear()).id for _ in range(2))
    body = {"model": "pets", "target_prior": {"a": 0.1, "b": 0.9}}
    headers = {"Idempotency-Key": "june"}
    jobs = []
    for model in (first, second):
        api.put("/v1/names/pets", json={"model": model}).raise_for_status()
        jobs.append(api.post("/v1/jobs", json=body, headers=headers).json())
    assert jobs[0] == jobs[1] and jobs[1]["model"] == first


def test_a_full_queue_says_when_to_retry(open_api):
    api = open_api(max_queued_jobs=1)
    job = api.get(f"/v1/jobs/{submit(api)}").json()
    response = api.post("/v1/jobs", json={"source": job["source"], "target": job["target"]})
    assert refusal(response) == (429, "queue_full")
    assert int(response.headers["Retry-After"]) > 0
    assert api.delete(f"/v1/jobs/{job['id']}").status_code == 204
    assert submit(api)


def test_a_cancel_ends_the_job_and_its_events(api):
    job = submit(api)
    other = submit(api)
    assert api.post(f"/v1/jobs/{job}/cancel").json()["state"] == "cancelled"
    response = api.get(f"/v1/jobs/{job}/events")
    assert response.headers["content-type"].startswith("text/event-stream")
    assert events(response.text) == [api.get(f"/v1/jobs/{job}").json()]
    assert [item["id"] for item in api.get("/v1/jobs?state=queued").json()["items"]] == [other]
