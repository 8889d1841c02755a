"""How a worker treats a job process that dies or does not end. The process is real, but only stands in for the work."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from reprior.core.errors import UnavailableError
from reprior_worker import child
from reprior_worker.runner import Runner
from tests.support.installation import ROOT
from tests.support.jobs import WORKSPACE, finished, submit, wait_for_job
from tests.support.waiting import wait_until


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(child, "JOB_MODULE", "tests.worker.stand_in")


@contextmanager
def runner_of(store):
    stopping = threading.Event()
    runner = Runner(store, stopping)
    try:
        yield runner
    finally:
        stopping.set()
        runner.close()


def ending_of(store, job):
    job = finished(store, job)
    return job.state, job.error.code, job.attempt


@pytest.mark.parametrize(
    ("name", "seconds", "code", "attempts"),
    [("greedy", 600, "out_of_memory", 2), ("crashing", 600, "process_died", 2), ("endless", 1, "time_limit", 1)],
)
def test_a_job_that_cannot_finish_fails_with_its_reason_and_blocks_no_other(install, name, seconds, code, attempts):
    store = install(max_attempts=2, max_job_seconds=seconds).store
    hopeless = submit(store, name=name)
    modest = submit(store, name="modest")
    with runner_of(store) as runner:
        runner.run_queued_jobs()
    assert ending_of(store, hopeless) == ("failed", code, attempts)
    assert ending_of(store, modest) == ("failed", "was_run", 1)


def test_the_job_after_a_cancelled_one_gets_a_new_process(install):
    store = install().store
    endless = submit(store, name="endless")
    modest = submit(store, name="modest")
    with ThreadPoolExecutor() as threads, runner_of(store) as runner:
        threads.submit(runner.run_queued_jobs)
        wait_for_job(store, endless, lambda row: row["stage"] == "working")
        store.jobs.cancel(WORKSPACE, endless.id)
        assert ending_of(store, modest) == ("failed", "was_run", 1)
    assert store.jobs.get(WORKSPACE, endless.id).state == "cancelled"


def test_a_process_that_is_killed_at_each_start_stops_the_worker(install, monkeypatch):
    monkeypatch.setenv("KILLED_AT_THE_START", "1")
    with runner_of(install().store) as runner, pytest.raises(UnavailableError, match="It ends by signal 9"):
        wait_until(runner.keep_warm, "the worker to give up")
