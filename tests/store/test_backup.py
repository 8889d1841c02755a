"""The steps in docs/operations.md: the database first, then the files, while the service runs."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import httpx
import pytest

from tests.service.samples import created
from tests.support.jobs import assert_one_right_result, finished, submit
from tests.support.servers import find_program

ROWS = {"instances": [{"a": 3, "b": 3}]}


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_restored_backup_serves_what_it_held_and_finishes_its_jobs(install, request, tmp_path, database):
    postgres = request.getfixturevalue("postgres") if database == "postgres" else None
    urls = [postgres and postgres.new_database() for _ in range(2)]
    old = install(database_url=urls[0])
    backup = tmp_path / "backup"
    worker = old.start_worker()
    client = httpx.Client(base_url=old.start_api().url, timeout=60, trust_env=False)
    done = finished(old.store, submit(old.store))
    worker.kill_all()
    waiting = submit(old.store)
    stream = created(client.post("/v1/streams", json={"model": done.result.model_id}))
    client.post(f"/v1/streams/{stream}/predict", json=ROWS).raise_for_status()

    backup.mkdir()
    if postgres:
        subprocess.run([find_program("pg_dump"), "-Fc", "-f", tmp_path / "dump", urls[0]], check=True)
        subprocess.run([find_program("pg_restore"), "-d", urls[1], tmp_path / "dump"], check=True)
    else:
        with closing(sqlite3.connect(old.settings["data_dir"] / "reprior.db")) as connection:
            connection.execute("VACUUM INTO ?", [str(backup / "reprior.db")])
    shutil.copytree(old.settings["data_dir"] / "files", backup / "files")
    next_step = client.post(f"/v1/streams/{stream}/predict", json=ROWS).json()
    old.kill_everything()
    shutil.rmtree(old.settings["data_dir"])

    new = install(database_url=urls[1], data_dir=backup)
    new.start_worker()
    client.base_url = new.start_api().url
    assert client.post(f"/v1/streams/{stream}/predict", json=ROWS).json() == next_step
    for job in (done, waiting):
        assert_one_right_result(new.store, job)
