"""Series. Each period keeps its own figures, and so outlives its job."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection, RowMapping, Select, func, select

from reprior.core.answers import Page, SeriesSummary
from reprior.core.audits import AuditEstimate, AuditState
from reprior.core.ordered import Labels
from reprior.core.series import Comparison, Figures, Key, Rules, SeriesFigures
from reprior.io.cells.categories import in_reading_order
from reprior.series.alerts import check_rules, review_series
from reprior.series.change import compare_figures, figures_of, label_kind_of, periods_of, require_same_classes
from reprior.store.alerts import AlertLog
from reprior.store.collection import next_cursor
from reprior.store.database import Database
from reprior.store.records import JobRecord
from reprior.store.references import not_found
from reprior.store.tables import alerts, audits, periods, series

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

    def record_period(self, connection: Connection, job: JobRecord, has_just_succeeded: bool) -> None:
        """Store the figures of a job that has succeeded, or whose audits have changed.

        Of two jobs for one period, the one that was submitted later stays.
        """
        if job.series is None or job.result is None:
            return
        self._database.lock(connection, _lock_name(job.workspace, job.series))
        period_key = {"workspace": job.workspace, "series": job.series, "period": job.period}
        current_job_id = connection.scalar(select(periods.c.job).filter_by(**period_key))
        takes_over = has_just_succeeded and (current_job_id is None or job.id > current_job_id)
        if current_job_id != job.id and not takes_over:
            return
        rules = _rules_of(self._lock_or_create(connection, job.workspace, job.series))
        figures = figures_of(job.result, fullest_audit(connection.scalars(audit_states(job))))
        connection.execute(periods.delete().filter_by(**period_key))
        connection.execute(periods.insert().values(**period_key, job=job.id, figures=figures.model_dump(mode="json")))
        _update(connection, job.workspace, job.series, classes=figures.classes)
        self._review_alerts(connection, job.workspace, job.series, rules, job.period)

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


def audit_states(job: JobRecord) -> Select:
    return select(audits.c.state).filter_by(workspace=job.workspace, job=job.id)


def fullest_audit(states: Iterable[dict]) -> AuditEstimate | None:
    """The estimate of the audit with the most labels."""
    fullest = max(states, key=lambda state: state["labeled"], default=None)
    return AuditState.model_validate(fullest).estimate if fullest else None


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
