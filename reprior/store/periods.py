"""The row of one period of a series, and the audits that count for it. The caller holds the lock of the series.

A period comes from a job or from an audit of a dataset. One from an audit has no figures until that has a label.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, RowMapping, or_, select

from reprior.core.audits import AuditState
from reprior.core.results import Result
from reprior.core.series import Figures
from reprior.series.figures import figures_of, figures_of_audits, with_stored_shares
from reprior.series.labels import Audited, are_same_rows, check_replacement, period_figures
from reprior.store.records import AuditRecord, JobRecord
from reprior.store.tables import audits, jobs, periods


class PeriodKey(NamedTuple):
    workspace: str
    series: str
    period: str

    @classmethod
    def of(cls, record: JobRecord | AuditRecord) -> "PeriodKey":
        assert record.series is not None and record.period is not None
        return cls(record.workspace, record.series, record.period)


def read_period(connection: Connection, key: PeriodKey) -> RowMapping | None:
    return connection.execute(select(periods).filter_by(**key._asdict())).mappings().first()


def is_audit_of(label_sources: Sequence[str]) -> ColumnElement[bool]:
    return or_(audits.c.id.in_(label_sources), audits.c.job.in_(label_sources))


def require_labels_kept(connection: Connection, job: JobRecord) -> None:
    """Raise ConflictError if the job would drop the labels of its period, and was not told to."""
    if period := read_period(connection, PeriodKey.of(job)):
        _require_kept(connection, period, _has_same_rows(connection, job, period), job.replace)


def is_outdated(connection: Connection, job: JobRecord) -> bool:
    """Whether its period has a job that was submitted later, or a later audit of other rows. Ids sort by age."""
    period = read_period(connection, PeriodKey.of(job))
    if period is None:
        return False
    has_later_audit = (period["audit"] or "") > job.id and not _has_same_rows(connection, job, period)
    return has_later_audit or (period["job"] or "") > job.id


def put_job(connection: Connection, job: JobRecord, result: Result) -> None:
    """Make this the period's job. With the same rows, the earlier audits still count."""
    key = PeriodKey.of(job)
    earlier = read_period(connection, key)
    is_same = earlier is not None and _has_same_rows(connection, job, earlier)
    sources = earlier["label_sources"] if earlier and is_same else []
    _put(
        connection,
        key,
        job=job.id,
        audit=earlier["audit"] if earlier and is_same else None,
        rows_digest=job.rows_digest,
        label_sources=list(dict.fromkeys(filter(None, [*sources, job.id, job.audit]))),
        job_figures=figures_of(result).model_dump(mode="json"),
    )


def put_audit(connection: Connection, audit: AuditRecord, rows_digest: str, replace: bool) -> None:
    """With the period's rows, an audit joins its job and its other audits. Otherwise it takes their place.

    It also takes their place with `replace` and labels of its own, such as those of a file that was corrected.
    """
    key = PeriodKey.of(audit)
    earlier = read_period(connection, key)
    if earlier:
        is_same = are_same_rows(rows_digest, earlier["rows_digest"])
        _require_kept(connection, earlier, is_same, replace)
        if is_same and not (replace and audit.state.labeled):
            _update(connection, earlier, audit=audit.id, label_sources=[*earlier["label_sources"], audit.id])
            return
    _put(connection, key, audit=audit.id, rows_digest=rows_digest, label_sources=[audit.id])


def renew_figures(connection: Connection, period: RowMapping) -> Figures | None:
    """Store the figures that the period's job and its labels give now, and return them."""
    its_audits = _audits_of(connection, period)
    if period["job"]:
        own = _own_figures(connection, period)
        figures = period_figures(own, _audited(connection, its_audits))
        _update(connection, period, job_figures=own.model_dump(mode="json"), figures=figures.model_dump(mode="json"))
        return figures
    if not its_audits:  # A period outlives its last audit, as it does its job.
        return Figures.model_validate(period["figures"]) if period["figures"] else None
    of_audits = figures_of_audits([AuditState.model_validate(row.state) for row in its_audits])
    _update(connection, period, figures=of_audits and of_audits.model_dump(mode="json"))
    return of_audits


def add_evidence(connection: Connection, workspace: str, series: str) -> None:
    """Periods from before labels carried over keep their shares, and gain what later periods learn from."""
    query = select(periods).filter_by(workspace=workspace, series=series, job_figures=None)
    for period in connection.execute(query.where(periods.c.job.is_not(None))).mappings().all():
        own = _own_figures(connection, period)
        figures = Figures.model_validate(period["figures"])
        if audited := _audited(connection, _audits_of(connection, period)):
            figures = with_stored_shares(period_figures(own, audited), figures)
        _update(connection, period, job_figures=own.model_dump(mode="json"), figures=figures.model_dump(mode="json"))


def _put(connection: Connection, key: PeriodKey, **values: Any) -> None:
    connection.execute(periods.delete().filter_by(**key._asdict()))
    connection.execute(periods.insert().values(**key._asdict(), **values))


def _update(connection: Connection, period: RowMapping, **values: Any) -> None:
    connection.execute(periods.update().filter_by(**{name: period[name] for name in PeriodKey._fields}).values(values))


def _require_kept(connection: Connection, period: RowMapping, has_same_rows: bool, replace: bool) -> None:
    has_audited = any(row.state["estimate"] for row in _audits_of(connection, period))
    # Once its audit is deleted, a period with no job is all that is left of the labels.
    has_labels = has_audited or (period["job"] is None and period["figures"] is not None)
    keeps_labels = has_same_rows and has_audited
    check_replacement(period["period"], has_labels=has_labels, keeps_labels=keeps_labels, replace=replace)


def _has_same_rows(connection: Connection, job: JobRecord, period: RowMapping) -> bool:
    """A job that learns from one of the period's audits has its rows, or it could not succeed."""
    its_audit = select(audits.c.id).where(audits.c.id == job.audit, is_audit_of(period["label_sources"]))
    return are_same_rows(job.rows_digest, period["rows_digest"]) or connection.scalar(its_audit) is not None


def _audits_of(connection: Connection, period: RowMapping) -> Sequence[Row]:
    """The `state` and the `job` of each, oldest first."""
    query = select(audits.c.state, audits.c.job).where(is_audit_of(period["label_sources"]))
    return connection.execute(query.order_by(audits.c.id)).all()


def _audited(connection: Connection, its_audits: Sequence[Row]) -> list[Audited]:
    return [
        Audited(AuditState.model_validate(state), _figures_of_job(connection, job_id))
        for state, job_id in its_audits
        if state["estimate"]
    ]


def _own_figures(connection: Connection, period: RowMapping) -> Figures:
    if period["job_figures"]:
        return Figures.model_validate(period["job_figures"])
    return _figures_of_job(connection, period["job"]) or Figures.model_validate(period["figures"])


def _figures_of_job(connection: Connection, job_id: str | None) -> Figures | None:
    """None if it has been deleted, or estimated no proportions."""
    stored = connection.scalar(select(jobs.c.result).where(jobs.c.id == job_id))
    return figures_of(Result.model_validate(stored)) if stored and stored["target_prior_interval"] else None
