"""Jobs that are queued on a service, and end when a test says so."""

from reprior.store.records import model_id_of
from tests.service.samples import upload


def submit(api, rows, **fields):
    dataset = upload(api, rows.write_csv().encode())
    return api.post("/v1/jobs", json={"source": dataset, "target": dataset, "series": "s", "period": "1", **fields})


def finish(store, adapted):
    job = store.attempts.claim("worker").job
    result = adapted.result.model_copy(update={"model_id": model_id_of(job.id, job.attempt)})
    assert store.attempts.publish(job, result, adapted.model.manifest, 0, {})
    return store.jobs.get("default", job.id)
