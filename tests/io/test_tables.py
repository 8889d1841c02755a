"""However a table was saved, a model gets what it gets from the frame that it was saved from."""

from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from reprior.io import table
from reprior.io.reading import read_dataset
from tests.io.samples import customers, refusal, saved, schema_of, types, warned

FRAME = customers()
CSV = FRAME.to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)
GERMAN = FRAME.to_csv(index=False, sep=";", decimal=",")
LINES = FRAME.to_json(orient="records", lines=True, force_ascii=False)


def grouped(thousands, decimal, sep):
    marks = str.maketrans({",": thousands, ".": decimal})
    columns = {name: FRAME[name].map(lambda x: f"{x:,}".translate(marks)) for name in ("balance", "visits", "rate")}
    return FRAME.assign(**columns).to_csv(index=False, sep=sep)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


GRID = [list(FRAME), *FRAME.to_numpy().tolist()]
FORMS = {
    "csv": CSV,
    "tsv": FRAME.to_csv(index=False, sep="\t"),
    "pipes": FRAME.to_csv(index=False, sep="|"),
    "decimal commas": GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "thousands commas": grouped(",", ".", ","),
    "thousands points": grouped(".", ",", ";"),
    "thousands spaces": grouped("\u202f", ",", ";"),
    "thousands apostrophes": grouped("'", ".", ";"),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "cp1252": GERMAN.encode("cp1252"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "empty rows": "\n" + CSV.replace("\n", "\n\n,,,,,,,\n", 4),
    "title": "Customers of March\n\n" + CSV,
    "padded title": "Customers,,,,,,,\nExported,2024-03-01,,,,,,\n" + CSV,
    "units row": f"{HEADER}\nyears,EUR,-,%,,,,\n{BODY}",
    "rule row": f"{HEADER}\n{','.join(['---'] * 8)}\n{BODY}",
    "total row": CSV + "Total,27000.5,150000,,,,,\n",
    "indented total and note": CSV + ",Summe,150000,,,,,\nSource: our records\n",
    "repeated header": CSV.replace(BODY.split("\n")[9], HEADER + "\n" + BODY.split("\n")[9]),
    "trailing delimiter": CSV.replace("\n", ",\n"),
    "pandas index": FRAME.to_csv(),
    "row names from R": HEADER + "\n" + FRAME.to_csv(header=False),
    "header spelling": FRAME.rename(columns=lambda name: f" {name.upper()} ").to_csv(index=False),
    "column order": FRAME[list(FRAME)[::-1]].to_csv(index=False),
    "parquet": saved(FRAME.to_parquet),
    "parquet with index": saved(FRAME.set_axis(np.arange(30) ** 2).to_parquet),
    "json lines": LINES,
    "json lines in utf-16": LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "json array": FRAME.to_json(orient="records", indent=2),
    "xlsx": saved(FRAME.to_excel),
    "xlsx with cover and title": workbook(About=[["Read me"]], Data=[["Customers"], [], *([None, *r] for r in GRID)]),
}
WARNINGS = {"csv": [], "title": ["title_skipped"], "units row": ["rows_skipped"], "total row": ["rows_skipped"]}


@cache
def clean_schema_and_features():
    clean = read_dataset(FRAME)
    schema = schema_of(clean)
    return schema, schema.prepare(clean)[0]


def assert_like_the_frame(dataset):
    clean_schema, expected = clean_schema_and_features()
    assert dataset.labels.to_list() == FRAME["label"].tolist()
    as_target, warnings = clean_schema.prepare(dataset)
    np.testing.assert_allclose(as_target, expected, atol=1e-6)
    assert warnings == []
    own_schema = schema_of(dataset)
    if own_schema != clean_schema:
        np.testing.assert_allclose(own_schema.prepare(dataset)[0], expected, atol=1e-6)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_result(read, form):
    dataset = read(FORMS[form])
    assert_like_the_frame(dataset)
    if form in WARNINGS:
        assert list(warned(dataset)) == WARNINGS[form]


@pytest.mark.parametrize(
    "data",
    [
        pl.from_pandas(FRAME),
        pl.from_pandas(FRAME).to_arrow(),
        FRAME.to_dict("records"),
        FRAME.convert_dtypes(),
        (FRAME.drop(columns="label"), FRAME["label"]),
    ],
)
def test_frames_give_the_clean_result(data):
    assert_like_the_frame(read_dataset(data))


@pytest.mark.parametrize("hold", [list, np.array, pd.Series, pl.Series])
def test_texts_in_memory_are_a_table_of_one_column(hold):
    dataset = read_dataset((hold(FRAME["note"].tolist()), FRAME["label"]))
    assert types(dataset) == {"text": "text"}
    assert dataset.content.column("text").to_list() == FRAME["note"].tolist()


def test_a_table_too_large_for_memory_gives_the_clean_result(read, monkeypatch):
    monkeypatch.setattr(table, "BATCH_CELLS", 1)
    dataset = read("x,label\n" + "".join(f"{i / 2},{i % 3}\n" for i in range(900)))
    assert dataset.class_counts == {"0": 300, "1": 300, "2": 300}
    assert dataset.content.column("x").cast(float).to_list() == [i / 2 for i in range(900)]


def test_the_clean_files_types(read):
    assert list(types(read(CSV)).values()) == ["number"] * 4 + ["category", "category", "text", "label"]


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("x\n0,5\n0,25\n1\n", ["0,5", "0,25", "1"]),
        ("x\nfirst; second\nthird\na | b\nfourth\n", ["first; second", "third", "a | b", "fourth"]),
        ('x\n"a, b"\n"c\nd"\n', ["a, b", "c\nd"]),
        ('x\ty\n"Great" he said\t1\nplain\t0\n', ['"Great" he said', "plain"]),
        ('x\ty\n"opens\t1\ncloses"\t0\n', ['"opens', 'closes"']),
        ('x\ty\n"two\nlines"\t1\n"a ""b"""\t0\n', ["two\nlines", 'a "b"']),
        ("x,y\naverage,1\ngood,2\naverage,3\n", ["average", "good", "average"]),
        ("x,y,z\none text,,\nb,1,2\nanother text,,\n", ["one text", "b", "another text"]),
        ("x,y\nNA,NA\n1,2\n3,4\n5,6\n", ["NA", "1", "3", "5"]),
        ("PAR1,x\n1,2\n", ["2"]),
        ("y\tx\n" + "1.5\t2.5\n" * 40 + "0\t−0.1\n", ["2.5"] * 40 + ["−0.1"]),
        ('{"x": "cut \\ud83d"}\n', ["cut ?"]),
    ],
)
def test_cells_that_look_like_structure_are_kept(read, text, cells):
    assert read(text).content.column("x").to_list() == cells


def test_a_loose_quote_shows_late_in_a_file(read):
    text = "x\ty\n" + "plain words\t0\n" * 3000 + '"Great" he said\t1\n'
    assert read(text).content.column("x")[-1] == '"Great" he said'


@pytest.mark.parametrize("separator", ",;\t")
def test_long_texts_of_many_lines_stay_whole(read, separator):
    texts = [f'Dear {i},\n\nyes, "soon"; or later, perhaps\n' * 150 for i in range(5)]
    dataset = read(pd.DataFrame({"x": texts, "label": list("ababa")}).to_csv(sep=separator, index=False))
    assert dataset.content.column("x").to_list() == texts


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["™", "€5", "µg/m³", "É"])
def test_one_word_among_numbers_shows_the_encoding(read, word, encoding):
    text = f"x|y|z\n31.20|13.59|4.09\n{word}|-1.80|15.40\n" + "0.04|-6.17|-14.65\n" * 20
    assert read(text.encode(encoding)).content.column("x")[1] == word


def test_an_encoding_shows_late_in_a_file(read):
    assert read(("label\n" + ("a" * 999 + "\n") * 1100 + "café\n").encode("cp1252")).labels[-1] == "café"


def test_numbers_may_name_columns(read):
    assert read("400.5,401.5,label\n1,2,a\n3,4,b\n").content.names == ["400.5", "401.5", "label"]
    assert read("400.5,401.5\n1,2\n3,4\n", header_row=1).content.names == ["400.5", "401.5"]


def test_nested_values_become_columns(read):
    assert read('{"a": {"b": 1}, "v": [2, 3]}\n').content.names == ["a.b", "v.0", "v.1"]
    dotted = read(saved(pd.DataFrame({"a.b": [1, 2], "a": [3, 4]}).to_parquet)).content
    assert [dotted.column(name).to_list() for name in ("a", "a.b")] == [[3, 4], [1, 2]]


def test_two_tables_in_a_workbook_need_a_sheet(read):
    book = workbook(Old=GRID[:5], New=GRID)
    assert "'Old', 'New'" in refusal(read, book).message
    assert_like_the_frame(read(book, sheet="new"))


@pytest.mark.parametrize(
    ("content", "code", "cause"),
    [
        ("", "no_rows", "empty"),
        (HEADER, "no_rows", "column names but no rows"),
        (BODY, "no_header", "header_row=1"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "ragged_row", "Row 3 has 2 fields"),
        ("label,x\ncat,1,5\ndog,2,5\ncat,3,25\n", "ragged_row", "Row 2 has 3 fields"),
        ('a,b\n1,"open\n2,3\n', "malformed_csv", "Row 2"),
        ("a,a\n1,2\n", "duplicate_columns", "'a'"),
        ('{"a": 1}\n{"a": }\n', "malformed_json", "Line 2, column 7"),
        ('{"a":' * 50 + "1" + "}" * 50, "nested_column", "32 deep"),
        (saved(pd.DataFrame({"v": [[1], [2]]}).to_parquet), "nested_column", "'v'"),
        (b"\xd0\xcf\x11\xe0" + b"x" * 600, "unknown_format", "old or password-protected Excel"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_its_cause(read, content, code, cause):
    error = refusal(read, content)
    assert error.code == code
    assert cause in error.message
