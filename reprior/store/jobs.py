"""Jobs, as their owners see them. What a worker does to one is in attempts.py."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import polars as pl
from pydantic import BaseModel
from sqlalchemy import Connection, func, select

from reprior.core.errors import ConflictError, NotFoundError, QueueFullError
from reprior.core.naming import Heading, Naming, several_names
from reprior.core.options import JobOptions
from reprior.core.ordered import Labels
from reprior.core.settings import Settings
from reprior.store import keys
from reprior.store.blobs import Blobs
from reprior.store.collection import Collection, not_found
from reprior.store.database import Database
from reprior.store.queue import Queue
from reprior.store.records import LIVE_STATES, JobRecord, JobState, Order, Output, StageTime, is_id, new_id
from reprior.store.search import naming_columns
from reprior.store.series import AllSeries
from reprior.store.tables import audits, classifiers, datasets, jobs, models, stage_times


class Jobs(Collection[JobRecord]):
    noun = "job"
    table = jobs
    record = JobRecord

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
    ) -> JobRecord:
        """Commit the job and wake a worker. The same idempotency key and request give the first job again.

        `model_id` is where the order's `model` points now, if that is a name. A job in a series needs its `labels`.
        Raises NotFoundError for an input, ConflictError for a key sent with another request, and QueueFullError.
        """
        with self._database.in_workspace(workspace) as connection:
            if earlier := _repeated(connection, workspace, order, options, key):
                return earlier
            job = self._insert(connection, workspace, order, options, key, model_id, labels)
        self._queue.send(job.id)
        return job

    def create_all(
        self, workspace: str, orders: Sequence[Order], options: JobOptions, model_id: str | None, labels: Labels
    ) -> Sequence[JobRecord]:
        """All of them or none."""
        with self._database.in_workspace(workspace) as connection:
            made = [self._insert(connection, workspace, order, options, None, model_id, labels) for order in orders]
        for job in made:
            self._queue.send(job.id)
        return made

    def repeated(self, workspace: str, order: Order, options: JobOptions, key: str | None) -> JobRecord | None:
        """The job that this request has already made, if any. Ask first: its inputs may be gone by now."""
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

    def delete(self, workspace: str, job_id: str) -> None:
        """This also stops the work. The job's model stays. Raises ConflictError while it has an audit."""
        with self._database.in_workspace(workspace) as connection:
            self._delete_row(connection, workspace, job_id)
            self._require_no_audit(connection, job_id)
        self._blobs.discard(keys.job_folder(job_id))
        self._blobs.discard(keys.checkpoint_folder(job_id))

    def output_parquet(self, job: JobRecord, name: Output) -> bytes:
        """The predictions or weights, verbatim. Raises ConflictError unless the job has succeeded."""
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

    def marks(self, job_ids: Sequence[str]) -> dict[str, tuple[Any, ...]]:
        """For each job that exists, a few small fields, of which one changes whenever the job does."""
        fields = jobs.c["id", "state", "stage", "fraction", "attempt", "webhook_state", "search", "tag_keys"]
        return {
            row["id"]: tuple(row.values()) for row in self._database.run(select(*fields).where(jobs.c.id.in_(job_ids)))
        }

    def counts(self) -> dict[str, int]:
        """By state, over all workspaces. `queued` is the queue's depth."""
        rows = self._database.run(select(jobs.c.state, func.count().label("jobs")).group_by(jobs.c.state))
        return dict.fromkeys(get_args(JobState), 0) | {row["state"]: row["jobs"] for row in rows}

    def stage_times(self) -> Sequence[StageTime]:
        return [StageTime(**row) for row in self._database.run(select(stage_times).order_by(stage_times.c.stage))]

    def _insert(
        self,
        connection: Connection,
        workspace: str,
        order: Order,
        options: JobOptions,
        key: str | None,
        model_id: str | None,
        labels: Labels | None,
    ) -> JobRecord:
        now = self._database.now
        as_sent = order.model
        order = order.model_copy(update={"model": model_id or order.model})
        heading = Heading(files=_file_names(order, self._input_names(connection, workspace, order), as_sent))
        self._require_room(connection, workspace)
        if order.series is not None:
            self._series.admit(connection, workspace, order.series, labels or Labels([]))
        insert = jobs.insert().values(
            id=new_id(),
            workspace=workspace,
            created_at=now,
            sent_at=now,
            **_fields(order, Order) | naming_columns(order.name, order.tags, heading.title),
            files=heading.files,
            options=_fields(options, JobOptions),
            idempotency_hash=_hashed(key),
            model_as_sent=as_sent,
            state="queued",
            attempt=0,
            lost_attempts=0,
            stage="queued",
            fraction=0,
            checkpoints={},
            webhook_state=order.webhook and "pending",
            webhook_tries=0,
            webhook_due=now,
        )
        return JobRecord.model_validate(dict(connection.execute(insert.returning(jobs)).mappings().one()))

    def _input_names(self, connection: Connection, workspace: str, order: Order) -> dict[str | None, str | None]:
        """By id. Raises NotFoundError if an input is missing."""
        names: dict[str | None, str | None] = {}
        for dataset_id in order.dataset_ids:
            use = datasets.update().filter_by(workspace=workspace, id=dataset_id).values(used_at=self._database.now)
            if not (is_id(dataset_id) and (row := connection.execute(use.returning(datasets.c.name)).first())):
                raise not_found("dataset", dataset_id)
            names[dataset_id] = row.name
        for noun, table, wanted in (
            ("model", models, order.model),
            ("audit", audits, order.audit),
            ("classifier", classifiers, order.classifier),
        ):
            find = select(table.c.id).filter_by(workspace=workspace, id=wanted)
            if wanted is not None and not (is_id(wanted) and connection.scalar(find)):
                raise not_found(noun, wanted)
        return names | {order.model: connection.scalar(select(models.c.name).filter_by(id=order.model))}

    def _require_room(self, connection: Connection, workspace: str) -> None:
        count = select(func.count()).where(jobs.c.workspace == workspace, jobs.c.state == "queued")
        if (queued := connection.execute(count).scalar_one()) >= self._settings.max_queued_jobs:
            raise QueueFullError(
                "queue_full",
                f"The workspace has {queued:,} jobs waiting. Wait, cancel some, or raise REPRIOR_MAX_QUEUED_JOBS.",
            )


def _file_names(order: Order, names: Mapping[str | None, str | None], model_as_sent: str | None) -> dict[str, str]:
    files = {"sources": several_names([name for each in order.sources or () if (name := names[each])])}
    files |= {role: names.get(getattr(order, role)) or "" for role in ("source", "dataset", "model", "target")}
    if model_as_sent != order.model:
        files["model"] = files["model"] or str(model_as_sent)
    if order.date_column:
        files["target"] = f"{files['target']} {order.period}".strip()
    return {role: name for role, name in files.items() if name}


def _repeated(
    connection: Connection, workspace: str, order: Order, options: JobOptions, key: str | None
) -> JobRecord | None:
    if key is None:
        return None
    query = select(jobs).filter_by(workspace=workspace, idempotency_hash=_hashed(key))
    if (row := connection.execute(query).mappings().first()) is None:
        return None
    job = JobRecord.model_validate(dict(row))
    sent = _fields(job, Order) | {"model": row["model_as_sent"]}
    # Its name and tags may have been changed since.
    if sent | _fields(order, Naming) != _fields(order, Order) or _fields(job.options, JobOptions) != _fields(
        options, JobOptions
    ):
        raise ConflictError(
            "idempotency_key_reused", f"This Idempotency-Key made job {job.id} from another request. Use a new key."
        )
    return job


def _fields(value: BaseModel, part: type[BaseModel]) -> dict[str, Any]:
    """`value` may be a request or a record, which has more fields than `part`."""
    return value.model_dump(mode="json", include=set(part.model_fields))


def _hashed(key: str | None) -> str | None:
    return None if key is None else hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()
