"""Cells that Spark, pandas, Weka and spreadsheets store in ways of their own."""

import io
import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from reprior.io.cells.vectors import read_vectors
from tests.io.samples import refusal, saved, types

DENSE = [[0, 1.5, 0, 0], [1, 2, 3, 4], [0, 0, 0, 0]]
STRUCTS = [
    {"type": 0, "size": 4, "indices": [1], "values": [1.5]},
    {"type": 1, "size": None, "indices": None, "values": [1.0, 2.0, 3.0, 4.0]},
    {"type": 0, "size": 4, "indices": [], "values": []},
]


def as_csv(cells):
    return pd.DataFrame({"v": cells, "label": "a"}).to_csv(index=False)


@pytest.mark.parametrize(
    "content",
    [
        saved(pl.DataFrame({"v": STRUCTS}).write_parquet),
        json.dumps([{"v": {key: value for key, value in cell.items() if value is not None}} for cell in STRUCTS]),
        as_csv(map(json.dumps, STRUCTS)),
        as_csv(["(4,[1],[1.5])", "[1.0,2.0,3.0,4.0]", "(4,[],[])"]),
        as_csv(["SparseVector(4, {1: 1.5})", "DenseVector([1.0, 2.0, 3.0, 4.0])", "SparseVector(4, {})"]),
        as_csv(["{2:1.5}/4", "{1:1,2:2,3:3,4:4}/4", "{}/4"]),
        as_csv(f"DenseVector({row})" for row in DENSE),
        as_csv(f"ARRAY{row}" for row in DENSE),
    ],
    ids=range(8),
)
def test_a_sparse_vector_is_filled_in(read, content):
    dataset = read(content)
    assert types(dataset)["v"] == "vector"
    assert read_vectors(dataset.content, "v").tolist() == DENSE


@pytest.mark.parametrize(("cell", "cause"), [("(4,[4],[1.5])", "data row 1"), ("(262144,[1],[1.5])", "libsvm")])
def test_a_sparse_vector_that_cannot_be_filled_in_is_named(read, cell, cause):
    assert cause in refusal(read, as_csv([cell] * 3)).message


@pytest.mark.parametrize("save", [pd.DataFrame.to_parquet, lambda frame: saved(frame.to_feather), pa.table])
def test_periods_and_intervals_are_read_as_their_text(read, save):
    months = pd.PeriodIndex(["2024-01", None, "2024-03", "2024-03"], freq="M")
    bins = pd.cut([1, 7, 7, np.nan], [0.5, 5, 9], right=False).astype("interval")
    frame = pd.DataFrame({"month": months, "quarter": months.asfreq("Q"), "bin": bins})
    dataset = read(save(frame))
    assert types(dataset) == {"month": "ignored", "quarter": "ignored", "bin": "category"}
    assert dataset.content.column("month").to_list() == ["2024-01", None, "2024-03", "2024-03"]
    assert dataset.content.column("bin").to_list() == ["[0.5, 5.0)", "[5.0, 9.0)", "[5.0, 9.0)", None]


def test_arffs_integer_is_any_number(read):
    content = "@relation r\n@attribute a integer\n@attribute b INTEGER [0, 9]\n@data\n1.5,2\n?,3\n-0.25,4\n"
    assert read(content).content.column("a").to_list() == ["1.5", "", "-0.25"]


def test_a_merged_cell_holds_for_each_of_its_rows(read):
    workbook = openpyxl.Workbook()
    rows = [["label", "size", None, "x"], [None, "width", "height", None]]
    rows += [[label, 1.5 + row, 2.5, row % 3] for row, label in enumerate(["cat", None, None, None, "dog", None])]
    for row in rows:
        workbook.active.append(row)
    for cells in ("A1:A2", "B1:C1", "D1:D2", "A3:A5", "A7:A8"):
        workbook.active.merge_cells(cells)
    workbook.save(file := io.BytesIO())
    dataset = read(file.getvalue())
    assert dataset.content.names == ["label", "width", "height", "x"]
    assert dataset.labels.to_list() == ["cat", "cat", "cat", None, "dog", "dog"]


@pytest.mark.parametrize("content", ['```json\n[{"a": 1}]\n```\n', '// exported\n{"a": 1}\n{"a": 2}\n'])
def test_a_fence_or_a_comment_is_no_header(read, content):
    assert "Markdown fence" in refusal(read, content).message
