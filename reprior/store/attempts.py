"""What a worker does to a job. Every write names the attempt and needs the job to be running, or it does nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Update, exists, func, select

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
        row = self._database.first(claim.returning(jobs))
        if row is None:
            return None
        return Claim(JobRecord.model_validate(dict(row)), row["checkpoints"])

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
        finish = _update(job).values(
            state="succeeded",
            stage="done",
            fraction=1,
            finished_at=self._database.now,
            result=result.model_dump(mode="json"),
            verdict=result.diagnosis.verdict if result.diagnosis else None,
        )
        add_model = models.insert().values(
            id=result.model_id,
            workspace=job.workspace,
            created_at=self._database.now,
            job_id=job.id,
            imported=_has_imported_graph(job),
            size_bytes=model_bytes,
            manifest=manifest.model_dump(mode="json"),
        )
        with self._database.transaction(lock="publishing") as connection:
            finished = connection.execute(finish.returning(jobs.c.name, jobs.c.tags)).first()
            if finished is None:
                # Either this attempt has lost the job, or an earlier call has already published its model.
                return connection.scalar(select(models.c.id).filter_by(id=result.model_id)) is not None
            connection.execute(add_model.values(naming_columns(finished.name, finished.tags)))
            if warning := self._series.record_period(connection, job, result):
                warned = result.model_copy(update={"warnings": [*result.warnings, warning]})
                connection.execute(jobs.update().filter_by(id=job.id).values(result=warned.model_dump(mode="json")))
            for stage, seconds in stage_seconds.items():
                _add_stage_time(connection, stage, seconds)
        return True

    def fail(self, job: JobRecord, failure: Notice) -> bool:
        return self._write(job, **self._failed(failure))

    def hand_back(self, job: JobRecord) -> bool:
        """Queue the job again. This does not count as a lost attempt."""
        is_queued = self._write(job, **REQUEUED, sent_at=self._database.now)
        if is_queued:
            self._queue.send(job.id)
        return is_queued

    def lose(self, job: JobRecord, failure: Notice) -> bool:
        """Count a lost attempt. The job is queued again, or fails with `failure` if that was its last."""
        return bool(self._lose(_is_held(job), failure))

    def requeue_expired(self) -> list[str]:
        """Count a lost attempt for each job whose lease has run out, and return their ids."""
        failure = Notice(
            code="worker_lost",
            message=f"The job lost its worker in each of {self._settings.max_attempts} attempts. "
            "Check the workers' logs and memory, and submit it again.",
        )
        expired = (jobs.c.state == "running") & (jobs.c.lease_until < self._database.now)
        # Mostly there is none, and a read needs no lock.
        if not self._database.run(select(jobs.c.id).where(expired)):
            return []
        return self._lose(expired, failure)

    def resend_stale(self, seconds: float) -> str | None:
        """Send one long-waiting job again. One is enough, since a worker that wakes goes on until none is queued."""
        now = self._database.now
        stale = jobs.c.id == _next_queued(sent_before=now - seconds)
        row = self._database.first(jobs.update().where(stale).values(sent_at=now).returning(jobs.c.id))
        if row is None:
            return None
        is_sent = self._queue.send(row["id"])
        return row["id"] if is_sent else None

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


def _is_held(job: JobRecord) -> ColumnElement[bool]:
    """Whether this attempt still runs the job."""
    return (jobs.c.id == job.id) & (jobs.c.attempt == job.attempt) & (jobs.c.state == "running")


def _update(job: JobRecord) -> Update:
    return jobs.update().where(_is_held(job))


def _next_queued(sent_before: ColumnElement[float] | None = None) -> ColumnElement[str]:
    """The oldest job of the workspace that has gone longest without a start."""
    waiting = jobs.alias("waiting")
    earlier = jobs.alias("earlier")
    last_start = select(func.max(earlier.c.started_at)).where(earlier.c.workspace == waiting.c.workspace)
    query = select(waiting.c.id).where(waiting.c.state == "queued")
    if sent_before is not None:
        query = query.where(waiting.c.sent_at < sent_before)
    query = query.order_by(func.coalesce(last_start.scalar_subquery(), 0), waiting.c.id)
    return query.limit(1).with_for_update(skip_locked=True).scalar_subquery()


def _has_imported_graph(job: JobRecord) -> ColumnElement[bool]:
    """A job's model holds the graph of the model or the classifier that it came from, and is trusted no more."""
    origin = models.alias("origin")
    from_imported_model = exists().where(origin.c.id == job.model, origin.c.imported)
    from_uploaded_graph = exists().where(classifiers.c.id == job.classifier, classifiers.c.size_bytes > 0)
    return from_imported_model | from_uploaded_graph


def _add_stage_time(connection: Connection, stage: str, seconds: float) -> None:
    update = stage_times.update().filter_by(stage=stage)
    update = update.values(runs=stage_times.c.runs + 1, seconds=stage_times.c.seconds + seconds)
    if not connection.execute(update).rowcount:
        connection.execute(stage_times.insert().values(stage=stage, runs=1, seconds=seconds))
