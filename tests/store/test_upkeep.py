from reprior.core.audits import AuditState
from reprior.core.options import JobOptions
from reprior.core.orders import Order
from reprior.core.read_options import ReadOptions
from reprior.store import keys
from reprior.store.records import new_id
from reprior.store.tables import datasets, jobs
from reprior.store.upkeep import apply_retention, remove_orphans
from tests.store.working import expire_leases, import_model, publish, store_files
from tests.support.jobs import WORKSPACE, submit, upload
from tests.support.waiting import wait_until

AT_ONCE = {"orphan_seconds": 1e-6}


def ids(collection):
    return {record.id for record in collection.list(WORKSPACE).items}


def all_settled(store):
    wait_until(lambda: store.blobs.keys("", settled=True) == store.blobs.keys(""), "the storage's clock")
    return store


def test_retention_takes_old_jobs_and_unused_datasets_and_leaves_models(open_store):
    store = open_store(retention_days=1)
    old = submit(store)
    publish(store, store.attempts.claim("w").job)
    waiting = submit(store)
    two_days = 2 * 86_400
    store.database.run(jobs.update().values(finished_at=jobs.c.finished_at - two_days))
    store.database.run(datasets.update().values(used_at=datasets.c.used_at - two_days))
    recent = store.jobs.cancel(WORKSPACE, submit(store).id)
    models = ids(store.models)

    assert apply_retention(open_store()) == 0
    assert apply_retention(store) == 3
    assert ids(store.jobs) == {waiting.id, recent.id}
    assert ids(store.datasets) == {*waiting.dataset_ids, *recent.dataset_ids}
    assert ids(store.models) == models != set()
    assert not [key for key in store.blobs.keys("") if key.split("/")[1] in (old.id, *old.dataset_ids)]


def test_only_settled_files_that_no_record_names_are_removed(open_store, tmp_path):
    store = open_store()
    submit(store)
    late = store.attempts.claim("w").job
    expire_leases(store)
    publish(store, store.attempts.claim("w").job)
    submit(store)
    running = store.attempts.claim("w").job
    store_files(store, running)
    import_model(store, WORKSPACE, tmp_path)
    cache = f"{keys.dataset_cache(running.target, running.source)}/rows"
    for key in (keys.checkpoint(running.id, 1, "fold"), cache, "datasets/notes.txt", "someone-elses/file"):
        store.blobs.write_bytes(key, b"kept")
    kept = {*store.blobs.keys(""), keys.INSTALLATION}

    store_files(store, late)
    for key in (keys.upload(new_id()), keys.checkpoint(late.id, 1, "fold"), f"{cache}.1.partial", "probes/1"):
        store.blobs.write_bytes(key, b"orphan")
    assert remove_orphans(store) == 0
    assert remove_orphans(all_settled(open_store(**AT_ONCE))) == 6
    assert set(store.blobs.keys("")) == kept


def test_a_wrong_database_does_not_make_every_file_an_orphan(open_store, install):
    store = open_store()
    dataset = upload(store)
    files = store.settings.storage_url or str(store.settings.data_dir / "files")
    assert remove_orphans(all_settled(install(storage_url=files, **AT_ONCE).store)) == 0
    assert store.blobs.exists(keys.upload(dataset.id))
    store.blobs.write_bytes(keys.upload(new_id()), b"orphan")
    assert remove_orphans(all_settled(open_store(**AT_ONCE))) == 1


def test_retention_spares_an_audited_job_and_its_target(open_store):
    store = open_store(retention_days=1)
    job = submit(store)
    publish(store, store.attempts.claim("w").job)
    audit = store.audits.create(
        job.workspace,
        job.target,
        job.id,
        ReadOptions(),
        AuditState(classes=["a", "b"], target_rows=2, focus=[], seed=0),
    )
    store.database.run(jobs.update().values(finished_at=0))
    store.database.run(datasets.update().values(used_at=0))
    apply_retention(store)
    assert (ids(store.jobs), ids(store.datasets)) == ({job.id}, {job.target})
    changed = store.audits.change(WORKSPACE, audit.id, lambda state: state.model_copy(update={"seed": 7}))
    assert open_store().audits.get(WORKSPACE, audit.id) == changed != audit
    store.audits.delete(WORKSPACE, audit.id)
    assert apply_retention(store) == 2


def test_retention_spares_the_sources_of_a_waiting_job(open_store):
    store = open_store(retention_days=1)
    earlier = store.jobs.cancel(WORKSPACE, submit(store).id)
    store.jobs.create(WORKSPACE, Order(sources=[earlier.source]), JobOptions())
    store.database.run(datasets.update().values(used_at=0))
    apply_retention(store)
    assert ids(store.datasets) == {earlier.source}
