import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reprior.core.errors import InvalidInputError
from reprior.core.keywords import options_from
from reprior.core.read_options import ReadOptions
from reprior.io.joining import join_sources
from reprior.io.reading import read_dataset
from reprior.numerics.bins import bin_edges, bin_names, bin_of
from tests.ordered.houses import GRADES, SOURCE, codes, graded

AS_NUMBER = ReadOptions(label_kind="number")


def read(labels, source=None, **fields):
    frame = pl.DataFrame({"x": np.arange(len(labels)) % 7 / 2, "label": labels})
    return read_dataset(frame, options_from(fields, ReadOptions), source=source)


@pytest.mark.parametrize(
    "text",
    [
        "x,label\n1,1234.5\n2,-7\n3,\n4,0.25\n",
        "x;label\n1;1.234,5\n2;-7\n3;\n4;0,25\n",
        'x,label\n1,"$1,234.50"\n2,(7)\n3,NA\n4,25%\n',
        "\ufeffx\tLabel\r\n1\t1 234.5 \r\n2\t−7\r\n3\tn/a\r\n4\t2.5e-1\r\n",
    ],
)
def test_numbers_as_people_save_them(tmp_path, text):
    (tmp_path / "rows.csv").write_text(text, encoding="utf-8", newline="")
    dataset = read_dataset(tmp_path / "rows.csv", AS_NUMBER)
    assert dataset.labels.to_list() == [1234.5, -7, None, 0.25]
    assert codes(dataset.summary) >= {"missing_labels"}


def test_an_arrays_labels_keep_every_digit(tmp_path):
    y = np.array([1.234, 5.678, np.nan, 1e9 + 0.125])
    np.savez(tmp_path / "rows.npz", x=np.eye(4), y=y)
    for rows in tmp_path / "rows.npz", (np.eye(4), y):
        assert read_dataset(rows, AS_NUMBER).labels.to_list() == [1.234, 5.678, None, 1e9 + 0.125]


@pytest.mark.parametrize("word", ["on request", "inf", "1e300"])
def test_a_label_that_is_no_number_is_refused_in_a_source_and_passed_over_in_a_target(word):
    with pytest.raises(InvalidInputError, match=f"'{word}' in data row 2") as caught:
        read(["1", word, "3"], label_kind="number")
    assert caught.value.code == "not_a_number"
    assert read(["1", word, "3"], label_kind="number", missing_labels=[word]).labels.to_list() == [1, None, 3]
    target = read(["1", word, "3"], source=AS_NUMBER)
    assert (target.labels.to_list(), "stray_values" in codes(target)) == ([1, None, 3], True)


def test_a_marker_among_the_numbers_is_no_label_or_is_asked_about():
    prices = list(SOURCE["label"][:30])
    for marker in -999.0, -1.0:
        assert read([*prices, marker], label_kind="number").labels.null_count() == 1
    assert read([*prices, -999.0], label_kind="number", keep_labels=-999).labels.null_count() == 0
    assert "unclear_labels" in codes(read([*prices, 99_999_999.0], label_kind="number"))


def test_measurements_are_numbers_and_numbered_classes_are_not():
    prices = SOURCE["label"][:50].round(2)
    for written in prices, [f"${price:,.2f}" for price in prices]:
        assert read(written).labels.to_list() == prices.to_list()
    assert read([*map(str, prices), "NA", "#VALUE!"]).labels.to_list() == [*prices, None, None]
    assert len(read(prices, label_kind="class").class_counts) == 50
    assert codes(read(list(range(100)))) == set()
    repeated = list(prices) * 10
    assert (codes(read(repeated)), codes(read(repeated, label_kind="class"))) == ({"unclear_labels"}, set())
    many = read(np.arange(5001) / 4)
    assert (many.summary.label_kind, many.labels[1], codes(many)) == ("number", 0.25, {"labels_read_as_numbers"})
    with pytest.raises(InvalidInputError, match="label_kind=number"):
        read(np.arange(5001))


def test_grades_stand_in_their_order_however_it_is_spelt():
    summary = read_dataset(graded(SOURCE), ReadOptions(class_order="Poor, fair, GOOD, great, best")).summary
    assert (summary.label_kind, summary.class_order, list(summary.class_counts)) == ("ordinal", GRADES, GRADES)
    assert read(["10", "-2", "2.5", "2.5"], label_kind="ordinal").summary.class_order == ["-2", "2.5", "10"]
    assert codes(read(["a", "c"], class_order="a,b,c")) == {"grades_without_rows"}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"class_order": "low,high"}, "leaves out the classes 'mid'"),
        ({"class_order": "low,mid,high,LOW"}, "'low' twice"),
        ({"label_kind": "ordinal"}, "needs a class_order"),
        ({"label_kind": "number", "class_order": "low"}, "goes with label_kind=ordinal"),
        ({"label_kind": "number", "kind": "scores"}, "does not apply to a label that is a number"),
    ],
)
def test_a_bad_order_names_its_cause(fields, words):
    with pytest.raises(InvalidInputError, match=words):
        read(["low", "mid", "high"], **fields)


def test_several_sources_share_one_kind_of_label_and_one_order():
    stars = {"north": read([1, 2, 4], label_kind="ordinal"), "south": read([2, 3, 5], label_kind="ordinal")}
    assert join_sources(stars).options.class_order == ["1", "2", "3", "4", "5"]
    with pytest.raises(InvalidInputError, match="different orders"):
        join_sources({"north": read(["a", "b"], class_order="a,b"), "south": read(["a", "b"], class_order="b,a")})
    with pytest.raises(InvalidInputError, match="differ in label_kind"):
        join_sources(stars | {"west": read([1, 2, 3], label_kind="number")})


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e19, 1e19) | st.sampled_from([0.0, 1.0]), min_size=2, max_size=200))
def test_no_bin_is_empty_and_each_has_its_own_name(values):
    values = np.array(values)
    edges = bin_edges(values)
    assert np.bincount(bin_of(values, edges), minlength=len(edges) + 1).min() > 0
    assert len(set(bin_names(edges))) == len(edges) + 1 >= min(len(np.unique(values)), 2)


def test_bins_have_round_edges_and_leave_a_common_value_alone():
    assert bin_names(bin_edges(np.repeat([1.0, 2, 3], 20))) == ["(-inf, 2)", "[2, 3)", "[3, inf)"]
    edges = bin_edges(np.r_[np.zeros(3000), np.random.default_rng(0).uniform(100, 9000, 1000)])
    assert all(edge % 10 == 0 for edge in edges) and edges[0] < 700
