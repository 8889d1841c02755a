"""The row of one period of a series, and the audits that count for it. The caller holds the lock of the series."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, RowMapping, or_, select

from reprior.core.audits import AuditEstimate
from reprior.core.results import Result
from reprior.core.series import Figures
from reprior.series.change import figures_of
from reprior.series.labels import Audited, are_same_rows, check_replacement, period_figures
from reprior.store.records import JobRecord
from reprior.store.tables import audits, jobs, periods


class PeriodKey(NamedTuple):
    workspace: str
    series: str
    period: str

    @classmethod
    def of(cls, job: JobRecord) -> "PeriodKey":
        assert job.series is not None and job.period is not None
        return cls(job.workspace, job.series, job.period)


def read_period(connection: Connection, key: PeriodKey) -> RowMapping | None:
    return connection.execute(select(periods).filter_by(**key._asdict())).mappings().first()


def is_audit_of(period: RowMapping) -> ColumnElement[bool]:
    sources = period["label_sources"]
    return or_(audits.c.id.in_(sources), audits.c.job.in_(sources))


def require_labels_kept(connection: Connection, job: JobRecord) -> None:
    """Raise ConflictError if the job would drop the labels of its period, and was not told to."""
    key = PeriodKey.of(job)
    if period := read_period(connection, key):
        has_labels = bool(_labelled_audits(connection, period))
        keeps_labels = _has_same_rows(connection, job, period)
        check_replacement(key.period, has_labels=has_labels, keeps_labels=keeps_labels, replace=job.replace)


def put_period(connection: Connection, job: JobRecord, result: Result) -> None:
    """Make this the period's job. With the same rows, the audits of the earlier ones still count."""
    key = PeriodKey.of(job)
    earlier = read_period(connection, key)
    sources = earlier["label_sources"] if earlier and _has_same_rows(connection, job, earlier) else []
    figures = figures_of(result).model_dump(mode="json")
    connection.execute(periods.delete().filter_by(**key._asdict()))
    insert = periods.insert().values(
        **key._asdict(),
        job=job.id,
        rows_digest=job.rows_digest,
        label_sources=list(dict.fromkeys(filter(None, [*sources, job.id, job.audit]))),
        job_figures=figures,
        figures=figures,
    )
    connection.execute(insert)


def renew_figures(connection: Connection, period: RowMapping) -> Figures:
    """Store the figures that the period's job and its labels give now."""
    if period["job_figures"]:
        own = Figures.model_validate(period["job_figures"])
    else:
        own = _figures_of_job(connection, period["job"]) or Figures.model_validate(period["figures"])
    audited = [
        Audited(estimate, _figures_of_job(connection, job_id))
        for estimate, job_id in _labelled_audits(connection, period)
    ]
    figures = period_figures(own, audited)
    update = periods.update().filter_by(**{name: period[name] for name in PeriodKey._fields})
    connection.execute(update.values(job_figures=own.model_dump(mode="json"), figures=figures.model_dump(mode="json")))
    return figures


def _has_same_rows(connection: Connection, job: JobRecord, period: RowMapping) -> bool:
    """A job that learns from one of the period's audits has its rows, or it could not succeed."""
    its_audit = select(audits.c.id).where(audits.c.id == job.audit, is_audit_of(period))
    return are_same_rows(job.rows_digest, period["rows_digest"]) or connection.scalar(its_audit) is not None


def _labelled_audits(connection: Connection, period: RowMapping) -> list[tuple[AuditEstimate, str | None]]:
    """Each one's estimate, and the id of its job."""
    rows = connection.execute(select(audits.c.state, audits.c.job).where(is_audit_of(period)).order_by(audits.c.id))
    return [(AuditEstimate.model_validate(state["estimate"]), job_id) for state, job_id in rows if state["estimate"]]


def _figures_of_job(connection: Connection, job_id: str | None) -> Figures | None:
    """None if it has been deleted, or estimated no proportions."""
    stored = connection.scalar(select(jobs.c.result).where(jobs.c.id == job_id))
    return figures_of(Result.model_validate(stored)) if stored and stored["target_prior_interval"] else None
