import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from reprior.store.folders import MARKER_PREFIX
from reprior_service.routes import datasets
from tests.service.samples import TABLE, refusal, submit, upload

MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}
FILE_PART = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n' + TABLE + b"\r\n"


def stored_files(api):
    folder = api.app.state.settings.data_dir
    paths = [path for name in ("files", "scratch") for path in (folder / name).rglob("*")]
    return [path for path in paths if path.is_file() and not path.name.startswith(MARKER_PREFIX)]


def test_an_upload_is_described_kept_verbatim_and_deleted(api):
    response = api.post("/v1/datasets", files={"file": ("pets.csv", TABLE)})
    dataset = response.json()
    location = response.headers["Location"]
    assert response.status_code == 201
    expected = {"kind": "table", "rows": 6, "class_counts": {"a": 3, "b": 3}, "name": "pets.csv"}
    assert expected.items() <= dataset.items()
    assert api.get(location).json() == dataset
    assert [path.read_bytes() for path in stored_files(api) if path.name == "upload"] == [TABLE]
    assert api.delete(location).status_code == 204
    assert refusal(api.get(location)) == refusal(api.delete(location)) == (404, "not_found")
    assert not stored_files(api)


def test_fields_override_how_the_file_is_read(api):
    table = b"key,zip,note,size,y\nk1,10,p,1,a\nk2,20,q,2,b\nk3,10,p,3,b\n"
    fields = {"label_column": "y", "id_column": "key", "ignore_columns": "note, size", "sheet": ""}
    fields["column_types"] = '{"zip": "category"}'
    dataset = api.get(f"/v1/datasets/{upload(api, table, **fields)}").json()
    assert dataset["class_counts"] == {"a": 1, "b": 2}
    assert [column["type"] for column in dataset["columns"]] == ["id", "category", "ignored", "ignored", "label"]


def test_a_form_whose_metadata_was_not_chosen_is_taken(api):
    blank = b'--b\r\nContent-Disposition: form-data; name="metadata"; filename=""\r\n\r\n\r\n--b--\r\n'
    assert api.post("/v1/datasets", content=FILE_PART + blank, headers=MULTIPART).json()["has_metadata"] is False


def test_pages_hold_every_dataset_once_newest_first(api):
    ids = [upload(api) for _ in range(3)]
    first = api.get("/v1/datasets?limit=2").json()
    second = api.get("/v1/datasets", params={"limit": 2, "cursor": first["next_cursor"]}).json()
    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]
    assert second["next_cursor"] is None


def test_a_bad_request_names_its_cause_and_leaves_no_file(api):
    file = {"file": ("a.csv", TABLE)}
    for request, cause in [
        ({"files": file, "data": {"lable_column": "y"}}, "lable_column"),
        ({"files": file, "data": {"lable_column": ""}}, "lable_column"),
        ({"files": file, "params": {"label_column": "x"}}, "label_column"),
        ({"files": file, "data": {"kind": "video"}}, "kind"),
        ({"files": file, "data": {"column_types": "{"}}, "column_types"),
        ({"files": file, "data": {"column_types": "[" * 100_000}}, "column_types"),
        ({"files": file, "data": {"column_types": '{"\\ud800": "text"}'}}, "column_types"),
        ({"files": file, "data": {"label_column": "absent"}}, "absent"),
        ({"files": file, "data": {"label_column": ["x", "label"]}}, "twice"),
        ({"files": file, "data": {"name": b"\xff"}}, "UTF-8"),
        ({"files": file, "data": {"name": "n" * 2**21}}, "longer"),
        ({"files": {"file": (None, "a.csv")}}, "@"),
        ({"files": file, "data": {"metadata": "a.csv"}}, "metadata=@"),
        ({"files": file | {"metadata": ("m.csv", TABLE)}}, "pictures"),
        ({"files": {"metadata": ("m.csv", TABLE)}}, "file"),
        ({"files": {"name": (None, "a")}}, "file"),
        ({"files": {"file": ("a.csv", b"")}}, "empty"),
        ({"json": {"file": "a.csv"}}, "multipart"),
        ({"content": FILE_PART, "headers": MULTIPART}, "closing boundary"),
        ({"content": b"--b junk", "headers": MULTIPART}, "malformed"),
    ]:
        response = api.post("/v1/datasets", **request)
        assert refusal(response)[0] == 422, cause
        assert cause in response.json()["detail"]
    assert not stored_files(api)


@pytest.mark.parametrize("frame", [bytes, lambda body: iter([body])], ids=["declared", "chunked"])
def test_the_upload_limit_holds_to_the_byte(open_api, frame):
    body = FILE_PART + b"--b--\r\n"
    api = open_api(max_upload_bytes=len(body))
    response = api.post("/v1/datasets", content=frame(body + b" "), headers=MULTIPART)
    assert refusal(response) == (413, "limit_exceeded")
    assert "REPRIOR_MAX_UPLOAD_BYTES" in response.json()["detail"]
    assert api.post("/v1/datasets", content=frame(body), headers=MULTIPART).status_code == 201


def test_names_stay_text(api):
    name = 'a\0"\r\nSet-Cookie: 1/../ü'
    response = api.post("/v1/datasets", files={"file": ("../../out.csv", TABLE)}, data={"name": name})
    assert api.get(response.headers["Location"]).json()["name"] == name
    assert {path.name for path in stored_files(api)} == {"upload", "upload.sum", "cells-1", "cells-1.sum"}


def test_a_dataset_that_a_job_needs_stays(api):
    job = api.get(f"/v1/jobs/{submit(api)}").json()
    assert refusal(api.delete(f"/v1/datasets/{job['source']}")) == (409, "dataset_in_use")
    api.post(f"/v1/jobs/{job['id']}/cancel")
    assert api.delete(f"/v1/datasets/{job['source']}").status_code == 204


def test_other_requests_are_answered_while_a_file_is_read(api, monkeypatch):
    reading = threading.Event()
    answered = threading.Event()
    read_dataset = datasets.read_dataset

    def held(*arguments, **options):
        reading.set()
        assert answered.wait(60)
        return read_dataset(*arguments, **options)

    monkeypatch.setattr(datasets, "read_dataset", held)
    with ThreadPoolExecutor() as pool:
        uploading = pool.submit(upload, api)
        assert reading.wait(60)
        assert api.get("/healthz").status_code == api.get("/v1/datasets").status_code == 200
        answered.set()
        assert uploading.result()
