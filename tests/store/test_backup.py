"""`reprior backup` and `reprior restore`, between real databases and storages."""

import io
import json
import shutil
import sqlite3
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import Engine, event, select

from reprior.core.settings import Settings
from reprior.store import keys, tables
from reprior.store.upkeep import remove_orphans
from reprior_service.app import create_app
from tests.cli.commands import reprior
from tests.formats.test_formats import answers_in, assert_holds
from tests.service.objects import one_of_each
from tests.store.working import publish
from tests.support.jobs import WORKSPACE, row_of, submit, upload

pytestmark = pytest.mark.slow
FORMATS = Path(__file__).parents[1] / "formats"


def run(site, *arguments):
    variables = {f"REPRIOR_{name.upper()}": str(value) for name, value in site.settings.items()}
    return reprior(*arguments, **variables)


def succeed(site, *arguments):
    done = run(site, *arguments)
    assert done.returncode == 0, done.stderr


def api_of(site):
    return TestClient(create_app(Settings(**site.settings)), base_url="http://localhost")


def contents(store):
    """Every row and every file of the users'."""
    rows = {}
    for table in set(tables.metadata.sorted_tables) - {tables.installation, tables.workers}:
        # Python sees None both for NULL and for JSON's null, but queries tell them apart.
        nulls = [column.is_(None).label(f"no_{column.name}") for column in table.c]
        rows[table.name] = store.database.run(select(table, *nulls).order_by(*table.primary_key))
    return rows, {key: store.blobs.read_bytes(key) for key in store.blobs.keys("") if key != keys.INSTALLATION}


def finish_job(store):
    job = store.attempts.claim("worker", submit(store).id).job
    store.blobs.write_bytes(keys.output(job.id, job.attempt, "predictions"), b"predictions")
    publish(store, job)
    return job


@pytest.fixture
def backup(tmp_path):
    return Path(shutil.copy(FORMATS / "backup-1.zip", tmp_path / "backup.zip"))


def test_everything_moves_from_sqlite_and_a_folder_to_postgresql_and_s3_and_back(install, postgres, s3, tmp_path):
    first = install()
    with api_of(first) as api:
        stream = one_of_each(api)["stream_id"]
        rows = {"instances": [[0, 3]]}
        api.post(f"/v1/streams/{stream}/predict", json=rows, headers={"Idempotency-Key": "a"}).raise_for_status()
    finish_job(first.store)
    upload(first.store, workspace="other", name="nul \0 and 🐕")
    original = contents(first.store)
    second = install(database_url=postgres.new_database(), storage_url=s3.new_storage())
    third = install()

    succeed(first, "backup", tmp_path / "first.zip")
    succeed(second, "restore", tmp_path / "first.zip")
    succeed(second, "backup", tmp_path / "second.zip")
    succeed(third, "restore", tmp_path / "second.zip")

    assert contents(first.store) == contents(second.store) == contents(third.store) == original


def test_a_backup_is_of_one_moment_while_objects_come_and_go(install, backend, tmp_path):
    site = install(**backend)
    store = site.store
    doomed = upload(store)
    ending = store.attempts.claim("worker", submit(store).id).job
    running = store.attempts.claim("worker", submit(store).id).job
    store.attempts.renew(running, "fit", 0.5, {"fold-0": 1})
    store.blobs.write_bytes(keys.output(ending.id, ending.attempt, "predictions"), b"predictions")
    # After the datasets have been read, and before the jobs are.
    changes = [lambda: (store.datasets.delete(WORKSPACE, doomed.id), publish(store, ending)), lambda: submit(store)]

    def change_once_a_round(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO datasets") and "RETURNING" not in statement and changes:
            changes.pop(0)()

    event.listen(Engine, "before_cursor_execute", change_once_a_round)
    try:
        succeed(site, "backup", tmp_path / "backup.zip")
    finally:
        event.remove(Engine, "before_cursor_execute", change_once_a_round)
    restored = install()
    succeed(restored, "restore", tmp_path / "backup.zip")

    assert not changes
    succeed(restored, "verify")
    # The deletion made it read again. The job that came during that second reading is not there, nor are its datasets.
    jobs = restored.store.jobs.list(WORKSPACE).items
    assert {job.id: job.state for job in jobs} == {ending.id: "succeeded", running.id: "queued"}
    datasets = {dataset.id for dataset in restored.store.datasets.list(WORKSPACE).items}
    assert datasets == {dataset_id for job in jobs for dataset_id in job.dataset_ids}
    assert row_of(restored.store, running)["checkpoints"] == {}


def test_a_backup_replaces_no_file_unasked_and_goes_through_pipes(install, tmp_path, monkeypatch):
    site = install()
    upload(site.store)
    path = tmp_path / "backup.zip"
    path.write_text("last night's")
    assert run(site, "backup", path).returncode == 2
    assert path.read_text() == "last night's"
    succeed(site, "backup", path, "--replace")
    assert path.stat().st_mode & 0o077 == 0

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    restored = install()
    succeed(restored, "restore", "-")
    assert contents(restored.store) == contents(site.store)


def test_a_restore_replaces_nothing_unasked(install, backend, backup):
    site = install(**backend, orphan_seconds=1e-9)
    dataset = upload(site.store)
    remove_orphans(site.store)
    before = contents(site.store)
    assert "database is not empty" in run(site, "restore", backup).stderr
    assert "another installation's" in run(install(storage_url=site.store.blobs.url), "restore", backup).stderr
    site.store.workers.beat("worker", "host", "cpu")
    assert "Stop the API" in run(site, "restore", backup, "--replace").stderr
    assert contents(site.store) == before

    site.store.workers.retire("worker")
    succeed(site, "restore", backup, "--replace")
    site.store.migrate()
    assert (WORKSPACE, dataset.id) not in site.store.datasets.all_ids()
    remove_orphans(site.store)
    assert not site.store.blobs.exists(keys.upload(dataset.id))
    succeed(site, "verify")


def test_an_old_database_is_backed_up_and_restored_without_being_migrated(install, tmp_path):
    def dump(site):
        with closing(sqlite3.connect(site.settings["data_dir"] / "reprior.db")) as connection:
            return [connection.execute(f"SELECT * FROM {name}").fetchall() for name in ("alembic_version", "jobs")]

    old, restored = install(), install()
    shutil.unpack_archive(FORMATS / "1/data.zip", old.settings["data_dir"])
    before = dump(old)
    succeed(old, "backup", tmp_path / "backup.zip")
    succeed(restored, "restore", tmp_path / "backup.zip")
    assert dump(old) == dump(restored) == before


def test_a_backup_of_format_1_gives_the_answers_of_its_installation(install, backup):
    site = install()
    succeed(site, "restore", backup)
    answers = answers_in(FORMATS / "2")
    with api_of(site) as api:
        for path, expected in answers["get"].items():
            assert_holds(api.get(path).json(), expected)
        for path, expected in answers["post"].items():
            assert_holds(api.post(path, json={"instances": answers["instances"]}).json(), expected)


def test_lost_files_are_named_and_the_rest_is_backed_up(install, tmp_path):
    site = install()
    whole, damaged, missing = (keys.upload(upload(site.store).id) for _ in range(3))
    Path(site.store.blobs.url, damaged).write_text("other")
    site.store.blobs.discard(missing)
    done = run(site, "backup", tmp_path / "backup.zip")
    assert done.returncode == 1
    assert f"damaged: {damaged}" in done.stderr and f"missing: {missing}" in done.stderr
    restored = install()
    assert f"missing: {missing}" in run(restored, "restore", tmp_path / "backup.zip").stderr
    assert restored.store.blobs.keys("") == [whole]


def test_a_wrong_place_gives_no_empty_backup(install, tmp_path):
    for site in install(), install(database_url=f"sqlite:///{tmp_path}/new.db"):
        assert run(site, "backup", tmp_path / "backup.zip").returncode == 2
    assert not (tmp_path / "backup.zip").exists()


@pytest.mark.parametrize("fault", ["cut", "bit", "changed", "removed", "unfinished", "newer", "outside"])
def test_a_backup_that_is_not_whole_restores_nothing(install, backup, fault):
    with zipfile.ZipFile(backup) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["backup.json"])
    key = max(manifest["files"])
    if fault == "changed":
        members[f"files/{key}"] = members[f"files/{key}"][::-1]
    if fault == "removed":
        del members[f"files/{key}"]
    if fault == "newer":
        manifest["format_version"] = 2
    if fault == "outside":
        manifest["files"]["models/../../outside"] = manifest["files"][key]
        members["files/models/../../outside"] = members[f"files/{key}"]
    members["backup.json"] = json.dumps(manifest)
    if fault == "unfinished":
        del members["backup.json"]
    with zipfile.ZipFile(backup, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    if fault == "cut":
        backup.write_bytes(backup.read_bytes()[:-100])
    if fault == "bit":
        backup.write_bytes(backup.read_bytes().replace(b"SQLite format 3", b"SQLite format 2"))

    site = install()
    for flags in [], ["--check"]:
        done = run(site, "restore", backup, *flags)
        assert done.returncode == 2
        assert ("format 2" if fault == "newer" else "not a whole backup") in done.stderr
    assert not site.store.blobs.keys("")
    assert not site.store.datasets.all_ids()
