"""A dataset from a `uri`, which never leaves its workspace's prefix."""

import pytest

from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior.io.file_systems import Buckets, Disk
from reprior.io.locations import fetch
from reprior.io.reading import read_dataset
from tests.sources.lake import EVENTS, PETS, csv, write

KEYS = "red:red-key,blue:blue-key,grey:grey-key"
FILES = {f"red/events/{name}": content for name, content in EVENTS.items()} | {
    name: csv(PETS) for name in ("red/pets.csv", "red-old/pets.csv", "blue/pets.csv", "red/lent/pets.csv")
}


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.slow)])
def lake(request, tmp_path):
    """The address of a folder that holds FILES."""
    if request.param == "disk":
        return str(write(tmp_path / "lake", FILES))
    import s3fs

    address = request.getfixturevalue("s3").new_storage()
    s3fs.S3FileSystem(skip_instance_cache=True).pipe({f"{address}/{name}": file for name, file in FILES.items()})
    return address


def post(api, uri, workspace="red", **fields):
    parts = {name: (None, value) for name, value in {"uri": uri, **fields}.items()}
    return api.post("/v1/datasets", files=parts, headers={"Authorization": f"Bearer {workspace}-key"})


def test_a_file_a_folder_and_a_glob(open_api, lake):
    api = open_api(import_prefixes=f"{lake}/red")
    for path, rows in ("pets.csv", 120), ("events/month=2026-03/", 40), ("events/*-0[12]/*", 80), ("events", 120):
        dataset = post(api, f"{lake}/red/{path}").json()
        assert dataset["class_counts"] == {"cat": rows * 3 / 4, "dog": rows / 4}
        assert read_dataset(f"{lake}/red/{path}").class_counts == dataset["class_counts"]
    assert dataset["name"] == "events"
    assert [column["name"] for column in dataset["columns"]] == ["size", "label", "month"]
    again = api.post(f"/v1/datasets/{dataset['id']}/reread", json={"label_column": "month"}).json()
    assert again["class_counts"] == {"2026-01": 40, "2026-02": 40, "2026-03": 40}
    for path in "nothing", "nothing/", "event", "*.json":
        assert post(api, f"{lake}/red/{path}").json()["code"] == "no_such_file"


def test_no_spelling_leaves_the_prefix(open_api, lake):
    api = open_api(api_keys=KEYS, import_prefixes=f"red={lake}/red,blue={lake}/blue/,blue={lake}/red/lent/")
    outside = [
        *("blue/pets.csv", "blue/nothing", "red-old/pets.csv", "RED/pets.csv", ""),
        *("red/../blue/pets.csv", "red/%2e%2e/blue/pets.csv", "red/..\\blue/pets.csv", "red//../blue", "red/.."),
        *("red*/pets.csv", "*/pets.csv", "**", "red/*/../../blue/pets.csv", "red/..?versionId=1"),
        *("red/lent/pets.csv", "red/", "red/*/pets.csv"),
    ]
    for uri in [f"{lake}/{path}" for path in outside] + ["red/pets.csv", f"zip://pets.csv::{lake}/red/pets.csv"]:
        answer = post(api, uri)
        assert (answer.status_code, answer.json()["code"]) == (403, "uri_not_allowed"), uri
        assert "blue" not in answer.text
    assert post(api, f"{lake}/red/pets.csv", "grey").status_code == 403
    assert post(api, f"{lake}/red/pets.csv").status_code == 201
    assert post(api, f"{lake}/red/lent/", "blue").status_code == 201


def test_the_stored_files_are_no_ones_to_import(open_api, lake):
    api = open_api(import_prefixes=f"{lake},{lake}/stored/datasets", storage_url=f"{lake}/stored")
    stored = post(api, f"{lake}/red/pets.csv").json()["id"]
    for path in f"stored/datasets/{stored}/upload", "stored/datasets/*/upload", "s*/**/upload", "":
        assert post(api, f"{lake}/{path}").status_code == 403, path


def test_nothing_past_the_limit_is_fetched(open_api, lake, monkeypatch):
    for files in Disk, Buckets:
        monkeypatch.setattr(files, "blocks", lambda *_: pytest.fail("Bytes were fetched."))
    api = open_api(import_prefixes=lake, max_upload_bytes=max(map(len, EVENTS.values())) + 1)
    assert post(api, f"{lake}/red/events/").status_code == 413
    api = open_api(import_prefixes=lake, max_upload_bytes=len(csv(PETS)) - 1)
    assert post(api, f"{lake}/red/pets.csv").status_code == 413


def test_links_count_as_what_they_lead_to(open_api, tmp_path):
    lake = write(tmp_path / "lake", FILES)
    links = {"inside.csv": "red/pets.csv", "outside.csv": "blue/pets.csv", "out": "blue", "events/9.csv": "blue/none"}
    for name, target in links.items():
        (lake / "red" / name).symlink_to(lake / target)
    api = open_api(import_prefixes=f"file://{lake}/red")
    assert post(api, f"file://{lake}/red/inside.csv").status_code == 201
    for path in "outside.csv", "out/pets.csv", "out/", "ou*", "events/":
        assert post(api, f"{lake}/red/{path}").status_code == 403, path


def test_a_link_that_appears_after_the_check_is_not_followed(tmp_path):
    lake = write(tmp_path, FILES)

    def swap_once_permitted(address):
        (lake / "red").rename(lake / "moved")
        (lake / "red").symlink_to(lake / "blue")

    with pytest.raises(InvalidInputError, match="cannot be read"):
        fetch(lake / "red/pets.csv", tmp_path / "copy", Settings(), "max_upload_bytes", swap_once_permitted)


def test_the_data_folder_stays_closed_under_a_prefix_around_it(open_api, tmp_path):
    write(tmp_path, {"api/imports/pets.csv": csv(PETS)})
    api = open_api(import_prefixes=f"{tmp_path},{tmp_path}/api/imports")
    assert post(api, f"{tmp_path}/api/reprior.db").status_code == 403
    assert post(api, f"{tmp_path}/api/imports/pets.csv").status_code == 201


def test_a_uri_needs_the_setting_and_no_file(open_api, tmp_path):
    uri = str(write(tmp_path / "lake", FILES) / "red/pets.csv")
    assert "REPRIOR_IMPORT_PREFIXES" in post(open_api(), uri).json()["detail"]
    api = open_api(import_prefixes=str(tmp_path / "lake"))
    assert api.post("/v1/datasets", data={"uri": uri}).status_code == 201
    assert api.post("/v1/datasets", data={"uri": uri}, files={"file": ("a.csv", csv(PETS))}).status_code == 422


@pytest.mark.parametrize("entry", ["/lake", "red=lake", "red=s3://", "red=/lake/../x", "red=s3://lake/*", "red="])
def test_an_unclear_prefix_stops_the_start(open_api, entry):
    with pytest.raises(InvalidInputError, match="REPRIOR_IMPORT_PREFIXES"):
        open_api(api_keys=KEYS, import_prefixes=entry)
