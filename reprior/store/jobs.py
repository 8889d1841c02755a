"""Jobs, as their owners see them. What a worker does to one is in attempts.py."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import polars as pl
from pydantic import BaseModel
from sqlalchemy import Connection, func, select

from reprior.core.errors import ConflictError, NotFoundError, QueueFullError
from reprior.core.naming import Naming, several_names
from reprior.core.options import JobOptions
from reprior.core.ordered import Labels
from reprior.core.orders import Order
from reprior.core.settings import Settings
from reprior.series.labels import skipped_periods
from reprior.store import keys
from reprior.store.blobs import Blobs
from reprior.store.collection import NamedCollection
from reprior.store.database import Database
from reprior.store.periods import require_labels_kept
from reprior.store.queue import Queue
from reprior.store.records import LIVE_STATES, JobRecord, JobState, Output, StageTime, is_id, model_id_of
from reprior.store.search import job_keywords, naming_columns
from reprior.store.series import AllSeries
from reprior.store.tables import datasets, jobs, models, stage_times


class Jobs(NamedCollection[JobRecord]):
    """Deleting a job also stops its work, since the worker can then no longer renew its lease."""

    table = jobs
    record = JobRecord
    file_folders = ("jobs", "checkpoints")
    last_use_column = "finished_at"

    def __init__(self, database: Database, blobs: Blobs, queue: Queue, series: AllSeries, settings: Settings) -> None:
        super().__init__(database, blobs)
        self._queue = queue
        self._series = series
        self._settings = settings

    def create(
        self,
        workspace: str,
        order: Order,
        options: JobOptions,
        key: str | None = None,
        model_id: str | None = None,
        labels: Labels | None = None,
        rows_digest: str | None = None,
    ) -> JobRecord:
        """Commit the job and wake a worker. The same idempotency key and request give the first job again.

        `model_id` is where the order's `model` points now, if that is a name. A job in a series needs its `labels`,
        and the digest of its target. Raises NotFoundError for an input, QueueFullError, and ConflictError for a key
        sent with another request or a period whose labels the job would drop.
        """
        with self._database.in_workspace(workspace) as connection:
            if earlier := _repeated(connection, workspace, order, options, key):
                return earlier
            job = self._add(connection, workspace, order, options, key, model_id, labels, rows_digest)
        self._queue.send(job.id)
        return job

    def create_periods(
        self,
        workspace: str,
        orders: Mapping[str, Order],
        options: JobOptions,
        model_id: str | None,
        labels: Labels,
        digests: Mapping[str, str],
    ) -> tuple[Sequence[JobRecord], Sequence[str]]:
        """Queue the jobs of a split, or none if any is refused. Returns them, and the periods that were skipped.

        `orders` and `digests` are by period, and the orders are alike in all else.
        """
        common = next(iter(orders.values()))
        assert common.series is not None
        with self._database.in_workspace(workspace) as connection:
            taken = self._series.taken_periods(connection, workspace, common.series)
            skipped = skipped_periods(orders, taken, common.replace)
            created = [
                self._add(connection, workspace, order, options, None, model_id, labels, digests[period])
                for period, order in orders.items()
                if period not in skipped
            ]
        for job in created:
            self._queue.send(job.id)
        return created, skipped

    def repeated(self, workspace: str, order: Order, options: JobOptions, key: str | None) -> JobRecord | None:
        """The job that this request has already made, if any. Ask before checking its inputs, which may be gone."""
        if key is None:
            return None
        with self._database.in_workspace(workspace) as connection:
            return _repeated(connection, workspace, order, options, key)

    def cancel(self, workspace: str, job_id: str) -> JobRecord:
        """Cancelling twice is fine. A job that has succeeded or failed raises ConflictError."""
        live = jobs.update().where(self._owned(workspace, job_id), jobs.c.state.in_(LIVE_STATES))
        self._database.run(live.values(state="cancelled", stage="cancelled", finished_at=self._database.now))
        job = self.get(workspace, job_id)
        if job.state != "cancelled":
            raise ConflictError("job_finished", f"The job has already {job.state}, so there is nothing to cancel.")
        return job

    def output_parquet(self, job: JobRecord, name: Output) -> bytes:
        """The predictions or the weights as they were stored. Raises ConflictError unless the job has succeeded."""
        if name == "predictions" and job.target_dataset is None:
            raise NotFoundError("no_output", "A job with no target has no predictions. Send rows to its model.")
        if name == "weights" and job.model is not None:
            raise NotFoundError(
                "no_output", "A job from a model has no source rows to weigh. Use its result's importance_weights."
            )
        job.require_result(name)
        return self._blobs.read_bytes(keys.output(job.id, job.attempt, name))

    def output(self, job: JobRecord, name: Output) -> pl.DataFrame:
        return pl.read_parquet(self.output_parquet(job, name))

    def fingerprints(self, job_ids: Sequence[str]) -> dict[str, tuple[Any, ...]]:
        """A few small fields of each job that exists. At least one of them changes whenever the job does."""
        fields = jobs.c["id", "state", "stage", "fraction", "attempt", "webhook_state", "search", "tag_keys"]
        rows = self._database.run(select(*fields).where(jobs.c.id.in_(job_ids)))
        return {row["id"]: tuple(row.values()) for row in rows}

    def counts(self) -> dict[str, int]:
        """The number of jobs in each state, over all workspaces."""
        rows = self._database.run(select(jobs.c.state, func.count().label("jobs")).group_by(jobs.c.state))
        return dict.fromkeys(get_args(JobState), 0) | {row["state"]: row["jobs"] for row in rows}

    def stage_times(self) -> Sequence[StageTime]:
        return [StageTime(**row) for row in self._database.run(select(stage_times).order_by(stage_times.c.stage))]

    def folders_in_use(self) -> set[str]:
        """Only a job's latest attempt has files that count. A live job also holds those of its future model."""
        folders = set()
        for job in self._database.run(select(jobs.c.id, jobs.c.attempt, jobs.c.state)):
            if job["state"] in (*LIVE_STATES, "succeeded"):
                folders.add(keys.attempt_folder(job["id"], job["attempt"]))
            if job["state"] in LIVE_STATES:
                folders.add(keys.checkpoint_folder(job["id"]))
                folders.add(keys.model_folder(model_id_of(job["id"], job["attempt"])))
        return folders

    def file_keys(self, record: JobRecord) -> Sequence[str]:
        if record.state != "succeeded":
            return []
        outputs: list[Output] = []
        if record.target_dataset is not None:
            outputs.append("predictions")
        if record.model is None:
            outputs.append("weights")
        return [keys.output(record.id, record.attempt, name) for name in outputs]

    def _title(self, record: JobRecord) -> str | None:
        return job_keywords(record.files, record.series, record.period)

    def _add(
        self,
        connection: Connection,
        workspace: str,
        order: Order,
        options: JobOptions,
        key: str | None,
        model_id: str | None,
        labels: Labels | None,
        rows_digest: str | None,
    ) -> JobRecord:
        now = self._database.now
        model_as_sent = order.model
        order = order.model_copy(update={"model": model_id or order.model})
        self._require_room(connection, workspace)
        series_id = None
        if order.series is not None:
            series_id = self._series.admit_job(connection, workspace, order.series, labels or Labels([]))
        files = _file_names(order, self._use_inputs(connection, workspace, order), model_as_sent)
        values = {
            **_fields(order, Order),
            **naming_columns(order.name, order.tags, job_keywords(files, order.series, order.period)),
            "files": files,
            "options": _fields(options, JobOptions),
            "idempotency_hash": _hashed(key),
            "model_as_sent": model_as_sent,
            "rows_digest": rows_digest,
            "series_id": series_id,
            "state": "queued",
            "stage": "queued",
            "fraction": 0,
            "attempt": 0,
            "lost_attempts": 0,
            "checkpoints": {},
            "sent_at": now,
            "webhook_state": "pending" if order.webhook else None,
            "webhook_tries": 0,
            "webhook_due": now,
        }
        job = self._insert(connection, workspace, values)
        if job.series is not None:
            require_labels_kept(connection, job)
        return job

    def _use_inputs(self, connection: Connection, workspace: str, order: Order) -> dict[str, str | None]:
        """Mark the job's datasets as used, which puts off their expiry. Returns their names and the model's, by id."""
        dataset_ids = [dataset_id for dataset_id in order.dataset_ids if is_id(dataset_id)]
        use = datasets.update().filter_by(workspace=workspace).where(datasets.c.id.in_(dataset_ids))
        use = use.values(used_at=self._database.now).returning(datasets.c.id, datasets.c.name)
        names = {row.id: row.name for row in connection.execute(use)}
        if order.model is not None and is_id(order.model):
            names[order.model] = connection.scalar(select(models.c.name).filter_by(workspace=workspace, id=order.model))
        return names

    def _require_room(self, connection: Connection, workspace: str) -> None:
        count = select(func.count()).where(jobs.c.workspace == workspace, jobs.c.state == "queued")
        queued = connection.execute(count).scalar_one()
        if queued >= self._settings.max_queued_jobs:
            raise QueueFullError(
                "queue_full",
                f"The workspace has {queued:,} jobs waiting. Wait, cancel some, or raise REPRIOR_MAX_QUEUED_JOBS.",
            )


def _file_names(order: Order, names: Mapping[str, str | None], model_as_sent: str | None) -> dict[str, str]:
    """The names of a job's inputs by role. A model with no name is shown by the stable name that the job used."""
    source_names = [names.get(source) for source in order.sources or ()]
    files = {"sources": several_names([name for name in source_names if name])}
    for role in ("source", "dataset", "model", "target"):
        files[role] = names.get(getattr(order, role)) or ""
    if not files["model"] and model_as_sent != order.model:
        files["model"] = str(model_as_sent)
    if order.date_column:
        files["target"] = f"{files['target']} {order.period}".strip()
    return {role: name for role, name in files.items() if name}


def _repeated(
    connection: Connection, workspace: str, order: Order, options: JobOptions, key: str | None
) -> JobRecord | None:
    if key is None:
        return None
    query = select(jobs).filter_by(workspace=workspace, idempotency_hash=_hashed(key))
    row = connection.execute(query).mappings().first()
    if row is None:
        return None
    job = JobRecord.model_validate(dict(row))
    # The job's name and tags may have been changed since, so they are not compared.
    first_order = _fields(job, Order) | {"model": row["model_as_sent"]} | _fields(order, Naming)
    is_same_order = first_order == _fields(order, Order)
    has_same_options = _fields(job.options, JobOptions) == _fields(options, JobOptions)
    if not (is_same_order and has_same_options):
        raise ConflictError(
            "idempotency_key_reused", f"This Idempotency-Key made job {job.id} from another request. Use a new key."
        )
    return job


def _fields(value: BaseModel, part: type[BaseModel]) -> dict[str, Any]:
    """`value` may be a request or a record, which has more fields than `part`."""
    return value.model_dump(mode="json", include=set(part.model_fields))


def _hashed(key: str | None) -> str | None:
    return None if key is None else hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()
