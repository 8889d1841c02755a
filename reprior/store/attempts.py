"""What a worker does to a job. Every write names the attempt and needs the job to be running, or it does nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Update, exists, func, select

from reprior.artifact.manifest import Manifest
from reprior.core.errors import Notice
from reprior.core.results import Result
from reprior.core.settings import Settings
from reprior.store.database import Database
from reprior.store.queue import Queue
from reprior.store.records import LIVE_STATES, JobRecord
from reprior.store.search import naming_columns
from reprior.store.series import AllSeries
from reprior.store.tables import classifiers, jobs, models, stage_times

REQUEUED = {"state": "queued", "stage": "queued", "worker_id": None, "lease_until": None}


@dataclass(frozen=True)
class Claim:
    job: JobRecord
    checkpoints: dict[str, int]  # For each finished stage, the attempt that stored it.


class Attempts:
    def __init__(self, database: Database, queue: Queue, series: AllSeries, settings: Settings) -> None:
        self._database = database
        self._queue = queue
        self._series = series
        self._settings = settings

    def claim(self, worker_id: str, job_id: str | None = None) -> Claim | None:
        """Take the named job, or else the one whose turn it is, if it is queued."""
        now = self._database.now
        claim = jobs.update().where(jobs.c.state == "queued", jobs.c.id == (job_id or _next_queued()))
        claim = claim.values(
            state="running",
            stage="starting",
            attempt=jobs.c.attempt + 1,
            worker_id=worker_id,
            started_at=now,
            lease_until=now + self._settings.lease_seconds,
        )
        rows = self._database.run(claim.returning(jobs))
        return Claim(JobRecord.model_validate(dict(rows[0])), rows[0]["checkpoints"]) if rows else None

    def is_over(self, job: JobRecord) -> bool:
        return not self._database.run(select(jobs.c.id).where(jobs.c.id == job.id, jobs.c.state.in_(LIVE_STATES)))

    def renew(self, job: JobRecord, stage: str, fraction: float, checkpoints: Mapping[str, int]) -> bool:
        """Extend the lease and record the progress. False means that the job is cancelled, deleted or taken."""
        lease_until = self._database.now + self._settings.lease_seconds
        return self._write(job, stage=stage, fraction=fraction, checkpoints=dict(checkpoints), lease_until=lease_until)

    def publish(
        self, job: JobRecord, result: Result, manifest: Manifest, model_bytes: int, stage_seconds: Mapping[str, float]
    ) -> bool:
        """Make the result, the files and the model visible at once. Safe to repeat if the answer was lost."""
        now = self._database.now
        origin = models.alias("origin")
        finish = _update(job).values(
            state="succeeded",
            stage="done",
            fraction=1,
            finished_at=now,
            result=result.model_dump(mode="json"),
            verdict=result.diagnosis and result.diagnosis.verdict,
        )
        model = models.insert().values(
            id=result.model_id,
            workspace=job.workspace,
            created_at=now,
            job_id=job.id,
            # It keeps that model's graph, or that classifier's.
            imported=exists().where(origin.c.id == job.model, origin.c.imported)
            | exists().where(classifiers.c.id == job.classifier, classifiers.c.size_bytes > 0),
            size_bytes=model_bytes,
            manifest=manifest.model_dump(mode="json"),
        )
        with self._database.transaction(lock="publishing") as connection:
            if not (naming := connection.execute(finish.returning(jobs.c.name, jobs.c.tags)).first()):
                return connection.scalar(select(models.c.id).filter_by(id=result.model_id)) is not None
            connection.execute(model.values(naming_columns(naming.name, naming.tags)))
            self._series.record(connection, job.model_copy(update={"result": result}), is_new=True)
            for stage, seconds in stage_seconds.items():
                add = stage_times.update().filter_by(stage=stage)
                add = add.values(runs=stage_times.c.runs + 1, seconds=stage_times.c.seconds + seconds)
                if not connection.execute(add).rowcount:
                    connection.execute(stage_times.insert().values(stage=stage, runs=1, seconds=seconds))
        return True

    def fail(self, job: JobRecord, failure: Notice) -> bool:
        return self._write(job, **self._failed(failure))

    def hand_back(self, job: JobRecord) -> bool:
        """Queue the job again, at no cost to it."""
        if handed := self._write(job, **REQUEUED, sent_at=self._database.now):
            self._queue.send(job.id)
        return handed

    def lose(self, job: JobRecord, failure: Notice) -> bool:
        """Count a lost attempt. The job is queued again, or fails with `failure` if that was its last."""
        return bool(self._lose(_held(job.id, job.attempt), failure))

    def requeue_expired(self) -> list[str]:
        failure = Notice(
            code="worker_lost",
            message=f"The job lost its worker in each of {self._settings.max_attempts} attempts. "
            "Check the workers' logs and memory, and submit it again.",
        )
        expired = (jobs.c.state == "running") & (jobs.c.lease_until < self._database.now)
        return self._lose(expired, failure) if self._database.run(select(jobs.c.id).where(expired)) else []

    def resend_stale(self, seconds: float) -> str | None:
        """Send one long-waiting job again. One is enough, since a worker that wakes goes on until none is queued."""
        now = self._database.now
        stale = jobs.c.id == _next_queued(sent_before=now - seconds)
        rows = self._database.run(jobs.update().where(stale).values(sent_at=now).returning(jobs.c.id))
        return rows[0]["id"] if rows and self._queue.send(rows[0]["id"]) else None

    def _lose(self, which: ColumnElement[bool], failure: Notice) -> list[str]:
        lost = jobs.c.lost_attempts + 1
        update = jobs.update().where(which).values(lost_attempts=lost).returning(jobs.c.id)
        cap = self._settings.max_attempts
        failed = self._database.run(update.where(lost >= cap).values(**self._failed(failure)))
        requeued = self._database.run(update.where(lost < cap).values(**REQUEUED, sent_at=self._database.now))
        for row in requeued:
            self._queue.send(row["id"])
        return [row["id"] for row in (*failed, *requeued)]

    def _failed(self, failure: Notice) -> dict[str, Any]:
        return {"state": "failed", "error": failure.model_dump(), "finished_at": self._database.now}

    def _write(self, job: JobRecord, **values: Any) -> bool:
        return bool(self._database.run(_update(job).values(**values).returning(jobs.c.id)))


def _held(job_id: str, attempt: int) -> ColumnElement[bool]:
    return (jobs.c.id == job_id) & (jobs.c.attempt == attempt) & (jobs.c.state == "running")


def _update(job: JobRecord) -> Update:
    return jobs.update().where(_held(job.id, job.attempt))


def _next_queued(sent_before: ColumnElement[float] | None = None) -> ColumnElement[str]:
    """The oldest job of the workspace that has gone longest without a start."""
    waiting = jobs.alias("waiting")
    earlier = jobs.alias("earlier")
    last_start = select(func.max(earlier.c.started_at)).where(earlier.c.workspace == waiting.c.workspace)
    query = select(waiting.c.id).where(waiting.c.state == "queued")
    if sent_before is not None:
        query = query.where(waiting.c.sent_at < sent_before)
    return (
        query.order_by(func.coalesce(last_start.scalar_subquery(), 0), waiting.c.id)
        .limit(1)
        .with_for_update(skip_locked=True)
        .scalar_subquery()
    )
