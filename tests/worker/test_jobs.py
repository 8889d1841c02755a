"""Jobs on a real worker, which is also starved and killed. Each must end with one result, or fail with a reason.

A job process takes seconds to start, so the tests that leave it alive come first.
"""

import resource
import signal
from dataclasses import replace

import psutil
import pytest

import reprior
from reprior.artifact.graph import Graph
from reprior.artifact.package import read_artifact, write_artifact
from reprior.core.options import JobOptions
from reprior.core.orders import Order
from reprior.store import keys
from tests.support.installation import Installation, is_alive
from tests.support.jobs import (
    ENDLESS,
    QUICK,
    SEVERAL_STAGES,
    WORKSPACE,
    assert_one_right_result,
    finished,
    row_of,
    submit,
    two_classes,
    upload,
    wait_for_job,
)
from tests.support.waiting import wait_until
from tests.worker.interrupting import artifacts_of, assert_resumed, pause_midway

pytestmark = pytest.mark.slow
MODEL_BYTES = 2**30


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("site"), lease_seconds=5, max_model_memory_bytes=MODEL_BYTES) as site:
        yield site


@pytest.fixture
def worker(site):
    return site.running_worker()


def files_of(store, job):
    return [key for key in store.blobs.keys("") if job.id in key]


def test_a_job_gives_a_model_that_repeats_its_predictions(site, worker, tmp_path):
    store = site.store
    job = assert_one_right_result(store, submit(store))
    (tmp_path / "target.csv").write_text(two_classes(20, 80, seed=1))
    with store.models.local_artifact(store.models.get(WORKSPACE, job.result.model_id)) as path:
        labels = reprior.load(path).predict(tmp_path / "target.csv").labels
    assert labels == store.jobs.output(job, "predictions")["predicted_label"].to_list()
    assert store.jobs.output(job, "weights").height == 120
    assert {"reading", "cross-fitting", "saving"} <= {entry.stage for entry in store.jobs.stage_times()}
    wait_until(lambda: [live.device for live in store.workers.live()] == ["cpu"])
    wait_until(lambda: not store.blobs.keys(keys.checkpoint_folder(job.id)))
    assert "The job has succeeded." in [line["message"] for line in worker.log_lines() if job.id in line.values()]


def test_a_failed_job_says_why_and_the_same_child_carries_on(site, worker):
    store = site.store
    only_cats = upload(store, two_classes(30, 0))
    job = finished(store, store.jobs.create(WORKSPACE, Order(source=only_cats.id, target=only_cats.id), QUICK))
    assert (job.state, job.error.code, job.attempt) == ("failed", "one_class", 1)
    assert "'cat'" in job.error.message
    children = worker.children()
    assert_one_right_result(store, submit(store))
    assert worker.children() == children


def test_the_same_message_twice_runs_the_job_once(site, worker):
    store = site.store
    job = submit(store)
    store.queue.send(job.id)
    finished(store, job)
    store.queue.send(job.id)
    store.queue.send("not an id")
    finished(store, submit(store))
    assert assert_one_right_result(store, job).attempt == 1


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux holds a process to the limit.")
def test_an_imported_graph_runs_under_the_memory_limit_which_is_then_lifted(site, worker, tmp_path):
    store = site.store
    first = finished(store, submit(store))
    with store.models.local_artifact(store.models.get(WORKSPACE, first.result.model_id)) as path:
        artifact = read_artifact(path, store.settings)
    graph, outputs = Graph.reopen(artifact.graph)
    large = graph.op("Expand", graph.op("ReduceSum", outputs["logits"], keepdims=0), [MODEL_BYTES // 2])
    greedy = graph.op("Add", outputs["representation"], graph.op("ReduceMax", large, keepdims=0))

    def job_from(graph_bytes):
        write_artifact(replace(artifact, graph=graph_bytes), tmp_path / "model.zip")
        model = store.models.create(WORKSPACE, tmp_path / "model.zip", artifact.manifest)
        return finished(store, store.jobs.create(WORKSPACE, Order(model=model.id, target=first.target), JobOptions()))

    assert job_from(artifact.graph).state == "succeeded"
    assert job_from(graph.finish(**outputs | {"representation": greedy})).error.code == "model_failed"
    assert worker.children()[0].rlimit(resource.RLIMIT_DATA) == resource.getrlimit(resource.RLIMIT_DATA)


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="Only Linux can limit another process.")
def test_a_full_disk_fails_the_job_clearly_and_leaves_no_part_of_it(site, worker):
    store = site.store
    first = assert_one_right_result(store, submit(store))
    [child] = worker.children()
    almost_enough = store.models.get(WORKSPACE, first.result.model_id).size_bytes - 1
    child.rlimit(resource.RLIMIT_FSIZE, (almost_enough, resource.RLIM_INFINITY))
    job = finished(store, submit(store))
    child.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    assert (job.state, job.error.code) == ("failed", "disk_full")
    assert artifacts_of(store, job) == []
    wait_until(lambda: not files_of(store, job), "the job's files to go")
    assert_one_right_result(store, submit(store))


def test_a_killed_job_process_resumes_and_gives_the_same_result(site, worker):
    store = site.store
    job = submit(store, SEVERAL_STAGES)
    child, stages = pause_midway(store, job, worker)
    child.kill()
    assert_resumed(store, job, stages)
    undisturbed = finished(store, submit(store, SEVERAL_STAGES))
    assert store.jobs.output(finished(store, job), "predictions").equals(store.jobs.output(undisturbed, "predictions"))


def test_a_killed_worker_takes_its_child_along_and_another_resumes(site, worker):
    store = site.store
    job = submit(store, SEVERAL_STAGES)
    child, stages = pause_midway(store, job, worker)
    worker.kill()
    worker.wait()
    child.resume()
    site.start_worker()
    wait_until(lambda: not is_alive(child), "the orphaned child to end")
    assert_resumed(store, job, stages)


def test_sigterm_hands_the_job_back_at_no_cost(site, worker):
    store = site.store
    job = submit(store, SEVERAL_STAGES)
    child, stages = pause_midway(store, job, worker)
    worker_id = row_of(store, job)["worker_id"]
    worker.send_signal(signal.SIGTERM)
    assert worker.wait(60) == 0
    assert not is_alive(child)
    assert (row_of(store, job)["state"], row_of(store, job)["lost_attempts"]) == ("queued", 0)
    assert worker_id not in [live.id for live in store.workers.live()]
    site.start_worker()
    assert_resumed(store, job, stages)


def test_cancel_ends_the_process_and_leaves_no_file(site, worker):
    store = site.store
    job = submit(store, ENDLESS)
    wait_for_job(store, job, lambda row: row["stage"] == "cross-fitting")
    [child] = worker.children()
    store.jobs.cancel(WORKSPACE, job.id)
    wait_until(lambda: not is_alive(child), "the child to end", seconds=20)
    wait_until(lambda: not files_of(store, job), "the job's files to go")
    job = store.jobs.get(WORKSPACE, job.id)
    assert (job.state, job.result) == ("cancelled", None)


def test_a_worker_without_its_gpu_stops_and_takes_no_job(install):
    site = install(device="cuda:99")
    job = submit(site.store)
    worker = site.start_worker()
    assert worker.wait(180) == 1
    assert "no_gpu" in [line.get("code") for line in worker.log_lines()]
    assert site.store.jobs.get(WORKSPACE, job.id).attempt == 0
