"""Does the service survive faults, and clients that crowd it? It needs Linux, and the test suite's servers."""

import logging
import random
import resource
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import httpx
from sqlalchemy import select

import reprior
from benchmarks.harness.running import commands, median_milliseconds, timed
from benchmarks.harness.service import HEADERS, Service, service
from reprior.store import keys
from reprior.store.checksums import DamagedError
from reprior.store.records import JobRecord
from reprior.store.tables import jobs as jobs_table
from reprior.store.verification import verify
from tests.support.installation import Installation, Process
from tests.support.jobs import WORKSPACE, assert_one_right_result, finished, submit, two_classes
from tests.support.servers import Postgres, Redis
from tests.support.waiting import wait_until

app = commands(__doc__)

Row = Mapping[str, Any]

# A job may fail with these codes, and only because the disk was filled or a file was damaged.
EXPECTED_ERRORS = ("disk_full", "file_damaged")
SERIES = 20
AUDITED_ROWS = 10
LISTENERS = 100


class Cluster:
    """Two workers, PostgreSQL and Redis, and the faults that can strike them while a worker runs a job."""

    def __init__(self, site: Installation, redis: Redis, postgres: Postgres) -> None:
        self.site = site
        self.store = site.store
        self.redis = redis
        self.postgres = postgres
        self.workers = [site.start_worker() for _ in range(2)]
        self.damaged_keys: set[str] = set()

    def jobs_in(self, state: str) -> list[Row]:
        return self.store.database.run(select(jobs_table).where(jobs_table.c.state == state))

    def busy_workers(self) -> list[Process]:
        busy_ids = {job["worker_id"] for job in self.jobs_in("running")}
        return [
            worker for worker in self.workers if any(line.get("worker_id") in busy_ids for line in worker.log_lines())
        ]

    def kill_job(self, worker: Process) -> None:
        for child in worker.children():
            child.kill()

    def kill_worker(self, worker: Process) -> None:
        self._replace(worker, signal.SIGKILL)

    def stop_worker(self, worker: Process) -> None:
        self._replace(worker, signal.SIGTERM)

    def freeze_worker(self, worker: Process) -> None:
        worker.suspend()
        time.sleep(self.store.settings.lease_seconds + 2)
        worker.resume()

    def wipe_redis(self, _: Process) -> None:
        self.redis.stop()
        self.redis.lose_data()
        self.redis.start()

    def crash_postgres(self, _: Process) -> None:
        self.postgres.stop()
        self.postgres.start()

    def fill_disk(self, worker: Process) -> None:
        """For half a second, the job's process cannot write a file past 500 bytes."""
        for size in 500, resource.RLIM_INFINITY:
            for child in worker.children():
                child.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
            time.sleep(0.5)

    def damage_files(self, _: Process) -> None:
        """A waiting job's target loses its last rows, and a finished job's predictions and model have a bit flipped."""
        victims = {keys.upload(job["target"]) for job in self.jobs_in("queued")[-1:]}
        for job in self.jobs_in("succeeded")[-1:]:
            victims |= {keys.output(job["id"], job["attempt"], "predictions"), keys.artifact(job["result"]["model_id"])}
        for key in victims - self.damaged_keys:
            path = self.store.settings.data_dir / "files" / key
            content = bytearray(path.read_bytes())
            if key.endswith("upload"):
                content = b"".join(content.splitlines(keepends=True)[:40])
            else:
                content[99] ^= 1
            path.write_bytes(content)
        self.damaged_keys |= victims

    def _replace(self, worker: Process, stop_signal: signal.Signals) -> None:
        worker.send_signal(stop_signal)
        worker.wait()
        self.workers[self.workers.index(worker)] = self.site.start_worker()


FAULTS = (
    Cluster.kill_job,
    Cluster.kill_worker,
    Cluster.stop_worker,
    Cluster.freeze_worker,
    Cluster.wipe_redis,
    Cluster.crash_postgres,
    Cluster.fill_disk,
    Cluster.damage_files,
)


@app.command()
def chaos(jobs: int = 1000, faults: int = 40, seed: int = 0) -> None:
    """Tiny jobs, their audits and their series under random faults. It fails if anything is lost or served wrongly."""
    logging.disable(logging.WARNING)
    with (
        tempfile.TemporaryDirectory() as folder,
        Redis() as redis,
        Postgres() as postgres,
        Installation(folder, database_url=postgres.new_database(), broker_url=redis.url) as site,
    ):
        cluster = Cluster(site, redis, postgres)
        with reprior.Client(site.start_api().url) as client:
            ended, audits = run_under_faults(cluster, client, jobs, faults, random.Random(seed))
            wrongs = count_wrongs(cluster, client, ended, audits)
    print("Jobs:", dict(Counter(job.error.code if job.error else job.state for job in ended)))
    print("Jobs with a second attempt:", sum(job.attempt > 1 for job in ended))
    print(f"Audits: {len(audits)}. Damaged files: {len(cluster.damaged_keys)}.")
    print("Wrong:", wrongs)
    sys.exit(any(wrongs.values()))


def run_under_faults(
    cluster: Cluster, client: reprior.Client, job_count: int, fault_count: int, rng: random.Random
) -> tuple[list[JobRecord], list[Any]]:
    """Before each fault, a finished job is audited and the next part of the jobs is queued."""
    plan = [FAULTS[number % len(FAULTS)] for number in range(fault_count)]
    rng.shuffle(plan)
    accepted = []
    audits = []
    for number, fault in enumerate(plan, 1):
        wait_until(lambda: not cluster.jobs_in("queued"), "the queue to empty")
        for job in cluster.jobs_in("succeeded")[-1:]:
            if keys.output(job["id"], job["attempt"], "predictions") not in cluster.damaged_keys:
                audits.append(half_labelled_audit(client, job["id"]))
        for period in range(len(accepted), job_count * number // fault_count):
            accepted.append(submit(cluster.store, series=f"series {period % SERIES}", period=f"{period:05}"))
        time.sleep(rng.random() / 2)
        wait_until(lambda: cluster.busy_workers() or not cluster.jobs_in("queued"), "a running job")
        busy = cluster.busy_workers()
        if busy:
            print(fault.__name__, flush=True)
            fault(cluster, rng.choice(busy))
    return [finished(cluster.store, job) for job in accepted], audits


def half_labelled_audit(client: reprior.Client, job_id: str) -> Any:
    """The first 20 rows of every target are cats, and the others are dogs."""
    audit = client.audits.create(job_id, rows=AUDITED_ROWS)
    labels = {item.row: "cat" if item.row < 20 else "dog" for item in audit.items[: AUDITED_ROWS // 2]}
    return client.audits.label(audit, labels)


def count_wrongs(cluster: Cluster, client: reprior.Client, ended: list[JobRecord], audits: list[Any]) -> dict[str, int]:
    succeeded = [job for job in ended if job.state == "succeeded"]
    in_series = {period.job for name in {job.series for job in ended} for period in client.series.get(name).periods}
    called_damaged = {finding.key for finding in verify(cluster.store) if finding.state != "ok"}
    # Each publication adds one run to a stage's total, in the same transaction.
    publications = {total.stage: total.runs for total in cluster.store.jobs.stage_times()}["reading"]
    return {
        "failed with no cause": sum(job.error.code not in EXPECTED_ERRORS for job in ended if job.error),
        "published twice": publications - len(succeeded),
        "served wrongly": sum(not is_served_rightly(cluster, job) for job in succeeded),
        "periods lost or left over": len(in_series ^ {job.id for job in succeeded}),
        "audits that lost labels": sum(client.audits.get(audit.id).items != audit.items for audit in audits),
        "misjudged by verify": len(called_damaged ^ cluster.damaged_keys),
    }


def is_served_rightly(cluster: Cluster, job: JobRecord) -> bool:
    """Its files are right, or they are refused because they were damaged."""
    model = cluster.store.models.get(WORKSPACE, job.result.model_id)
    try:
        assert_one_right_result(cluster.store, job)
        with cluster.store.models.open_artifact(model) as artifact:
            return reprior.load(artifact).predict([{"a": 0, "b": 0}, {"a": 6, "b": 6}]).labels == ["cat", "dog"]
    except DamagedError:
        return keys.artifact(model.id) in cluster.damaged_keys


@app.command()
def crowding() -> None:
    """What listeners on a job's events cost a prediction, and what very wide uploads cost a small one."""
    with service(with_worker=False) as site, tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        table.write_text(two_classes(60, 60))
        reprior.adapt(table, table, learner="linear").model.save(Path(folder, "model.zip"))
        model = site.client.models.upload(Path(folder, "model.zip"))
        dataset = site.client.datasets.upload(table)
        waiting_job = site.client.jobs.submit(dataset, dataset)

        def predict() -> None:
            site.http.post(f"/v1/models/{model.id}/predict", json={"instances": [{"a": 0, "b": 0}]}).raise_for_status()

        print(f"predict alone: {median_milliseconds(predict, 300):.1f} ms")
        with ExitStack() as listeners:
            events = f"{site.url}/v1/jobs/{waiting_job.id}/events"
            for _ in range(LISTENERS):
                listeners.enter_context(httpx.stream("GET", events, headers=HEADERS, trust_env=False))
            print(f"predict beside {LISTENERS} listeners: {median_milliseconds(predict, 300):.1f} ms")

        with ThreadPoolExecutor(4) as senders:
            for _ in range(4):
                senders.submit(upload_wide_table, site)
            time.sleep(2)
            with timed() as elapsed:
                site.client.datasets.upload(table)
        print(f"A small upload beside four wide ones: {elapsed.seconds:.1f} s")
        time.sleep(1)
        print(f"The API's CPU once their clients have gone: {site.process.cpu_percent(1):.0f}%")


def upload_wide_table(site: Service) -> None:
    """Columns of words are the slowest to examine. The client gives up after five seconds."""
    lines = [",".join(f"{word}{column}" for column in range(49_000)) for word in "abcd"]
    with suppress(httpx.TimeoutException):
        site.http.post("/v1/datasets", files={"file": "\n".join(lines).encode()}, timeout=5)


if __name__ == "__main__":
    app()
