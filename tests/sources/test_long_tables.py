"""A long table's summary comes from a sample, and its counts from all rows."""

import numpy as np
import polars as pl
import pytest

from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io import long_tables, parts, stored_cells
from reprior.io.reading import read_content, read_dataset
from reprior.store.datasets import opened
from tests.service.served import store_of
from tests.sources.lake import csv, parquet, write

ROWS = np.arange(2000)
LONG = pl.DataFrame(
    {
        "size": pl.Series(np.sin(ROWS).round(4)).scatter(ROWS[::7], None),
        "flag": ROWS == 1234,
        "count": pl.Series(ROWS % 9).cast(pl.String).scatter(1500, "many"),
        "label": pl.Series(np.where(ROWS % 4, "cat", "dog")).scatter(1999, "eel").scatter(ROWS[3::10], None),
    }
)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(long_tables, "LONG_ROWS", 1000)
    monkeypatch.setattr(long_tables, "SAMPLED_ROWS", 200)
    monkeypatch.setattr(long_tables, "MOST_VALUES", 20)
    for module in parts, stored_cells:
        monkeypatch.setattr(module, "BATCH_CELLS", 100)


def write_long(folder, save):
    return write(folder, {f"part-{number}": save(part) for number, part in enumerate(LONG.iter_slices(500))})


@pytest.mark.parametrize("save", [parquet, csv])
def test_the_counts_are_exact_and_no_rare_value_is_missed(open_api, tmp_path, save):
    folder = write_long(tmp_path / "lake", save)
    api = open_api(import_prefixes=str(folder))
    answer = api.post("/v1/datasets", data={"uri": str(folder)}).json()
    whole = read_dataset(folder).summary
    assert answer["sampled_rows"] < 300
    assert (answer["rows"], answer["class_counts"]) == (2000, {"cat": 1299, "dog": 500, "eel": 1})
    counted = ("name", "type", "missing", "values")
    assert [[column[field] for field in counted] for column in answer["columns"]] == [
        [getattr(column, field) for field in counted] for column in whole.columns
    ]
    messages = {warning["code"]: warning["message"] for warning in answer["warnings"]}
    assert messages.keys() == {warning.code for warning in whole.warnings}
    assert "'many' in data row 1501" in messages["stray_values"]
    assert "200 rows" in messages["missing_labels"]

    store = store_of(api)
    with opened(store.blobs, store.datasets.get("default", answer["id"]), None, store.settings) as for_a_job:
        assert for_a_job.summary == whole


@pytest.mark.parametrize("fields", [{"group_column": "count"}, {"label_column": "size", "label_kind": "number"}])
def test_no_sample_stands_for_groups_or_numbers(tmp_path, fields):
    table = read_content(write_long(tmp_path, parquet), ReadOptions(), Settings())
    assert long_tables.sampled_summary(table, ReadOptions(**fields), Settings()) is None
