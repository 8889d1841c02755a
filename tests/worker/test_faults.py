"""Real processes are killed and starved. Every job must end with one result, or fail with a reason."""

import resource
import signal

import psutil
import pytest

from tests.support.installation import Installation, is_alive
from tests.support.jobs import (
    ENDLESS,
    SEVERAL_STAGES,
    WORKSPACE,
    assert_one_right_result,
    finished,
    row_of,
    submit,
    wait_for_job,
)
from tests.support.waiting import wait_until
from tests.worker.interrupting import artifacts_of, assert_resumed, pause_midway


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("site"), lease_seconds=5, max_attempts=2) as site:
        yield site


def test_a_killed_job_process_resumes_and_gives_the_same_result(site):
    store = site.store
    worker = site.running_worker()
    job = submit(store, SEVERAL_STAGES)
    child, stages = pause_midway(store, job, worker)
    child.kill()
    assert_resumed(store, job, stages)
    undisturbed = finished(store, submit(store, SEVERAL_STAGES))
    assert store.jobs.output(finished(store, job), "predictions").equals(store.jobs.output(undisturbed, "predictions"))


def test_a_killed_worker_takes_its_child_along_and_another_resumes(site):
    store = site.store
    worker = site.running_worker()
    job = submit(store, SEVERAL_STAGES)
    child, stages = pause_midway(store, job, worker)
    worker.kill()
    worker.wait()
    child.resume()
    site.start_worker()
    wait_until(lambda: not is_alive(child), "the orphaned child to end")
    assert_resumed(store, job, stages)


def test_sigterm_hands_the_job_back_at_no_cost(site):
    store = site.store
    worker = site.running_worker()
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


def test_a_job_that_always_runs_out_of_memory_stops_and_blocks_nobody(site):
    store = site.store
    worker = site.running_worker()
    greedy = submit(store, ENDLESS)
    modest = submit(store)
    for attempt in (1, 2):
        wait_for_job(store, greedy, lambda row, attempt=attempt: row["attempt"] == attempt)
        worker.children()[0].kill()  # As the kernel does.
    greedy = finished(store, greedy)
    assert (greedy.state, greedy.error.code, greedy.attempt) == ("failed", "out_of_memory", 2)
    assert_one_right_result(store, modest)


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="Only Linux can limit another process.")
def test_a_full_disk_fails_the_job_clearly_and_leaves_no_part_of_it(site):
    store = site.store
    worker = site.running_worker()
    first = assert_one_right_result(store, submit(store))
    [child] = worker.children()
    almost_enough = store.models.get(WORKSPACE, first.result.model_id).size_bytes - 1
    child.rlimit(resource.RLIMIT_FSIZE, (almost_enough, resource.RLIM_INFINITY))
    job = finished(store, submit(store))
    child.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    assert (job.state, job.error.code) == ("failed", "disk_full")
    assert artifacts_of(store, job) == []
    wait_until(lambda: not [key for key in store.blobs.keys("") if job.id in key], "the job's files to go")
    assert_one_right_result(store, submit(store))


def test_a_job_past_the_time_limit_is_ended(install):
    site = install(max_job_seconds=1)
    site.start_worker()
    job = finished(site.store, submit(site.store, ENDLESS))
    assert (job.state, job.error.code, job.attempt) == ("failed", "time_limit", 1)
