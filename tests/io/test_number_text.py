"""The parser of numbers in text. How a table's columns use it is in test_columns.py."""

import numpy as np
import polars as pl
import pytest

from reprior.io.number_text import parse_exact, parse_numbers, parse_ratios, parse_whole_number, proven_decimal_marks


def test_the_decimal_mark_decides_between_decimals_and_thousands():
    text = pl.Series(["1,234", "1.234", "1.234,5", "0.5", "x", None])
    assert parse_numbers(text, ".").to_list() == [1234, 1.234, None, 0.5, None, None]
    assert parse_numbers(text, ",").to_list() == [1.234, 1234, 1234.5, None, None, None]


@pytest.mark.parametrize(
    ("cells", "marks"), [(["1,234", "7", "."], set()), (["0,5"], {","}), (["1,234.5", "2,5"], {".", ","})]
)
def test_only_an_unambiguous_cell_proves_a_mark(cells, marks):
    assert proven_decimal_marks(pl.Series(cells)) == marks


@pytest.mark.parametrize(
    ("text", "number"), [("3.0", "3"), ("+3,50", "3.5"), ("-0", "0"), ("1e2", "100"), ("1" * 29 + "2", "1" * 29 + "2")]
)
def test_a_name_keeps_every_digit(text, number):
    assert format(parse_exact(text), "f") == number


@pytest.mark.parametrize("text", ["", "nan", "1e999", "٣", "1_000", " 1"])
def test_other_names_are_no_numbers(text):
    assert parse_exact(text) is None


@pytest.mark.parametrize(
    ("text", "number"),
    [("0", 0), ("1234.0", 1234), ("1.234", 1234), ("1 234 567", 1234567), ("1.5", None), ("-1", None), ("1e18", None)],
)
def test_whole_numbers(text, number):
    assert parse_whole_number(text) == number


def test_ratios():
    values, out_of = parse_ratios(pl.Series(["0,9", "90 %", "9/10", "high"]))
    np.testing.assert_array_equal(values, [0.9, 90, 9, np.nan])
    np.testing.assert_array_equal(out_of, [np.nan, 100, 10, np.nan])
