import numpy as np
import pandas as pd
import polars as pl
import pytest

from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.cells.categories import category_names, read_categories
from reprior.io.cells.numbers import read_numbers
from reprior.io.formats.records import table_from_instances
from tests.io.samples import refusal, schema_of, types, warned

SHUFFLED = np.random.default_rng(0).permutation(300).tolist()


def column(cells, name="x", separator=","):
    frame = pl.DataFrame({name: [str(cell) for cell in cells], "other": ["ab"[i % 2] for i in range(len(cells))]})
    return frame.write_csv(separator=separator)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "7"], [1234.5, 1234, 7]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1.234"] * 20 + ["1,5"], [1.234] * 20 + [1.5]),
        (["$1,200.50", "-$3", "(4.5)", "6-", "−7", "8 €", "USD 9"], [1200.5, -3, -4.5, -6, -7, 8, 9]),
        (["50%", "12.5 %", "0.3"], [0.5, 0.125, 0.3]),
        (["1e3", "-2.5E-2", ".5", "１２．５"], [1000, -0.025, 0.5, 12.5]),
        (["1", "NA", "", "n/a", "?", "NaN", "inf"], [1] + [None] * 6),
        (["5'11", "1 2", "1 234"], [None, None, 1234]),
    ],
)
def test_numbers_as_people_write_them(read, cells, values):
    assert read_numbers(read(column(cells)).content, "x").values.to_list() == pytest.approx(values)


@pytest.mark.parametrize(
    ("cell", "separator", "point", "comma"), [("1,234", ",", 1234, 1.234), ("1.234", ";", 1.234, 1234)]
)
def test_an_open_decimal_mark_is_asked_for(read, cell, separator, point, comma):
    text = column([cell, "7"], separator=separator)
    error = refusal(read, text)
    assert error.code == "ambiguous_number"
    assert f"column 'x', data row 1, {cell!r}" in error.message
    assert read_numbers(read(text, decimal=".").content, "x").values[0] == point
    assert read_numbers(read(text, decimal=",").content, "x").values[0] == comma
    assert read_numbers(read(text, source=ReadOptions(decimal=",")).content, "x").values[0] == comma


def test_only_numbers_settle_another_columns_mark(read):
    dataset = read("x,host\n1.234,192.168.100.200\n2.345,10.0.0.1\n")
    assert read_numbers(dataset.content, "x").values.to_list() == [1.234, 2.345]


@pytest.mark.parametrize(
    ("name", "cells", "kind", "code"),
    [
        ("x", [i / 2 for i in range(30)] + ["oops"], "number", "stray_values"),
        ("x", [i / 2 for i in range(30)] + ["unknown", ">15"], "number", "values_respelled"),
        ("x", [1, 2, 3, "4+"] * 8, "category", "mixed_column"),
        ("x", [f"{i % 9} kg" for i in range(30)], "category", "mixed_column"),
        ("x", ["007", "120", "033"] * 9, "category", "mixed_column"),
        ("x", [f"c{i % 150}" for i in range(300)], "category", "many_categories"),
        ("x", ["2024-01-02", "2024-03-04T10:00:00Z"], "ignored", "date_column"),
        ("x", ["01/02/2024", "1.3.24", "4 Mar 2024"], "ignored", "date_column"),
        ("order_date", [20240102, 20240304], "ignored", "date_column"),
        ("Visit date", [45296, 45305.5], "ignored", "date_column"),
        ("created_at", [1704067200, 1704067900], "ignored", "date_column"),
        ("x", [5, 5.0, 5], "ignored", "constant_column"),
        ("x", ["", "", ""], "ignored", "empty_column"),
        ("x", SHUFFLED, "ignored", "id_column"),
        ("record", [i * i for i in range(30)], "ignored", "id_column"),
        ("x", [f"a{i}f" for i in SHUFFLED], "ignored", "id_column"),
        ("PassengerId", [9, 300, 41], "ignored", "id_column"),
        ("patient_id", [7 * i for i in SHUFFLED] * 2, "ignored", "id_column"),
        ("price", [37 * i for i in SHUFFLED], "number", None),
        ("paid", [9, 300, 41], "number", None),
        ("wait_time", [12, 300, 41], "number", None),
        ("zip", [10115, 80331] * 5, "category", None),
        ("x", [f"free text number {i}" for i in range(30)], "text", None),
    ],
)
def test_each_judgement_is_named(read, name, cells, kind, code):
    dataset = read(column(cells, name))
    assert types(dataset)[name] == kind
    assert list(warned(dataset)) == ([code] if code else [])
    assert all(repr(name) in message for message in warned(dataset).values())


def test_a_stray_word_is_located(read):
    assert "'oops' in data row 31" in warned(read(column([i / 2 for i in range(30)] + ["oops"])))["stray_values"]


def test_a_copy_of_the_label_is_named(read):
    rows = "".join(f"{i % 2},{'xy'[i % 2]},{'xy'[i % 3 > 0]}\n" for i in range(30))
    notices = read("label,species,coat\n" + rows).summary.warnings
    assert [(notice.code, "'species'" in notice.message) for notice in notices] == [("label_copy", True)]


def test_fields_override_the_guesses(read):
    dataset = read(
        "Key;Day;n;drop;Kind\n007;2024-01-02;1;1;a\n008;2024-01-03;2;2;b\n",
        label_column="kind",
        id_column="key",
        ignore_columns="DROP",
        column_types='{"day": "date", "n": "category"}',
    )
    assert types(dataset) == {"Key": "id", "Day": "date", "n": "category", "drop": "ignored", "Kind": "label"}
    assert dataset.row_ids.to_list() == ["007", "008"]


@pytest.mark.parametrize(
    "field", [{"label_column": "z"}, {"id_column": "z"}, {"ignore_columns": "z"}, {"column_types": {"z": "text"}}]
)
def test_a_field_that_names_no_column_lists_the_columns(read, field):
    error = refusal(read, column([1, 2]), **field)
    assert error.code == "missing_column"
    assert "'x', 'other'" in error.message


@pytest.mark.parametrize(("kind", "code"), [("date", "not_a_date"), ("number", "not_a_number")])
def test_a_forced_type_that_does_not_fit_is_refused(read, kind, code):
    assert refusal(read, column(["01/02/2024", "03/04/2024"]), column_types={"x": kind}).code == code


def test_a_no_break_space_does_not_make_another_category():
    cities = ["New York", "New\u00a0York", "New\u202fYork"]
    sent = table_from_instances([{"city": city} for city in cities], Settings())
    assert read_categories(pl.Series(cities)).to_list() == category_names(sent, "city").to_list() == ["New York"] * 3


def test_a_wide_table_is_read_as_its_columns_are_one_by_one(read, monkeypatch):
    rng = np.random.default_rng(0)
    kinds = [
        rng.normal(size=40).round(4),
        rng.integers(9, size=40),
        np.arange(40),
        ["007"] * 39 + ["8"],
        [1.234, 5.678] * 20,
    ]
    kinds += [[None, 2.5, 3.5, -999] * 10, ["inf", 1, 2, 3] * 10, [7] * 40, [0, 1] * 20, ["a", "b", "c", "d"] * 10]
    content = pd.DataFrame(dict(enumerate(kinds))).add_prefix("c").assign(label=["x", "y"] * 20).to_csv(index=False)
    together = read(content)
    features = schema_of(together).prepare(together)[0]
    monkeypatch.setattr("reprior.io.cells.numbers.SHORT_ROWS", 0)
    alone = read(content)
    assert alone.summary == together.summary
    np.testing.assert_array_equal(schema_of(alone).prepare(alone)[0], features)
