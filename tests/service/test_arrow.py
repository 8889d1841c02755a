import io
import json

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather

from reprior.core.errors import InvalidInputError, TooLargeError
from reprior.core.settings import Settings
from reprior.features.columns import NumberFeature
from reprior.features.schema import TableSchema
from reprior.io.reading import read_dataset
from reprior_service.prediction.arrow_columns import columns_from_arrow
from tests.service.samples import refusal
from tests.service.served import PEOPLE, PEOPLE_WEIGHTS, linear, serve, store_of

ARROW = "application/vnd.apache.arrow.stream"
FRAME = pl.DataFrame({"age": [41.5, None, 7.0], "city": ["Oslo", "Rome", "Oslo"], "label": ["a", "b", "a"]})
WRITERS = {
    "polars' stream": FRAME.write_ipc_stream,
    "polars' file": lambda path: FRAME.write_ipc(path, compression="zstd"),
    "categories": FRAME.with_columns(pl.col("city").cast(pl.Categorical)).write_ipc,
    "pandas' Feather": lambda path: FRAME.to_pandas().astype({"city": "category"}).to_feather(path),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_it_is_read_as_the_frame_is(tmp_path, writer):
    WRITERS[writer](tmp_path / "rows")
    dataset = read_dataset(tmp_path / "rows")
    expected = read_dataset(FRAME)
    assert dataset.summary.columns == expected.summary.columns
    assert [dataset.content.column(name).to_list() for name in FRAME.columns] == [cells.to_list() for cells in FRAME]


LONG = "x" * 10**5
SHARED = pa.DictionaryArray.from_arrays(np.zeros(1000, np.int8), [LONG])


@pytest.mark.parametrize(
    "write",
    [
        lambda path: feather.write_feather(pa.table({"a": np.zeros(10**6)}), path, "zstd"),
        lambda path: feather.write_feather(pa.table({"a": SHARED}), path),
        pl.DataFrame({"a": pl.Series([LONG]).gather([0] * 1000)}).write_ipc,
        lambda path: feather.write_feather(pa.table({"a": pa.nulls(10**6)}), path),
    ],
    ids=["compressed", "dictionary", "views", "nulls"],
)
def test_a_small_file_cannot_unpack_past_the_limit(tmp_path, write):
    write(tmp_path / "rows")
    assert (tmp_path / "rows").stat().st_size < 10**6
    with pytest.raises(TooLargeError, match="MAX_UNPACKED_BYTES"):
        read_dataset(tmp_path / "rows", settings=Settings(max_unpacked_bytes=2 * 10**6))


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_cut_short_is_refused(tmp_path, writer):
    path = tmp_path / "rows"
    WRITERS[writer](path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InvalidInputError):
        read_dataset(path)


def test_predict_takes_and_gives_arrow(api):
    url = f"/v1/models/{serve(store_of(api), linear(PEOPLE, PEOPLE_WEIGHTS)).id}/predict"
    body = FRAME.write_ipc_stream(None).getvalue()
    headers = {"Content-Type": ARROW}
    classes = api.post(url, content=body, headers=headers).json()["classes"]
    prior = dict(zip(classes, (0.9, 0.1), strict=True))
    expected = api.post(url, json={"instances": FRAME.to_dicts(), "target_prior": prior}).json()
    answer = api.post(
        url, content=body, headers=headers | {"Accept": ARROW}, params={"target_prior": json.dumps(prior)}
    )
    table = pl.read_ipc_stream(io.BytesIO(answer.content))
    assert table["predicted_label"].to_list() == expected["labels"]
    np.testing.assert_allclose(table[:, 2:], expected["probabilities"])
    assert refusal(api.post(url, content=body, headers=headers, params={"prior": "1"})) == (422, "invalid_request")


AGES = [41.5, None, 7.0]
CITIES = ["Oslo", None, " Łódź"]
BODIES = {
    "plain": {"age": AGES, "city": CITIES},
    "whole numbers and a dictionary": {"age": [41, None, 7], "city": pa.array(CITIES).dictionary_encode()},
    "narrow floats": {"age": pa.array([0.1, np.nan, np.inf], pa.float32()), "city": CITIES},
    "numbers as text": {"AGE": ["41,5", "?", "old"], "city": CITIES},
    "no values": {"age": pa.nulls(3), "city": pa.nulls(3)},
    "ids and labels": {"id": [7, 8, 9], "age": AGES, "city": CITIES, "label": [True, False, None]},
    "repeated ids": {"id": ["a", "a", "b"], "age": AGES, "city": CITIES},
    "a missing column": {"age": AGES},
}
ONLY_AS_FILE = {"a date": {"age": AGES, "city": CITIES, "day": pa.array([1, 2, 3], pa.date32())}}


def as_stream(columns):
    table = pa.table(columns)
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    return sink.getvalue()


def assert_read_as_its_file(api, model, body, in_memory):
    url = f"/v1/models/{model.id}/predict"
    as_body = api.post(url, content=body, headers={"Content-Type": ARROW}).json()
    as_file = api.post(url, files={"file": body}).json()
    assert as_body | {"request_id": None} == as_file | {"request_id": None}
    assert (columns_from_arrow(body, model.manifest, Settings()) is not None) == in_memory
    return as_body


@pytest.mark.parametrize("case", BODIES | ONLY_AS_FILE)
def test_a_small_body_is_read_in_memory_as_its_file_would_be(shared_api, case):
    model = serve(store_of(shared_api), linear(PEOPLE, PEOPLE_WEIGHTS))
    assert_read_as_its_file(shared_api, model, as_stream((BODIES | ONLY_AS_FILE)[case]), case in BODIES)


@pytest.mark.parametrize(
    ("cells", "in_memory"),
    [
        (pa.array([[3, 1], [0, 2]], pa.list_(pa.float32(), 2)), True),
        (pa.array([[3, 1], [None, 2]]), True),
        (pa.array([[3, 1], None]), False),
    ],
)
def test_so_is_a_column_of_vectors(shared_api, cells, in_memory):
    entries = [NumberFeature(type="number", name=f"v.{i}", center=0, scale=1, flag_missing=False) for i in (0, 1)]
    model = serve(store_of(shared_api), linear(TableSchema(features=entries, vectors={"v": 2})))
    answer = assert_read_as_its_file(shared_api, model, as_stream({"v": cells}), in_memory)
    assert answer["labels"][0] == "a"


def test_a_body_that_is_damaged_or_unpacks_to_much_is_left_to_the_reader_of_files(shared_api):
    model = serve(store_of(shared_api), linear(PEOPLE, PEOPLE_WEIGHTS))
    body = as_stream(BODIES["plain"])
    rng = np.random.default_rng(0)
    damaged = [body[:at] + b"\xf7" + body[at + 1 :] for at in rng.integers(len(body), size=60)]
    for content in [b"", b"age,city", body[:200], *damaged]:
        answer = shared_api.post(f"/v1/models/{model.id}/predict", content=content, headers={"Content-Type": ARROW})
        assert answer.status_code in (200, 413, 422)
    shared = pa.table({"age": np.zeros(len(SHARED)), "city": SHARED})
    assert columns_from_arrow(as_stream(shared), model.manifest, Settings()) is None
