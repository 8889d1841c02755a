"""Audits of a service's jobs."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache

from reprior.audit import steps
from reprior.audit.population import Population
from reprior.audit.sheets import with_score_columns
from reprior.core.audits import AuditOptions, AuditState
from reprior.core.errors import ConflictError, NotFoundError
from reprior.core.read_options import ReadOptions
from reprior.io.dataset import Dataset
from reprior.store import JobRecord, Store
from reprior.store.datasets import opened, target_of
from reprior.store.records import AuditRecord

# The predictions of this many jobs stay in memory, so that a label on a large target is answered at once.
OPEN_JOBS = 4


class Auditing:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._population = lru_cache(OPEN_JOBS)(self._read_population)

    def start(self, workspace: str, job_id: str, options: AuditOptions) -> AuditRecord:
        job = self._store.jobs.get(workspace, job_id)
        if job.target_dataset is None:
            raise steps.no_target_to_audit()
        job.require_result("rows to audit")
        reading = self._reading_of(job)
        try:
            with self._target(job, reading) as target:
                labels = target.labels
        except NotFoundError as error:
            raise ConflictError(
                "target_deleted", "The job's target has been deleted, so it has no rows to label."
            ) from error
        population = self._population(workspace, job.id, reading.model_dump_json())
        return self._store.audits.create(job, reading, steps.start(population, options, labels))

    def change(self, audit: AuditRecord, step: Callable[[Population, AuditState], AuditState]) -> AuditRecord:
        """The step gets the latest state, which may be newer than this record's."""
        population = self._population(audit.workspace, audit.job, audit.reading.model_dump_json())
        return self._store.audits.change(audit.workspace, audit.id, lambda state: step(population, state))

    def target_of(self, audit: AuditRecord) -> AbstractContextManager[Dataset]:
        return self._target(self._store.jobs.get(audit.workspace, audit.job), audit.reading)

    @contextmanager
    def _target(self, job: JobRecord, reading: ReadOptions) -> Iterator[Dataset]:
        record = self._store.datasets.get(job.workspace, str(job.target_dataset))
        with opened(self._store.blobs, record, reading, self._store.settings) as rows:
            yield with_score_columns(target_of(job, rows), reading.score_columns)

    def _read_population(self, workspace: str, job_id: str, reading: str) -> Population:
        """`reading` is given as JSON, so that it can be a part of the cache's key."""
        job = self._store.jobs.get(workspace, job_id)
        result = job.require_result("rows to audit")
        with self._target(job, ReadOptions.model_validate_json(reading)) as target:
            return Population.of(result, self._store.jobs.output(job, "predictions"), target)

    def _reading_of(self, job: JobRecord) -> ReadOptions:
        """How the job's source was read. That names the columns of labels and scores, which labellers must not see."""
        model_id = str(job.require_result("a model").model_id)
        try:
            manifest = self._store.models.get(job.workspace, model_id).manifest
        except NotFoundError as error:
            message = "The job's model has been deleted. Run the job again, and audit that."
            raise ConflictError("model_deleted", message) from error
        return manifest.read_options.model_copy(update={"score_columns": manifest.score_columns})
