"""One series, for the length of a transaction that holds its lock."""

from typing import Any, Self

from sqlalchemy import Connection, RowMapping, Select, Text, cast, select

from reprior.core.series import Rules
from reprior.series.joining import Members
from reprior.store.alerts import AlertLog
from reprior.store.database import Database
from reprior.store.histories import history_of
from reprior.store.periods import PeriodKey, add_evidence, read_period, renew_figures
from reprior.store.records import LIVE_STATES, new_id
from reprior.store.rules import stored_rules
from reprior.store.tables import jobs, periods, series


def lock_name(workspace: str, name: str) -> str:
    return f"series/{workspace}/{name}"


class LockedSeries:
    def __init__(self, database: Database, connection: Connection, row: RowMapping) -> None:
        self.connection = connection
        self.row = dict(row)
        self.alerts = AlertLog(database, row["workspace"], "series", row["name"])
        self._is_this = {"workspace": row["workspace"], "name": row["name"]}
        self._is_its = {"workspace": row["workspace"], "series": row["name"]}

    @classmethod
    def find(cls, database: Database, connection: Connection, workspace: str, name: str) -> Self | None:
        database.lock(connection, lock_name(workspace, name))
        row = connection.execute(select(series).filter_by(workspace=workspace, name=name)).mappings().first()
        return cls(database, connection, row) if row else None

    @classmethod
    def find_or_create(cls, database: Database, connection: Connection, workspace: str, name: str) -> Self:
        if found := cls.find(database, connection, workspace, name):
            return found
        insert = series.insert().values(
            workspace=workspace, name=name, id=new_id(), created_at=database.now, classes=[]
        )
        return cls(database, connection, connection.execute(insert.returning(series)).mappings().one())

    @property
    def rules(self) -> Rules:
        return stored_rules(self.row["rules"])

    def update(self, **values: Any) -> None:
        self.connection.execute(series.update().filter_by(**self._is_this).values(values))
        self.row |= values

    def delete(self) -> None:
        self.connection.execute(series.delete().filter_by(**self._is_this))
        self.connection.execute(periods.delete().filter_by(**self._is_its))
        self.alerts.delete(self.connection)

    def delete_period(self, period: str) -> bool:
        return bool(self.connection.execute(periods.delete().filter_by(**self._is_its, period=period)).rowcount)

    def figures(self) -> dict[str, str]:
        """As JSON, for each period that has any."""
        query = select(periods.c.period, cast(periods.c.figures, Text)).filter_by(**self._is_its)
        return {period: text for period, text in self.connection.execute(query) if text}

    def origins(self) -> dict[str, dict[str, str | None]]:
        """Each period's `job` and `audit`."""
        rows = self.connection.execute(select(*periods.c["period", "job", "audit"]).filter_by(**self._is_its))
        return {row.period: {"job": row.job, "audit": row.audit} for row in rows}

    def taken_periods(self) -> set[str]:
        return set(self.connection.scalars(self._existing().union(self._coming())))

    def members(self) -> Members | None:
        """None while it has no period and awaits none. Anything may then join it."""
        of_jobs = self._existing().where(periods.c.job.is_not(None))
        has_jobs = self._has_any(of_jobs) or self._has_any(self._coming())
        if not (has_jobs or self._has_any(self._existing())):
            return None
        return Members(self.row["label_kind"], self.row["classes"], self.row["job_classes"] if has_jobs else None)

    def renew(self, period: str) -> None:
        """After a period's job or labels have changed."""
        add_evidence(self.connection, **self._is_its)
        row = read_period(self.connection, PeriodKey(**self._is_its, period=period))
        if row is None:  # It was deleted while this waited for the lock.
            return
        figures = renew_figures(self.connection, row)
        has_all_classes = figures is not None and set(figures.target_prior) == set(self.row["classes"])
        if self.rules.rules or not has_all_classes:
            self.review(period)

    def review(self, changed_period: str | None) -> None:
        """Bring its classes and its alerts up to date. With no `changed_period`, it is the rules that have changed."""
        history = history_of(self.row["workspace"], self.row["name"], self.figures())
        if history.classes:
            self.update(classes=history.classes, label_kind=history.label_kind)
        before = self.alerts.read(self.connection)
        after = history.review(self.rules.rules, before, changed_period)
        self.alerts.write(self.connection, before, after, self.rules.webhook)

    def _existing(self) -> Select:
        return select(periods.c.period).filter_by(**self._is_its)

    def _coming(self) -> Select:
        """The periods of the jobs that are queued or running."""
        query = select(jobs.c.period).filter_by(**self._is_its, series_id=self.row["id"])
        return query.where(jobs.c.state.in_(LIVE_STATES))

    def _has_any(self, query: Select) -> bool:
        return self.connection.scalar(query.limit(1)) is not None
