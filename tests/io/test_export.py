import csv
import io

import polars as pl
import pytest

from reprior.io.export import write_csv


def written(frame):
    file = io.BytesIO()
    write_csv(frame, file)
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+A1", "@SUM(A1)", "\tx", "\rx", " =1", "-"])
def test_a_formula_is_quoted_in_cells_and_headers(text):
    assert written(pl.DataFrame({text: [text]})) == [["'" + text]] * 2


@pytest.mark.parametrize("text", ["-1", "+2.5", "-1e-3", "a=b", "007", 'a,"b"\nc', "é"])
def test_other_text_is_verbatim(text):
    assert written(pl.DataFrame({text: [text]})) == [[text]] * 2


def test_numbers_and_nulls():
    frame = pl.DataFrame({"=a": [-0.125, None], "'=a": [None, "x"]})
    assert written(frame) == [["'=a", "'=a"], ["-0.125", ""], ["", "x"]]
