import io
import json

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather

from reprior.core.errors import InvalidInputError, TooLargeError
from reprior.core.settings import Settings
from reprior.io.reading import read_dataset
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
