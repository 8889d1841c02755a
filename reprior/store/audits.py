"""Audits. A change to one also changes the figures of each period that it counts for."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from reprior.core.answers import Page
from reprior.core.audits import AuditEstimate, AuditState
from reprior.core.read_options import ReadOptions
from reprior.series.pooling import pooled_estimate
from reprior.store.blobs import Blobs
from reprior.store.collection import Collection
from reprior.store.database import Database
from reprior.store.periods import is_audit_of
from reprior.store.records import AuditRecord, JobRecord
from reprior.store.series import AllSeries, AuditPlace
from reprior.store.tables import audits


class Audits(Collection[AuditRecord]):
    table = audits
    record = AuditRecord

    def __init__(self, database: Database, blobs: Blobs, series: AllSeries) -> None:
        super().__init__(database, blobs)
        self._series = series

    def create(
        self,
        workspace: str,
        dataset_id: str,
        job_id: str | None,
        reading: ReadOptions,
        state: AuditState,
        place: AuditPlace | None = None,
    ) -> AuditRecord:
        values = {
            "job": job_id,
            "target": dataset_id,
            "reading": reading.model_dump(mode="json", exclude_unset=True),
            "state": state.model_dump(mode="json"),
            "series": place.series if place else None,
            "period": place.period if place else None,
        }
        with self._database.in_workspace(workspace) as connection:
            record = self._insert(connection, workspace, values)
            if place:
                self._series.admit_audit(connection, record, place)
            elif state.estimate:
                self._update_series(connection, workspace, record.id, job_id)
        return record

    def list(self, workspace: str, limit: int = 100, cursor: str | None = None, **filters: Any) -> Page[AuditRecord]:
        """`series`, and with it `period`, keep the audits that count for it."""
        series = filters.pop("series", None)
        period = filters.pop("period", None)
        sources = None if series is None else self._series.label_sources(workspace, series, period)
        return super().list(workspace, limit, cursor, label_sources=sources, **filters)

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
                    if state.estimate != record.state.estimate:
                        self._update_series(connection, workspace, record.id, record.job)
                    return record.model_copy(update={"state": state})

    def estimate_for(self, job: JobRecord) -> AuditEstimate | None:
        """From all of the job's own audits."""
        query = select(audits.c.state).filter_by(workspace=job.workspace, job=job.id).order_by(audits.c.id)
        return pooled_estimate([AuditState.model_validate(row["state"]) for row in self._database.run(query)])

    def _conditions(self, label_sources: Sequence[str] | None = None, **filters: Any) -> Sequence[ColumnElement[bool]]:
        conditions = super()._conditions(**filters)
        return conditions if label_sources is None else [*conditions, is_audit_of(label_sources)]

    def _delete_row(self, connection: Connection, workspace: str, object_id: str) -> str:
        job_id = connection.scalar(select(audits.c.job).where(self._owned(workspace, object_id)))
        deleted_id = super()._delete_row(connection, workspace, object_id)
        self._update_series(connection, workspace, deleted_id, job_id)
        return deleted_id

    def _update_series(self, connection: Connection, workspace: str, audit_id: str, job_id: str | None) -> None:
        self._series.record_labels(connection, workspace, [audit_id, job_id] if job_id else [audit_id])
