"""One object of every resource, for the tests that go through all routes. A new resource adds its own here."""

from reprior.core.audits import AuditItem, AuditState
from reprior.core.classifiers import ClassifierDescription
from reprior.core.read_options import ReadOptions
from tests.service.samples import created, upload
from tests.service.served import linear, serve, store_of


def one_of_each(api, workspace="default"):
    """Their ids, by the name of the path parameter that takes each. The job is queued."""
    store = store_of(api)
    dataset = upload(api, b"x,y,label\n" + b"1.5,2,a\n2.5,1,b\n" * 3)
    job = created(api.post("/v1/jobs", json={"source": dataset, "target": dataset}))
    state = AuditState(classes=["a", "b"], target_rows=6, focus=[], seed=0, items=[AuditItem(row=0, id="0", chance=1)])
    model = serve(store, linear(), workspace).id
    api.put("/v1/names/pets", json={"model": model}).raise_for_status()
    api.put("/v1/series/pets/rules", json={"rules": []}).raise_for_status()
    stream = created(api.post("/v1/streams", json={"model": "pets"}))
    return {
        "dataset_id": dataset,
        "classifier_id": store.classifiers.create(workspace, ClassifierDescription(hub="a/b"), None).id,
        "job_id": job,
        "audit_id": store.audits.create(workspace, dataset, job, ReadOptions(), state).id,
        "row": 0,
        "model_id": model,
        "version": "1",
        "name": "pets",
        "period": "2026-03",
        "stream_id": stream,
        "snapshot_id": created(api.post(f"/v1/streams/{stream}/snapshots")),
    }
