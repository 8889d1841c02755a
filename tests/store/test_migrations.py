from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from reprior.core.errors import UnavailableError
from reprior.core.settings import Settings
from reprior.store import Store
from reprior.store.tables import metadata


def test_racing_starts_make_exactly_the_tables_that_the_code_uses(backend, tmp_path):
    stores = [Store(Settings(data_dir=tmp_path, **backend)) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(Store.migrate, stores))
    with stores[0].database.transaction(lock="migrations") as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    assert stores[0].readiness() == {"database": None, "broker": None, "storage": None}
    for store in stores:
        store.close()


def test_a_database_from_a_newer_version_is_refused(store):
    store.database.run(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UnavailableError, match="newer Reprior"):
        store.migrate()
