"""A backup as the manual describes it: the database first, then the files, while the service runs."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from reprior.core.settings import Settings
from reprior_service.app import create_app
from tests.service.samples import created
from tests.service.served import linear, serve
from tests.store.working import publish
from tests.support.jobs import WORKSPACE, assert_one_right_result, submit
from tests.support.servers import find_program

pytestmark = pytest.mark.slow
ROWS = {"instances": [[0, 3]]}


def api_of(site):
    return TestClient(create_app(Settings(**site.settings)), base_url="http://localhost")


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_restored_backup_serves_what_it_held_and_finishes_its_jobs(install, request, tmp_path, database):
    postgres = request.getfixturevalue("postgres") if database == "postgres" else None
    old_url = postgres.new_database() if postgres else None
    new_url = postgres.new_database() if postgres else None
    old = install(database_url=old_url)
    done_id = submit(old.store).id
    publish(old.store, old.store.attempts.claim("worker").job)
    done = old.store.jobs.get(WORKSPACE, done_id)
    waiting = submit(old.store)
    backup = tmp_path / "backup"
    backup.mkdir()

    with api_of(old) as api:
        stream = created(api.post("/v1/streams", json={"model": serve(old.store, linear()).id}))
        api.post(f"/v1/streams/{stream}/predict", json=ROWS).raise_for_status()
        if postgres:
            subprocess.run([find_program("pg_dump"), "-Fc", "-f", tmp_path / "dump", old_url], check=True)
            subprocess.run([find_program("pg_restore"), "-d", new_url, tmp_path / "dump"], check=True)
        else:
            with closing(sqlite3.connect(old.settings["data_dir"] / "reprior.db")) as connection:
                connection.execute("VACUUM INTO ?", [str(backup / "reprior.db")])
        shutil.copytree(old.settings["data_dir"] / "files", backup / "files")
        next_step = api.post(f"/v1/streams/{stream}/predict", json=ROWS).raise_for_status().json()
        artifact = api.get(f"/v1/models/{done.result.model_id}/artifact").raise_for_status().content
    shutil.rmtree(old.settings["data_dir"])

    new = install(database_url=new_url, data_dir=backup)
    new.start_worker()
    with api_of(new) as api:
        assert api.post(f"/v1/streams/{stream}/predict", json=ROWS).json() == next_step
        assert api.get(f"/v1/models/{done.result.model_id}/artifact").content == artifact
    assert_one_right_result(new.store, waiting)
    assert new.store.jobs.get(WORKSPACE, done.id) == done
    assert new.store.jobs.output_parquet(done, "weights") == b"weights 1"
