"""Audits. A change to one also changes the figures of its job's period, if that job is in a series."""

from collections.abc import Callable

from sqlalchemy import Connection, select

from reprior.core.audits import AuditEstimate, AuditState
from reprior.core.read_options import ReadOptions
from reprior.store.blobs import Blobs
from reprior.store.collection import Collection
from reprior.store.database import Database
from reprior.store.records import AuditRecord, JobRecord
from reprior.store.series import AllSeries, audit_states, fullest_audit
from reprior.store.tables import audits, jobs


class Audits(Collection[AuditRecord]):
    table = audits
    record = AuditRecord

    def __init__(self, database: Database, blobs: Blobs, series: AllSeries) -> None:
        super().__init__(database, blobs)
        self._series = series

    def create(
        self, workspace: str, dataset_id: str, job_id: str | None, reading: ReadOptions, state: AuditState
    ) -> AuditRecord:
        values = {
            "job": job_id,
            "target": dataset_id,
            "reading": reading.model_dump(mode="json", exclude_unset=True),
            "state": state.model_dump(mode="json"),
        }
        with self._database.in_workspace(workspace) as connection:
            record = self._insert(connection, workspace, values)
            self._update_series(connection, job_id)
        return record

    def change(self, workspace: str, audit_id: str, step: Callable[[AuditState], AuditState]) -> AuditRecord:
        """Apply `step` under no lock, and again if the audit has changed meanwhile, so that no label is lost."""
        owned = self._owned(workspace, audit_id)
        while True:
            record = self.get(workspace, audit_id)
            before = record.state.model_dump(mode="json")
            state = step(record.state)
            with self._database.transaction(lock=f"audit/{audit_id}") as connection:
                current = connection.scalar(select(audits.c.state).where(owned))
                if current and AuditState.model_validate(current).model_dump(mode="json") == before:
                    connection.execute(audits.update().where(owned).values(state=state.model_dump(mode="json")))
                    self._update_series(connection, record.job)
                    return record.model_copy(update={"state": state})

    def estimate_for(self, job: JobRecord) -> AuditEstimate | None:
        return fullest_audit(row["state"] for row in self._database.run(audit_states(job)))

    def _delete_row(self, connection: Connection, workspace: str, object_id: str) -> str:
        job_id = connection.scalar(select(audits.c.job).where(self._owned(workspace, object_id)))
        deleted_id = super()._delete_row(connection, workspace, object_id)
        self._update_series(connection, job_id)
        return deleted_id

    def _update_series(self, connection: Connection, job_id: str | None) -> None:
        query = select(jobs).where(jobs.c.id == job_id, jobs.c.series.is_not(None))
        if row := connection.execute(query).mappings().first():
            self._series.record_period(connection, JobRecord.model_validate(dict(row)), has_just_succeeded=False)
