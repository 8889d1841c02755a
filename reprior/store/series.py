"""Series. Each period keeps its own figures, and so outlives its job."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime

from pydantic import BaseModel, TypeAdapter, ValidationError
from sqlalchemy import Connection, RowMapping, Select, func, select

from reprior.core.audits import AuditEstimate, AuditState
from reprior.core.ordered import Labels
from reprior.core.series import Comparison, Figures, Key, Rules, SeriesFigures
from reprior.io.cells.categories import in_reading_order
from reprior.series.alerts import check_rules, review_series
from reprior.series.change import compare_figures, figures_of, label_kind_of, periods_of, require_same_classes
from reprior.store.alerts import AlertLog
from reprior.store.collection import not_found
from reprior.store.database import Database
from reprior.store.records import JobRecord, Page
from reprior.store.tables import alerts, audits, periods, series

NO_RULES = Rules(rules=[])
KEY: TypeAdapter[str] = TypeAdapter(Key)


class SeriesSummary(BaseModel):
    name: str
    created_at: datetime
    classes: list[str]
    period_count: int
    firing_alerts: int


class AllSeries:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, workspace: str, name: str) -> SeriesFigures:
        with self._existing(workspace, name) as (connection, row):
            figures, jobs = _periods(connection, workspace, name)
            found = AlertLog(workspace, "series", name).read(connection)
        return SeriesFigures(
            name=name,
            classes=row["classes"],
            label_kind=label_kind_of(figures),
            periods=periods_of(figures, jobs),
            alerts=found,
            **dict(_rules(row)),
        )

    def list(self, workspace: str, limit: int = 100, cursor: str | None = None) -> Page[SeriesSummary]:
        """In the order of their names."""
        count = select(func.count()).where(periods.c.workspace == workspace, periods.c.series == series.c.name)
        firing = (
            select(func.count())
            .select_from(alerts)
            .filter_by(workspace=workspace, kind="series", owner=series.c.name, state="firing")
        )
        query = select(
            series, count.scalar_subquery().label("period_count"), firing.scalar_subquery().label("firing_alerts")
        )
        query = query.where(series.c.workspace == workspace, *([series.c.name > _key(cursor)] if cursor else []))
        items = [SeriesSummary(**row) for row in self._database.run(query.order_by(series.c.name).limit(limit + 1))]
        return Page(items[:limit], items[limit - 1].name if len(items) > limit else None)

    def compare(self, workspace: str, name: str, period: str, other: str) -> Comparison:
        with self._existing(workspace, name) as (connection, _):
            figures = _periods(connection, workspace, name)[0]
        if missing := [each for each in (period, other) if each not in figures]:
            raise not_found("period", missing[0])
        return compare_figures(figures[period], figures[other])

    def set_rules(self, workspace: str, name: str, rules: Rules) -> None:
        """They may come before the first job, which is then checked against them."""
        with self._database.transaction(lock=_lock(workspace, name)) as connection:
            if classes := self._opened(connection, workspace, name)["classes"]:
                figures = _periods(connection, workspace, name)[0]
                # Until a job has succeeded, the kind of its label is not known here.
                check_rules(rules.rules, classes, label_kind_of(figures) if figures else "number")
            connection.execute(
                series.update().filter_by(workspace=workspace, name=name).values(rules=rules.model_dump())
            )
            self._review(connection, workspace, name, rules, None)

    def delete(self, workspace: str, name: str) -> None:
        with self._existing(workspace, name) as (connection, _):
            connection.execute(series.delete().filter_by(workspace=workspace, name=name))
            connection.execute(periods.delete().filter_by(workspace=workspace, series=name))
            AlertLog(workspace, "series", name).delete(connection)

    def delete_period(self, workspace: str, name: str, period: str) -> None:
        with self._existing(workspace, name) as (connection, row):
            if not connection.execute(
                periods.delete().filter_by(workspace=workspace, series=name, period=_key(period))
            ).rowcount:
                raise not_found("period", period)
            self._review(connection, workspace, name, _rules(row), None)

    def admit(self, connection: Connection, workspace: str, name: str, labels: Labels) -> None:
        """For a job that is being queued. Raises if its classes are not those of the periods, or of the rules."""
        row = self._opened(connection, workspace, name)
        check_rules(_rules(row).rules, *labels)
        if earlier := connection.scalar(select(periods.c.figures).filter_by(workspace=workspace, series=name).limit(1)):
            kinds = labels.kind, Figures.model_validate(earlier).label_kind
            require_same_classes(labels.classes, row["classes"], "its series", kinds)
        else:
            connection.execute(
                series.update()
                .filter_by(workspace=workspace, name=name)
                .values(classes=in_reading_order(labels.classes))
            )

    def record(self, connection: Connection, job: JobRecord, is_new: bool) -> None:
        """For a job that has just succeeded, or whose audits have changed. Of two for one period, the later stays."""
        if job.series is None or job.result is None:
            return
        self._database.lock(connection, _lock(job.workspace, job.series))
        place = {"workspace": job.workspace, "series": job.series, "period": job.period}
        holder = connection.scalar(select(periods.c.job).filter_by(**place))
        if not (holder == job.id or (is_new and job.id > (holder or ""))):
            return
        rules = _rules(self._opened(connection, job.workspace, job.series))
        figures = figures_of(job.result, fullest_audit(connection.scalars(audit_states(job))))
        connection.execute(periods.delete().filter_by(**place))
        connection.execute(periods.insert().values(**place, job=job.id, figures=figures.model_dump(mode="json")))
        connection.execute(
            series.update().filter_by(workspace=job.workspace, name=job.series).values(classes=figures.classes)
        )
        self._review(connection, job.workspace, job.series, rules, job.period)

    def _opened(self, connection: Connection, workspace: str, name: str) -> RowMapping:
        self._database.lock(connection, _lock(workspace, name))
        if row := connection.execute(select(series).filter_by(workspace=workspace, name=name)).mappings().first():
            return row
        insert = series.insert().values(workspace=workspace, name=name, created_at=self._database.now, classes=[])
        return connection.execute(insert.returning(series)).mappings().one()

    @contextmanager
    def _existing(self, workspace: str, name: str) -> Iterator[tuple[Connection, RowMapping]]:
        with self._database.transaction(lock=_lock(workspace, _key(name))) as connection:
            if not (
                row := connection.execute(select(series).filter_by(workspace=workspace, name=name)).mappings().first()
            ):
                raise not_found("series", name)
            yield connection, row

    def _review(self, connection: Connection, workspace: str, name: str, rules: Rules, changed: str | None) -> None:
        log = AlertLog(workspace, "series", name)
        before = log.read(connection)
        readings = _periods(connection, workspace, name)[0] if rules.rules else {}
        log.write(
            connection, before, review_series(rules.rules, readings, before, changed), rules.webhook, self._database.now
        )


def audit_states(job: JobRecord) -> Select:
    return select(audits.c.state).filter_by(workspace=job.workspace, job=job.id)


def fullest_audit(states: Iterable[dict]) -> AuditEstimate | None:
    """The estimate of the audit with the most labels."""
    fullest = max(states, key=lambda state: state["labeled"], default=None)
    return AuditState.model_validate(fullest).estimate if fullest else None


def _periods(connection: Connection, workspace: str, name: str) -> tuple[dict[str, Figures], dict[str, str]]:
    """Each period's figures, and its job."""
    rows = connection.execute(select(periods).filter_by(workspace=workspace, series=name)).all()
    return {row.period: Figures.model_validate(row.figures) for row in rows}, {row.period: row.job for row in rows}


def _rules(row: RowMapping) -> Rules:
    return Rules.model_validate(row["rules"]) if row["rules"] else NO_RULES


def _lock(workspace: str, name: str) -> str:
    return f"series/{workspace}/{name}"


def _key(text: str) -> str:
    """Text from a URL that can be no key must not reach a query."""
    try:
        return KEY.validate_python(text)
    except ValidationError as error:
        raise not_found("series or period", text) from error
