"""Redis, PostgreSQL and S3, as deployed. They go away and come back, and a worker freezes."""

import time

import pytest

from tests.support.installation import Installation
from tests.support.jobs import SEVERAL_STAGES, assert_one_right_result, row_of, submit
from tests.support.waiting import wait_until
from tests.worker.interrupting import artifacts_of, assert_resumed, pause_midway

pytestmark = pytest.mark.slow
LEASE_SECONDS = 5


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory, postgres, redis, s3_server):
    urls = {"database_url": postgres.new_database(), "broker_url": redis.url, "storage_url": s3_server.new_storage()}
    with Installation(tmp_path_factory.mktemp("site"), lease_seconds=LEASE_SECONDS, **urls) as site:
        yield site


@pytest.fixture
def site(shared_site, s3):
    return shared_site


def test_redis_killed_and_back_with_and_without_its_data(site, redis):
    store = site.store
    worker = site.running_worker()
    under_way = submit(store, SEVERAL_STAGES)
    child, _ = pause_midway(store, under_way, worker)
    redis.stop()
    child.resume()
    assert_one_right_result(store, under_way)
    accepted_meanwhile = submit(store)
    assert store.readiness()["broker"]
    redis.start()
    assert_one_right_result(store, accepted_meanwhile)

    worker.suspend()
    message_lost = submit(store)
    redis.stop()
    redis.lose_data()
    redis.start()
    worker.resume()
    assert_one_right_result(store, message_lost)


def test_postgres_restarted_during_a_job(site, postgres):
    store = site.store
    worker = site.running_worker()
    job = submit(store, SEVERAL_STAGES)
    child, _ = pause_midway(store, job, worker)
    postgres.stop()
    lease_ends = time.monotonic() + LEASE_SECONDS
    try:
        child.resume()
        assert store.readiness()["database"]
        wait_until(lambda: artifacts_of(store, job), "the result to wait for the database")
        wait_until(lambda: time.monotonic() > lease_ends, "the lease to run out")
    finally:
        postgres.start()
    assert assert_one_right_result(store, job).attempt == 1


def test_a_worker_frozen_past_its_lease_cannot_publish(site):
    store = site.store
    frozen = site.running_worker()
    job = submit(store, SEVERAL_STAGES)
    child, _ = pause_midway(store, job, frozen)
    frozen.suspend()
    stages = row_of(store, job)["checkpoints"]
    child.resume()
    wait_until(lambda: artifacts_of(store, job), "the late result to be ready")
    other_child, _ = pause_midway(store, job, site.start_worker(), attempt=2)
    frozen.resume()
    wait_until(lambda: any("another worker" in line["message"] for line in frozen.log_lines()), "it to give up")
    assert row_of(store, job)["state"] == "running"
    other_child.resume()
    assert_resumed(store, job, stages)
    assert artifacts_of(store, job) == [2]
    frozen.kill_all()


def test_everything_killed_at_once(site, postgres, redis):
    store = site.store
    worker = site.running_worker()
    running = submit(store, SEVERAL_STAGES)
    waiting = submit(store)
    _, stages = pause_midway(store, running, worker)
    site.kill_everything()
    for server in (redis, postgres):
        server.stop()
        server.start()
    site.start_worker(data_dir=site.folder / "another-host")
    assert_resumed(store, running, stages)
    assert_one_right_result(store, waiting)
