"""Copy the records between two databases, of which one is a backup's SQLite file.

The copy has the schema of the original, however old. So a new Reprior can back up a database before it migrates it,
and can restore it for the old Reprior.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import JSON, Connection, MetaData, Table, inspect, select

from reprior.core.settings import Settings
from reprior.store import tables
from reprior.store.attempts import REQUEUED
from reprior.store.database import Database, schema_revision
from reprior.store.folders import Folder

SCHEMA_TABLE = "alembic_version"
# These describe the database and its processes. A copy has its own.
NOT_COPIED = {SCHEMA_TABLE, tables.installation.name, tables.workers.name}
# A row may hold a result or a stream's state of some megabytes.
BATCH_ROWS = 100


@contextmanager
def database_in(folder: Path) -> Iterator[Database]:
    """The SQLite database of a data folder. Once the block has ended, all of it is in one file."""
    with closing(Database(Settings(data_dir=folder, database_url=None), Folder(folder, create=True))) as database:
        yield database


def copy_records(source: Database, target: Database) -> None:
    """Replace all of the target's records with those that the source has at one moment, in one transaction."""
    with source.snapshot() as reading, target.transaction(lock="migrations") as writing:
        tables.metadata.drop_all(writing)
        Table(SCHEMA_TABLE, MetaData()).drop(writing, checkfirst=True)
        target.upgrade(writing, schema_revision(reading) or "head")
        # PostgreSQL may also hold other programs' tables, which the SQLite file does not have.
        for name in sorted(_copied_tables(reading) & _copied_tables(writing)):
            insert = _reflected(writing, name).insert()
            query = select(_reflected(reading, name)).execution_options(yield_per=BATCH_ROWS)
            for rows in reading.execute(query).mappings().partitions():
                writing.execute(insert, [dict(row) for row in rows])
        # A running job starts again, since neither its worker nor its finished fits come along.
        writing.execute(tables.jobs.update().filter_by(state="running").values(**REQUEUED, fraction=0, checkpoints={}))


def has_records(database: Database) -> bool:
    with database.snapshot() as connection:
        names = _copied_tables(connection) & tables.metadata.tables.keys()
        return any(connection.scalar(select(1).select_from(tables.metadata.tables[name]).limit(1)) for name in names)


def _copied_tables(connection: Connection) -> set[str]:
    return set(inspect(connection).get_table_names()) - NOT_COPIED


def _reflected(connection: Connection, name: str) -> Table:
    table = Table(name, MetaData(), autoload_with=connection)
    for column in table.columns:
        if isinstance(column.type, JSON):
            column.type = tables.Json  # Otherwise a NULL would be written as the JSON text `null`.
    return table
