"""Series. Each period keeps its own figures, and so outlives its job."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection, Text, cast, func, or_, select

from reprior.core.answers import Page, SeriesSummary
from reprior.core.errors import ConflictError, Notice, quoted
from reprior.core.ordered import Labels
from reprior.core.results import Result
from reprior.core.series import Comparison, Key, Rules, SeriesFigures
from reprior.io.cells.categories import in_reading_order
from reprior.series.answer import series_figures
from reprior.series.joining import check_new_rules, require_audit_fits, require_job_fits
from reprior.store.collection import next_cursor
from reprior.store.database import Database
from reprior.store.histories import history_of
from reprior.store.locked_series import LockedSeries, lock_name
from reprior.store.periods import (
    PeriodKey,
    is_audit_of,
    is_outdated,
    put_audit,
    put_job,
    read_period,
    require_labels_kept,
)
from reprior.store.records import AuditRecord, JobRecord
from reprior.store.references import not_found
from reprior.store.rules import require_revision, revision_of
from reprior.store.tables import alerts, audits, jobs, periods, series

KEY: TypeAdapter[str] = TypeAdapter(Key)


class AuditPlace(NamedTuple):
    """Where an audit of a dataset is to stand, and what is needed to tell whether it may."""

    series: str
    period: str
    replace: bool
    rows_digest: str
    labels: Labels


class AllSeries:
    """It reads like a `Collection`, but its rows are keyed by name."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, workspace: str, name: str, width: float | None = None) -> SeriesFigures:
        """`width` is what its advice aims at."""
        with self._locked(workspace, name) as locked:
            stored = locked.figures()
            origins = locked.origins()
            its_alerts = locked.alerts.read(locked.connection)
        figures = series_figures(name, history_of(workspace, name, stored), locked.rules, its_alerts, width)
        figures.periods = [period.model_copy(update=origins[period.period]) for period in figures.periods]
        if not stored:
            figures.classes = locked.row["classes"]
        figures.rules_revision = revision_of(locked.rules)
        return figures

    def list(self, workspace: str, limit: int = 100, cursor: str | None = None) -> Page[SeriesSummary]:
        """List the series in the order of their names."""
        shown = select(func.count()).select_from(periods).filter_by(workspace=workspace, series=series.c.name)
        shown = shown.where(periods.c.figures.is_not(None))
        firing = select(func.count()).select_from(alerts)
        firing = firing.filter_by(workspace=workspace, kind="series", owner=series.c.name, state="firing")
        query = select(series, shown.label("period_count"), firing.label("firing_alerts"))
        query = query.where(series.c.workspace == workspace)
        if cursor:
            query = query.where(series.c.name > _checked_key(cursor))
        items = [SeriesSummary(**row) for row in self._database.run(query.order_by(series.c.name).limit(limit + 1))]
        return Page(items=items[:limit], next_cursor=next_cursor([item.name for item in items], limit))

    def delete(self, workspace: str, name: str) -> None:
        with self._locked(workspace, name) as locked:
            locked.delete()

    def compare(self, workspace: str, name: str, period: str, other: str) -> Comparison:
        with self._locked(workspace, name) as locked:
            stored = locked.figures()
        for wanted in (period, other):
            if wanted not in stored:
                raise not_found("period", wanted)
        return history_of(workspace, name, stored).compare(period, other)

    def set_rules(self, workspace: str, name: str, rules: Rules, revision: str | None = None) -> None:
        """Rules may be set before the first job, which is then checked against them."""
        with self._database.transaction(lock=lock_name(workspace, name)) as connection:
            locked = LockedSeries.find_or_create(self._database, connection, workspace, name)
            require_revision(locked.rules, rules, revision)
            check_new_rules(rules.rules, locked.rules.rules, locked.members())
            locked.update(rules=rules.model_dump())
            locked.review(None)

    def delete_period(self, workspace: str, name: str, period: str) -> None:
        with self._locked(workspace, name) as locked:
            if not locked.delete_period(_checked_key(period)):
                raise not_found("period", period)
            locked.review(period)

    def labels_of(self, workspace: str, name: str) -> Labels | None:
        """None unless it has periods, or awaits some."""
        with self._database.transaction(lock=lock_name(workspace, name)) as connection:
            locked = LockedSeries.find(self._database, connection, workspace, name)
            members = locked.members() if locked else None
        return Labels(members.classes, members.kind) if members else None

    def label_sources(self, workspace: str, name: str, period: str | None) -> Sequence[str]:
        """The ids of the audits that count for a series or for one period, and of the jobs whose audits do."""
        query = select(periods.c.label_sources).filter_by(workspace=workspace, series=name)
        if period is not None:
            query = query.filter_by(period=period)
        return [source for row in self._database.run(query) for source in row["label_sources"]]

    def admit_job(self, connection: Connection, workspace: str, name: str, labels: Labels) -> str | None:
        """Refuse a new job whose classes do not fit the rules, the periods or other jobs. Returns the series' id."""
        locked = LockedSeries.find_or_create(self._database, connection, workspace, name)
        members = locked.members()
        require_job_fits(labels, members, locked.rules.rules)
        known = members.classes if members and labels.kind != "number" else []
        classes = list(dict.fromkeys([*known, *in_reading_order(labels.classes)]))
        locked.update(classes=classes, job_classes=labels.classes, label_kind=labels.kind)
        return locked.row["id"]

    def admit_audit(self, connection: Connection, audit: AuditRecord, place: AuditPlace) -> None:
        locked = LockedSeries.find_or_create(self._database, connection, audit.workspace, place.series)
        members = locked.members()
        require_audit_fits(place.labels, members, locked.rules.rules)
        if members is None:
            locked.update(classes=place.labels.classes, label_kind=place.labels.kind)
        put_audit(connection, audit, place.rows_digest, place.replace)
        locked.renew(place.period)

    def taken_periods(self, connection: Connection, workspace: str, name: str) -> set[str]:
        """The periods that exist, and those that a queued or running job will make."""
        locked = LockedSeries.find(self._database, connection, workspace, name)
        return locked.taken_periods() if locked else set()

    def audited_job_without_digest(self, key: PeriodKey) -> JobRecord | None:
        """For an audited period from before digests were stored: a job whose target holds its rows."""
        with self._database.transaction(lock=lock_name(key.workspace, key.series)) as connection:
            period = read_period(connection, key)
            if period is None or period["rows_digest"]:
                return None
            its_jobs = select(audits.c.job).where(is_audit_of(period["label_sources"]))
            row = connection.execute(select(jobs).where(jobs.c.id.in_(its_jobs))).mappings().first()
        return JobRecord.model_validate(dict(row)) if row else None

    def set_digest(self, key: PeriodKey, digest: str) -> None:
        self._database.run(periods.update().filter_by(**key._asdict(), rows_digest=None).values(rows_digest=digest))

    def record_period(self, connection: Connection, job: JobRecord, result: Result) -> Notice | None:
        """Store the figures of a job that has just succeeded, or return a warning that says why not.

        Of two jobs for one period, the one that was submitted later stays.
        """
        if job.series is None or job.period is None:
            return None
        if job.audit:
            # A label that comes at this moment must either be read here, or find the period.
            self._database.lock(connection, f"audit/{job.audit}")
        locked = LockedSeries.find(self._database, connection, job.workspace, job.series)
        if locked is None or locked.row["id"] != job.series_id:
            message = f"The series {quoted([job.series])} was deleted while this job waited, so the job is in none."
            return Notice(code="series_deleted", message=message)
        try:
            require_labels_kept(connection, job)
        except ConflictError:
            message = (
                f"The period {quoted([job.period])} got labels of other rows while this job waited, and was left as it "
                "is. To take its place all the same, run the job again with `replace`."
            )
            return Notice(code="period_kept", message=message)
        if not is_outdated(connection, job):
            put_job(connection, job, result)
            locked.renew(job.period)
        return None

    def record_labels(self, connection: Connection, workspace: str, source_ids: Sequence[str]) -> None:
        """Renew the periods that an audit counts for. `source_ids` are its id and its job's."""
        # All ids have one length, so an id that is found in the text of a list is an item of that list.
        matches = [cast(periods.c.label_sources, Text).contains(source_id) for source_id in source_ids]
        query = select(periods.c.series, periods.c.period).filter_by(workspace=workspace).where(or_(*matches))
        # Locks are always taken in one order.
        for name, period in sorted(connection.execute(query)):
            if locked := LockedSeries.find(self._database, connection, workspace, name):
                locked.renew(period)

    @contextmanager
    def _locked(self, workspace: str, name: str) -> Iterator[LockedSeries]:
        with self._database.transaction(lock=lock_name(workspace, _checked_key(name))) as connection:
            locked = LockedSeries.find(self._database, connection, workspace, name)
            if locked is None:
                raise not_found("series", name)
            yield locked


def _checked_key(text: str) -> str:
    """Text from a URL may hold characters that PostgreSQL refuses, so it is checked before it reaches a query."""
    try:
        return KEY.validate_python(text)
    except ValidationError as error:
        raise not_found("series or period", text) from error
