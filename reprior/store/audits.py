"""Audits. Each keeps its job and that job's target from being deleted."""

from collections.abc import Callable

from sqlalchemy import select

from reprior.core.audits import AuditState
from reprior.core.read_options import ReadOptions
from reprior.store.collection import Collection, not_found
from reprior.store.records import AuditRecord, JobRecord, new_id
from reprior.store.tables import audits, datasets, jobs


class Audits(Collection[AuditRecord]):
    noun, table, record = "audit", audits, AuditRecord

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
            return AuditRecord.model_validate(dict(connection.execute(insert.returning(audits)).mappings().one()))

    def change(self, workspace: str, audit_id: str, step: Callable[[AuditState], AuditState]) -> AuditRecord:
        """Changes take turns, and each starts from the last one's state, so two people labelling lose nothing."""
        owned = self._owned(workspace, audit_id)
        with self._database.transaction(lock=f"audit/{audit_id}") as connection:
            if (row := connection.execute(select(audits).where(owned)).mappings().first()) is None:
                raise not_found(self.noun, audit_id)
            record = AuditRecord.model_validate(dict(row))
            state = step(record.state)
            connection.execute(audits.update().where(owned).values(state=state.model_dump(mode="json")))
        return record.model_copy(update={"state": state})

    def delete(self, workspace: str, audit_id: str) -> None:
        """Raises ConflictError while a queued or running job needs the audit."""
        with self._database.in_workspace(workspace) as connection:
            self._delete_row(connection, workspace, audit_id)
            self._require_no_live_job(connection, audit_id)
