"""Audits. Each keeps its job and that job's target from being deleted."""

from collections.abc import Callable

from sqlalchemy import Connection, select

from reprior.core.audits import AuditEstimate, AuditState
from reprior.core.read_options import ReadOptions
from reprior.store.blobs import Blobs
from reprior.store.collection import Collection, not_found
from reprior.store.database import Database
from reprior.store.records import AuditRecord, JobRecord, new_id
from reprior.store.series import AllSeries, audit_states, fullest_audit
from reprior.store.tables import audits, datasets, jobs


class Audits(Collection[AuditRecord]):
    noun = "audit"
    table = audits
    record = AuditRecord

    def __init__(self, database: Database, blobs: Blobs, series: AllSeries) -> None:
        super().__init__(database, blobs)
        self._series = series

    def estimate_for(self, job: JobRecord) -> AuditEstimate | None:
        return fullest_audit(row["state"] for row in self._database.run(audit_states(job)))

    def create(self, job: JobRecord, reading: ReadOptions, state: AuditState) -> AuditRecord:
        insert = audits.insert().values(
            id=new_id(),
            workspace=job.workspace,
            created_at=self._database.now,
            job=job.id,
            target=job.target_dataset,
            reading=reading.model_dump(mode="json", exclude_unset=True),
            state=state.model_dump(mode="json"),
        )
        with self._database.in_workspace(job.workspace) as connection:
            for noun, table, wanted in (("job", jobs, job.id), ("dataset", datasets, str(job.target_dataset))):
                if not connection.scalar(select(table.c.id).filter_by(id=wanted)):
                    raise not_found(noun, wanted)
            record = AuditRecord.model_validate(dict(connection.execute(insert.returning(audits)).mappings().one()))
            self._tell_series(connection, job.id)
        return record

    def change(self, workspace: str, audit_id: str, step: Callable[[AuditState], AuditState]) -> AuditRecord:
        """The step runs under no lock, and again if the audit has changed meanwhile: no label is lost."""
        owned = self._owned(workspace, audit_id)
        while True:
            record = self.get(workspace, audit_id)
            before = record.state.model_dump(mode="json")
            state = step(record.state)
            with self._database.transaction(lock=f"audit/{audit_id}") as connection:
                present = connection.scalar(select(audits.c.state).where(owned))
                if present and AuditState.model_validate(present).model_dump(mode="json") == before:
                    connection.execute(audits.update().where(owned).values(state=state.model_dump(mode="json")))
                    self._tell_series(connection, record.job)
                    return record.model_copy(update={"state": state})

    def delete(self, workspace: str, audit_id: str) -> None:
        """Raises ConflictError while a queued or running job needs the audit."""
        job_id = self.get(workspace, audit_id).job
        with self._database.in_workspace(workspace) as connection:
            self._delete_row(connection, workspace, audit_id)
            self._require_no_live_job(connection, audit_id)
            self._tell_series(connection, job_id)

    def _tell_series(self, connection: Connection, job_id: str) -> None:
        if (
            row := connection.execute(select(jobs).where(jobs.c.id == job_id, jobs.c.series.is_not(None)))
            .mappings()
            .first()
        ):
            self._series.record(connection, JobRecord.model_validate(dict(row)), is_new=False)
