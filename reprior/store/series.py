"""Series. Each period keeps its own figures, and so outlives its job."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection, RowMapping, Text, cast, func, or_, select

from reprior.core.answers import Page, SeriesSummary
from reprior.core.errors import ConflictError, Notice, quoted
from reprior.core.ordered import Labels
from reprior.core.results import Result
from reprior.core.series import Comparison, Figures, Key, Rules, SeriesFigures
from reprior.io.cells.categories import in_reading_order
from reprior.series.alerts import check_rules, review_series
from reprior.series.change import compare_figures, label_kind_of, periods_of, require_same_classes
from reprior.store.alerts import AlertLog
from reprior.store.collection import next_cursor
from reprior.store.database import Database
from reprior.store.periods import PeriodKey, is_audit_of, put_period, read_period, renew_figures, require_labels_kept
from reprior.store.records import LIVE_STATES, JobRecord
from reprior.store.references import not_found
from reprior.store.tables import alerts, audits, jobs, periods, series

NO_RULES = Rules(rules=[])
KEY: TypeAdapter[str] = TypeAdapter(Key)


class AllSeries:
    """It reads like a `Collection`, but its rows are keyed by name and have no ids."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, workspace: str, name: str) -> SeriesFigures:
        with self._locked(workspace, name) as (connection, row):
            figures = _read_figures(connection, workspace, name)
            query = select(periods.c.period, periods.c.job).filter_by(workspace=workspace, series=name)
            job_ids = {period: job_id for period, job_id in connection.execute(query)}
            its_alerts = self._alert_log(workspace, name).read(connection)
        rules = _rules_of(row)
        return SeriesFigures(
            name=name,
            classes=row["classes"],
            label_kind=label_kind_of(figures),
            periods=periods_of(figures, job_ids),
            rules=rules.rules,
            webhook=rules.webhook,
            alerts=its_alerts,
        )

    def list(self, workspace: str, limit: int = 100, cursor: str | None = None) -> Page[SeriesSummary]:
        """List the series in the order of their names."""
        period_count = select(func.count()).select_from(periods).filter_by(workspace=workspace, series=series.c.name)
        firing = select(func.count()).select_from(alerts)
        firing = firing.filter_by(workspace=workspace, kind="series", owner=series.c.name, state="firing")
        query = select(series, period_count.label("period_count"), firing.label("firing_alerts"))
        query = query.where(series.c.workspace == workspace)
        if cursor:
            query = query.where(series.c.name > _checked_key(cursor))
        items = [SeriesSummary(**row) for row in self._database.run(query.order_by(series.c.name).limit(limit + 1))]
        return Page(items=items[:limit], next_cursor=next_cursor([item.name for item in items], limit))

    def delete(self, workspace: str, name: str) -> None:
        with self._locked(workspace, name) as (connection, _):
            connection.execute(series.delete().filter_by(workspace=workspace, name=name))
            connection.execute(periods.delete().filter_by(workspace=workspace, series=name))
            self._alert_log(workspace, name).delete(connection)

    def compare(self, workspace: str, name: str, period: str, other: str) -> Comparison:
        with self._locked(workspace, name) as (connection, _):
            figures = _read_figures(connection, workspace, name)
        for wanted in (period, other):
            if wanted not in figures:
                raise not_found("period", wanted)
        return compare_figures(figures[period], figures[other])

    def set_rules(self, workspace: str, name: str, rules: Rules) -> None:
        """Rules may be set before the first job, which is then checked against them."""
        with self._database.transaction(lock=_lock_name(workspace, name)) as connection:
            if classes := self._lock_or_create(connection, workspace, name)["classes"]:
                figures = _read_figures(connection, workspace, name)
                # Until a job has succeeded, the kind of label is unknown. A number admits every kind of rule.
                check_rules(rules.rules, classes, label_kind_of(figures) if figures else "number")
            _update(connection, workspace, name, rules=rules.model_dump())
            self._review_alerts(connection, workspace, name, rules)

    def delete_period(self, workspace: str, name: str, period: str) -> None:
        with self._locked(workspace, name) as (connection, row):
            delete = periods.delete().filter_by(workspace=workspace, series=name, period=_checked_key(period))
            if not connection.execute(delete).rowcount:
                raise not_found("period", period)
            self._review_alerts(connection, workspace, name, _rules_of(row))

    def check_labels(self, connection: Connection, workspace: str, name: str, labels: Labels) -> None:
        """Refuse a new job whose classes do not fit the rules or the periods. With no periods, its classes are kept."""
        row = self._lock_or_create(connection, workspace, name)
        check_rules(_rules_of(row).rules, labels.classes, labels.kind)
        any_period = connection.scalar(select(periods.c.figures).filter_by(workspace=workspace, series=name).limit(1))
        if any_period:
            kinds = (labels.kind, Figures.model_validate(any_period).label_kind)
            require_same_classes(labels.classes, row["classes"], "its series", kinds)
        else:
            _update(connection, workspace, name, classes=in_reading_order(labels.classes))

    def taken_periods(self, connection: Connection, workspace: str, name: str) -> set[str]:
        """The periods that exist, and those that a queued or running job will make."""
        self._database.lock(connection, _lock_name(workspace, name))
        existing = select(periods.c.period).filter_by(workspace=workspace, series=name)
        coming = select(jobs.c.period).filter_by(workspace=workspace, series=name).where(jobs.c.state.in_(LIVE_STATES))
        return set(connection.scalars(existing.union(coming)))

    def audited_job_without_digest(self, key: PeriodKey) -> JobRecord | None:
        """For an audited period from before digests were stored: a job whose target holds its rows."""
        with self._database.transaction(lock=_lock_name(key.workspace, key.series)) as connection:
            period = read_period(connection, key)
            if period is None or period["rows_digest"]:
                return None
            its_jobs = select(audits.c.job).where(is_audit_of(period))
            row = connection.execute(select(jobs).where(jobs.c.id.in_(its_jobs))).mappings().first()
        return JobRecord.model_validate(dict(row)) if row else None

    def set_digest(self, key: PeriodKey, digest: str) -> None:
        self._database.run(periods.update().filter_by(**key._asdict(), rows_digest=None).values(rows_digest=digest))

    def record_period(self, connection: Connection, job: JobRecord, result: Result) -> Notice | None:
        """Store the figures of a job that has just succeeded, or return a warning if that would drop labels.

        Of two jobs for one period, the one that was submitted later stays.
        """
        if job.series is None:
            return None
        if job.audit:
            # A label that comes at this moment must either be read here, or find the period.
            self._database.lock(connection, f"audit/{job.audit}")
        key = PeriodKey.of(job)
        self._database.lock(connection, _lock_name(key.workspace, key.series))
        current = read_period(connection, key)
        if current and current["job"] > job.id:
            return None
        try:
            require_labels_kept(connection, job)
        except ConflictError:
            message = (
                f"The period {quoted([key.period])} got labels of other rows while this job waited, and was left as it "
                "is. To take its place all the same, run the job again with `replace`."
            )
            return Notice(code="period_kept", message=message)
        put_period(connection, job, result)
        self._renew_period(connection, key)
        return None

    def record_labels(self, connection: Connection, workspace: str, source_ids: Sequence[str]) -> None:
        """Renew the periods that an audit counts for. `source_ids` are its id and its job's."""
        # All ids have one length, so an id that is found in the text of a list is an item of that list.
        matches = [cast(periods.c.label_sources, Text).contains(source_id) for source_id in source_ids]
        query = select(periods.c.series, periods.c.period).filter_by(workspace=workspace).where(or_(*matches))
        # Locks are always taken in one order.
        for name, period in sorted(connection.execute(query)):
            self._database.lock(connection, _lock_name(workspace, name))
            self._renew_period(connection, PeriodKey(workspace, name, period))

    def _renew_period(self, connection: Connection, key: PeriodKey) -> None:
        period = read_period(connection, key)
        if period is None:  # It was deleted while this waited for the lock.
            return
        rules = _rules_of(self._lock_or_create(connection, key.workspace, key.series))
        figures = renew_figures(connection, period)
        _update(connection, key.workspace, key.series, classes=figures.classes)
        self._review_alerts(connection, key.workspace, key.series, rules, key.period)

    def _lock_or_create(self, connection: Connection, workspace: str, name: str) -> RowMapping:
        self._database.lock(connection, _lock_name(workspace, name))
        if row := _read_row(connection, workspace, name):
            return row
        insert = series.insert().values(workspace=workspace, name=name, created_at=self._database.now, classes=[])
        return connection.execute(insert.returning(series)).mappings().one()

    @contextmanager
    def _locked(self, workspace: str, name: str) -> Iterator[tuple[Connection, RowMapping]]:
        """A transaction that holds the lock of an existing series, and that series' row."""
        with self._database.transaction(lock=_lock_name(workspace, _checked_key(name))) as connection:
            row = _read_row(connection, workspace, name)
            if row is None:
                raise not_found("series", name)
            yield connection, row

    def _alert_log(self, workspace: str, name: str) -> AlertLog:
        return AlertLog(self._database, workspace, "series", name)

    def _review_alerts(
        self, connection: Connection, workspace: str, name: str, rules: Rules, changed_period: str | None = None
    ) -> None:
        log = self._alert_log(workspace, name)
        before = log.read(connection)
        figures = _read_figures(connection, workspace, name) if rules.rules else {}
        after = review_series(rules.rules, figures, before, changed_period)
        log.write(connection, before, after, rules.webhook)


def _read_row(connection: Connection, workspace: str, name: str) -> RowMapping | None:
    return connection.execute(select(series).filter_by(workspace=workspace, name=name)).mappings().first()


def _update(connection: Connection, workspace: str, name: str, **values: Any) -> None:
    connection.execute(series.update().filter_by(workspace=workspace, name=name).values(values))


def _read_figures(connection: Connection, workspace: str, name: str) -> dict[str, Figures]:
    rows = connection.execute(select(periods).filter_by(workspace=workspace, series=name))
    return {row.period: Figures.model_validate(row.figures) for row in rows}


def _rules_of(row: RowMapping) -> Rules:
    return Rules.model_validate(row["rules"]) if row["rules"] else NO_RULES


def _lock_name(workspace: str, name: str) -> str:
    return f"series/{workspace}/{name}"


def _checked_key(text: str) -> str:
    """Text from a URL may hold characters that PostgreSQL refuses, so it is checked before it reaches a query."""
    try:
        return KEY.validate_python(text)
    except ValidationError as error:
        raise not_found("series or period", text) from error
