"""Run tiny jobs, their audits and their series on two workers, PostgreSQL and Redis, under random faults. Linux only.

Nothing may be lost or published twice, and no wrong result may be served.

python -m benchmarks.chaos --jobs 1000 --faults 40
"""

import argparse
import logging
import random
import resource
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sqlalchemy import select

import reprior
from reprior.audit import steps
from reprior.core.audits import AuditOptions, RowLabel
from reprior.core.settings import Settings
from reprior.store import keys
from reprior.store.checksums import DamagedError
from reprior.store.records import AuditRecord, JobRecord
from reprior.store.tables import jobs
from reprior.store.verification import verify
from reprior_service.auditing import Auditing
from tests.support.installation import Installation, Process
from tests.support.jobs import WORKSPACE, assert_one_right_result, finished, submit
from tests.support.servers import Postgres, Redis
from tests.support.waiting import wait_until

FAULTS = (
    "kill the job",
    "kill the worker",
    "stop the worker",
    "freeze the worker",
    "wipe Redis",
    "crash PostgreSQL",
    "fill the disk",
    "damage files",
)
# What a job may fail with, and only after those two.
EXPLAINED = ("disk_full", "file_damaged")
AUDITED_ROWS = 10


class Chaos:
    def __init__(self, site: Installation, redis: Redis, postgres: Postgres) -> None:
        self.site, self.redis, self.postgres = site, redis, postgres
        self.workers = [site.start_worker() for _ in range(2)]
        self.struck_at: dict[tuple[str, int], float] = {}  # By job and attempt.
        self.damaged: set[str] = set()

    def rows(self, *states: str) -> list[Mapping[str, Any]]:
        return self.site.store.database.run(select(jobs).where(jobs.c.state.in_(states)))

    def victims(self) -> list[tuple[Process, Mapping[str, Any]]]:
        running = {row["worker_id"]: row for row in self.rows("running")}
        ids = [(worker, line.get("worker_id")) for worker in self.workers for line in worker.log_lines()]
        return [(worker, running[name]) for worker, name in ids if name in running]

    def strike(self, fault: str, worker: Process, job: Mapping[str, Any]) -> None:
        self.struck_at.setdefault((job["id"], job["attempt"]), time.time())
        if fault == "kill the job":
            for child in worker.children():
                child.kill()
        elif fault == "freeze the worker":
            worker.suspend()
            time.sleep(self.site.store.settings.lease_seconds + 2)
            worker.resume()
        elif fault == "fill the disk":
            # As far as the job's process can tell: a write past this size fails.
            for size in 500, resource.RLIM_INFINITY:
                for child in worker.children():
                    child.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
                time.sleep(0.5)
        elif fault == "damage files":
            self.damage()
        elif fault == "wipe Redis":
            self.redis.stop()
            self.redis.lose_data()
            self.redis.start()
        elif fault == "crash PostgreSQL":
            self.postgres.stop()
            self.postgres.start()
        else:
            worker.send_signal(signal.SIGKILL if fault == "kill the worker" else signal.SIGTERM)
            worker.wait()
            self.workers[self.workers.index(worker)] = self.site.start_worker()

    def damage(self) -> None:
        """A waiting job's target loses its last rows, and a finished job's predictions and model have a bit turned."""
        targets = [keys.upload(job["target"]) for job in self.rows("queued")[-1:]]
        for job in self.rows("succeeded")[-1:]:
            targets += [keys.output(job["id"], job["attempt"], "predictions"), keys.artifact(job["result"]["model_id"])]
        for key in set(targets) - self.damaged:
            data = (path := self.site.store.settings.data_dir / "files" / key).read_bytes()
            is_table = key.endswith("upload")
            path.write_bytes(
                b"".join(data.splitlines(True)[:40]) if is_table else data[:99] + bytes([data[99] ^ 1]) + data[100:]
            )
            self.damaged.add(key)


def label_more(auditing: Auditing, audit: AuditRecord, settings: Settings) -> AuditRecord:
    """Half of its rows at a time. The target's first 20 rows are cats."""
    items = [item for item in audit.state.items if item.label is None][: AUDITED_ROWS // 2]
    labels = [RowLabel(row=item.row, label="cat" if item.row < 20 else "dog") for item in items]
    return auditing.change(audit, lambda population, state: steps.label(population, state, labels, [], settings))


def is_served_rightly(chaos: Chaos, job: JobRecord) -> bool:
    """Its files are right, or are refused, and then one of them was damaged."""
    store, model = chaos.site.store, chaos.site.store.models.get(WORKSPACE, job.result.model_id)
    try:
        assert_one_right_result(store, job)
        with store.models.open_artifact(model) as artifact:
            return reprior.load(artifact).predict([{"a": 0, "b": 0}, {"a": 6, "b": 6}]).labels == ["cat", "dog"]
    except DamagedError:
        return keys.artifact(model.id) in chaos.damaged


def run(chaos: Chaos, job_count: int, fault_count: int, rng: random.Random) -> dict[str, Any]:
    store, accepted, faults = chaos.site.store, [], Counter[str]()
    auditing, audits = Auditing(store), []
    plan = [FAULTS[number % len(FAULTS)] for number in range(fault_count)]
    rng.shuffle(plan)
    for number, fault in enumerate(plan, 1):
        wait_until(lambda: not chaos.rows("queued"), "the queue to empty")
        for job in chaos.rows("succeeded")[-1:]:
            with suppress(DamagedError):
                audit = auditing.start(WORKSPACE, job["id"], AuditOptions(rows=AUDITED_ROWS))
                audits.append(label_more(auditing, audit, store.settings))
        periods = range(len(accepted), job_count * number // fault_count)
        accepted += [submit(store, series=f"series {period % 20}", period=f"{period:05}") for period in periods]
        time.sleep(rng.random() / 2)
        wait_until(lambda: chaos.victims() or not chaos.rows("queued"), "a running job")
        if victims := chaos.victims():
            chaos.strike(fault, *rng.choice(victims))
            faults[fault] += 1

    ended = [finished(store, job) for job in accepted]
    succeeded = [job for job in ended if job.state == "succeeded"]
    in_series = [
        period for name in {job.series for job in ended} for period in store.series.get(WORKSPACE, name).periods
    ]
    found = {finding.key for finding in verify(store) if finding.state != "ok"}
    # Each publication adds one run to a stage's total, in the same transaction.
    published = {total.stage: total.runs for total in store.jobs.stage_times()}["reading"]
    lost_at = [(job, chaos.struck_at.get((job.id, job.attempt - 1))) for job in ended if job.attempt > 1]
    return {
        "faults": dict(faults),
        "accepted": len(accepted),
        "succeeded": len(succeeded),
        "failed": dict(Counter(job.error.code for job in ended if job.error)),
        "audits": len(audits),
        "damaged files": len(chaos.damaged),
        "wrong": {
            "failed with no cause": sum(job.error.code not in EXPLAINED for job in ended if job.error),
            "published twice": published - len(succeeded),
            "served wrongly": sum(not is_served_rightly(chaos, job) for job in succeeded),
            "periods lost or left over": len({period.job for period in in_series} ^ {job.id for job in succeeded}),
            "audits that lost labels": sum(
                store.audits.get(WORKSPACE, audit.id).state != audit.state for audit in audits
            ),
            "misjudged by verify": len(found ^ chaos.damaged),
        },
        "jobs with a second attempt": len(lost_at),
        "longest seconds to the next attempt": round(
            max((job.started_at.timestamp() - at for job, at in lost_at if at), default=0), 1
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--faults", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with (
        tempfile.TemporaryDirectory() as folder,
        Redis() as redis,
        Postgres() as postgres,
        Installation(folder, database_url=postgres.new_database(), broker_url=redis.url) as site,
    ):
        figures = run(Chaos(site, redis, postgres), arguments.jobs, arguments.faults, random.Random(arguments.seed))
    for name, value in figures.items():
        print(f"{name}: {value}")
    sys.exit(any(figures["wrong"].values()))


if __name__ == "__main__":
    main()
