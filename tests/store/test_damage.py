"""A stored file that is not what was written gives no result."""

import shutil

import pytest

from reprior.core.errors import UnavailableError
from reprior.core.settings import Settings
from reprior.store import Store, keys
from reprior.store.checksums import SUFFIX
from reprior.store.datasets import opened
from reprior.store.verification import verify
from tests.support.jobs import upload

HARMS = {"cut": lambda data: data[: len(data) // 2], "flipped": lambda data: data[:-9] + b"7" + data[-8:]}


def harm(store, key, change=HARMS["cut"]):
    files = store.blobs._files
    path = store.blobs._path(key)
    files.pipe_file(path, change(files.cat_file(path)))


def rows_of(store, dataset):
    with opened(store.blobs, dataset, None, store.settings) as rows:
        return len(rows)


def test_every_way_of_reading_finds_damage(store):
    for name, change in HARMS.items():
        store.blobs.write_bytes(f"a/{name}", bytes(1000))
        harm(store, f"a/{name}", change)
        for read in store.blobs.open, store.blobs.read_bytes, lambda key: store.blobs.local_copy(key).__enter__():
            with pytest.raises(UnavailableError, match="is damaged"):
                read(f"a/{name}")


def test_verify_names_what_is_damaged_or_missing(store):
    datasets = [upload(store) for _ in range(5)]
    whole, cut, gone, old, old_and_cut = datasets
    for dataset in old, old_and_cut:
        store.blobs.discard(keys.upload(dataset.id) + SUFFIX)
    for dataset in cut, old_and_cut:
        harm(store, keys.upload(dataset.id))
        with pytest.raises(UnavailableError, match="is damaged"):
            rows_of(store, dataset)
    store.blobs.discard(keys.upload(gone.id))
    assert rows_of(store, whole) == rows_of(store, old) == 120
    states = {finding.key: finding.state for finding in verify(store)}
    assert [states[keys.upload(each.id)] for each in datasets] == ["ok", "damaged", "missing", "unchecked", "damaged"]


def test_a_moved_data_folder_is_not_made_again(tmp_path):
    store = Store(Settings(data_dir=tmp_path / "old"))
    store.migrate()
    dataset = upload(store)
    shutil.move(tmp_path / "old", tmp_path / "new")
    for action in lambda: upload(store), store.database.check, lambda: store.blobs.write_bytes("a/b", b"c"):
        with pytest.raises(UnavailableError, match="has been moved"):
            action()
    assert not (tmp_path / "old").exists()
    assert rows_of(Store(Settings(data_dir=tmp_path / "new")), dataset) == 120


@pytest.mark.slow
def test_s3_tells_a_failed_delete_and_keeps_no_parts_of_a_failed_upload(tmp_path, s3, monkeypatch):
    blobs = Store(Settings(data_dir=tmp_path, storage_url=s3.new_storage())).blobs
    files = blobs._files
    bucket, key, _ = files.split_path(blobs._path("a/large"))
    blobs.write_bytes("a/kept", b"kept")

    def refuse(*arguments):
        raise PermissionError("Access Denied")

    def begin_and_fail(*arguments):
        files.call_s3("create_multipart_upload", Bucket=bucket, Key=key)
        assert files.call_s3("list_multipart_uploads", Bucket=bucket, Prefix=key)["Uploads"]
        raise ConnectionError

    monkeypatch.setattr(files, "rm_file", refuse)
    monkeypatch.setattr(files, "put_file", begin_and_fail)
    assert not blobs.discard("a") and blobs.exists("a/kept")
    with pytest.raises(UnavailableError):
        blobs.write_bytes("a/large", b"large")
    assert not files.call_s3("list_multipart_uploads", Bucket=bucket, Prefix=key).get("Uploads")
