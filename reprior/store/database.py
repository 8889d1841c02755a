"""SQLite or PostgreSQL, with the same clock, locks and errors."""

import logging
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Double,
    Executable,
    RowMapping,
    create_engine,
    exc,
    func,
    literal_column,
    make_url,
    select,
    text,
)

from reprior.core.errors import UnavailableError
from reprior.core.installs import importing_for
from reprior.core.settings import Settings
from reprior.store.folders import Folder, disk_full, read_only
from reprior.store.tables import installation

if TYPE_CHECKING:
    from alembic.config import Config

log = logging.getLogger(__name__)
# The seconds since the epoch. Leases and times use the database's clock, since the machines' own may differ.
CLOCKS = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400.0)",
    "postgresql": "CAST(extract(epoch FROM clock_timestamp()) AS double precision)",
}
BUSY_SECONDS = 30
SQLITE_TIMEOUTS = {"timeout": BUSY_SECONDS}
POSTGRESQL_TIMEOUTS = {"connect_timeout": 5, "tcp_user_timeout": 15_000}
POSTGRESQL_DISK_FULL = "53100"


def use_write_ahead_log(path: Path) -> None:
    # SQLite does not wait for its lock when it changes the journal mode, so processes take turns.
    try:
        with FileLock(f"{path}.lock"), closing(sqlite3.connect(path, timeout=BUSY_SECONDS)) as connection:
            connection.execute("PRAGMA journal_mode=WAL")
    except (OSError, sqlite3.Error) as error:
        raise UnavailableError("database_unavailable", f"The database {path} cannot be opened: {error}.") from error


class Database:
    def __init__(self, settings: Settings, data_folder: Folder) -> None:
        url = _url(settings)
        self._is_sqlite = url.get_backend_name() == "sqlite"
        # Each use checks the folder. If it moved to another disk, open connections would write to a deleted file.
        self._folder = data_folder if settings.database_url is None else None
        if self._is_sqlite:
            use_write_ahead_log(Path(str(url.database)))
        timeouts = SQLITE_TIMEOUTS if self._is_sqlite else POSTGRESQL_TIMEOUTS
        with importing_for("PostgreSQL", "Install the extra `postgres`"):
            self._engine = create_engine(url, connect_args=timeouts, pool_pre_ping=True, hide_parameters=True)
        self.now: ColumnElement[float] = literal_column(CLOCKS[url.get_backend_name()], Double)

    def run(self, statement: Executable) -> Sequence[RowMapping]:
        """Run one statement that commits by itself, so that a process which freezes holds no lock."""
        with self._in_use(), self._engine.connect() as connection:
            result = connection.execution_options(isolation_level="AUTOCOMMIT").execute(statement)
            return result.mappings().all() if result.returns_rows else []

    def first(self, statement: Executable) -> RowMapping | None:
        rows = self.run(statement)
        return rows[0] if rows else None

    @contextmanager
    def transaction(self, lock: str) -> Iterator[Connection]:
        """Transactions that name the same lock run one after another."""
        with self._in_use(), self._engine.begin() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '20s'")
                self.lock(connection, lock)
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection that reads the database as it is at one moment, and holds up no writer."""
        with self._in_use(), self._engine.connect() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield connection

    def lock(self, connection: Connection, name: str) -> None:
        """Take one more lock, to the end of the transaction. On SQLite a transaction has the only one already."""
        if not self._is_sqlite:
            connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(f"reprior/{name}".encode()))))

    def in_workspace(self, workspace: str) -> AbstractContextManager[Connection]:
        """A transaction for a change that makes or breaks a reference between a workspace's objects."""
        return self.transaction(lock=f"workspace/{workspace}")

    def upgrade(self, connection: Connection, revision: str = "head") -> None:
        """Migrate to that revision of the schema."""
        from alembic import command

        with _migrations(connection) as config:
            command.upgrade(config, revision)

    def revision(self) -> str | None:
        """The revision of the schema, or None before the first migration. Raises for that of a newer Reprior."""
        from alembic.script import ScriptDirectory

        with self.snapshot() as connection, _migrations(connection) as config:
            revision = schema_revision(connection)
            ScriptDirectory.from_config(config).get_revisions(revision or "base")
        return revision

    def require_reachable(self) -> None:
        """For the start of a process. Only the operator sees this message, so it may name the host."""
        try:
            self._engine.connect().close()
        except exc.DBAPIError as error:
            first_line = str(error.orig).partition("\n")[0]
            cause = " ".join(first_line.split())
            message = f"The database does not answer ({cause}). Check REPRIOR_DATABASE_URL, and that it runs."
            raise UnavailableError("database_unavailable", message) from error

    def faults(self) -> list[str]:
        """What SQLite finds wrong with its own file."""
        if not self._is_sqlite:
            return []
        try:
            rows = self.run(text("PRAGMA quick_check"))
        except exc.DatabaseError as error:  # The damage is too great even for the check.
            return [str(error.orig)]
        return [row["quick_check"] for row in rows if row["quick_check"] != "ok"]

    def check(self) -> None:
        self.run(select(installation))

    def close(self) -> None:
        self._engine.dispose()

    def _in_use(self) -> AbstractContextManager[None]:
        if self._folder:
            self._folder.require()
        return _translated_errors()


def schema_revision(connection: Connection) -> str | None:
    from alembic.runtime.migration import MigrationContext

    return MigrationContext.configure(connection).get_current_revision()


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / "reprior.db"))
    scheme = settings.database_url.partition("://")[0]
    if scheme not in ("sqlite", "postgres", "postgresql", "postgresql+psycopg"):
        raise UnavailableError("bad_setting", "REPRIOR_DATABASE_URL must start with postgresql:// or sqlite:///.")
    try:
        url = make_url(settings.database_url)
    except (exc.ArgumentError, ValueError) as error:
        raise UnavailableError(
            "bad_setting", "REPRIOR_DATABASE_URL is no URL. Check its port and its password."
        ) from error
    return url if scheme == "sqlite" else url.set(drivername="postgresql+psycopg")


@contextmanager
def _migrations(connection: Connection) -> Iterator["Config"]:
    from alembic.config import Config  # Alembic is slow to import, and seldom needed.
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "reprior.store:migrations")
    try:
        yield config
    except CommandError as error:
        raise UnavailableError(
            "database_version", f"A newer Reprior wrote this database ({error}). Upgrade, or restore a backup."
        ) from error


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError) as error:
        cause = getattr(error, "orig", error)
        log.warning("The database failed: %s", cause)
        sqlite_error = getattr(cause, "sqlite_errorname", "")
        if sqlite_error == "SQLITE_FULL" or getattr(cause, "sqlstate", None) == POSTGRESQL_DISK_FULL:
            raise disk_full() from error
        if sqlite_error.startswith("SQLITE_READONLY"):
            raise read_only() from error
        raise UnavailableError("database_unavailable", "The database does not answer. Try again shortly.") from error
