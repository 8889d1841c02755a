import json
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reprior.core.read_options import ReadOptions
from reprior.io.reading import read_dataset
from reprior.io.spelling import respelled
from tests.io.samples import refusal, saved, types, warned


def labelled(*labels):
    return "x,label\n" + "".join(f"{i / 2},{label}\n" for i, label in enumerate(labels))


@pytest.mark.parametrize(
    ("written", "classes", "code"),
    [
        (["3", "3.0", '"3"', "4"], ["3", "3", "3", "4"], "labels_merged"),
        (["3.0", "-2.0", "0.50", "-0.0"], ["3", "-2", "0.5", "0"], None),
        (["True", "FALSE"], ["true", "false"], None),
        (["NA", "None", "EU"], ["NA", "None", "EU"], None),
        (["007", "010", "12"], ["007", "010", "12"], None),
        (["01", "1"], ["01", "01"], "labels_merged"),
        (["250.0", "V10"], ["250.0", "V10"], None),
        (["1" * 30, "1" * 29 + "2"], ["1" * 30, "1" * 29 + "2"], None),
        (["cat", "cat ", "dog"], ["cat", "cat", "dog"], "labels_merged"),
        (["cafe\u0301", "café"], ["café", "café"], "labels_merged"),
        (["cat", "cat", "Cat", "cat.", "**Cat.**", "`cat`"], ["cat"] * 6, "labels_merged"),
        (["**cat**", "**cat**", "cat"], ["cat"] * 3, "labels_merged"),
        (["big cat", "big cat", "BigCat", "big_cat"], ["big cat"] * 4, "labels_merged"),
        (["cat", "[cat]", "- cat", "cat:"], ["cat"] * 4, "labels_merged"),
        (["yes", "yes", "Y", "no", "no", "n"], ["yes"] * 3 + ["no"] * 3, "labels_merged"),
        (["T", "F", "N"], ["T", "F", "N"], None),
        (["Y", "Y", "y", "N"], ["Y", "Y", "Y", "N"], "labels_merged"),
        (["C", "C++", "C#", "A", "A*", "A-", "[deleted]"], ["C", "C++", "C#", "A", "A*", "A-", "[deleted]"], None),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"], "unclear_labels"),
        (["250.0", "250.00", "V10"], ["250.0", "250.00", "V10"], "unclear_labels"),
        (["cat", "", "dog"], ["cat", None, "dog"], "missing_labels"),
    ],
)
def test_spellings(read, written, classes, code):
    dataset = read(labelled(*written))
    assert dataset.labels.to_list() == classes
    assert list(warned(dataset)) == ([code] if code else [])


@pytest.mark.parametrize("text", [labelled(3, 3.0), '{"label": 3}\n{"label": 3.0}\n'])
def test_label_type_string_keeps_spellings_apart(read, text):
    assert read(text).class_counts == {"3": 2}
    assert read(text, label_type="string").class_counts == {"3": 1, "3.0": 1}


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (np.array([3, 10]), ["3", "10"]),
        (np.array([3, 0.1], np.float32), ["3", "0.1"]),
        (np.array([3, np.nan]), ["3", None]),
        (np.array([True, False]), ["true", "false"]),
        (np.array(["NA", "EU"]), ["NA", "EU"]),
    ],
)
def test_a_class_has_one_name_in_every_format(read, y, classes):
    x = np.array([[0.5], [1.5]])
    frame = pd.DataFrame({"x": x[:, 0], "label": y})
    files = [saved(np.savez, x=x, y=y), saved(frame.to_parquet), frame.to_csv(index=False)]
    for dataset in [*map(read, files), read_dataset(frame), read_dataset((x, y))]:
        assert dataset.labels.to_list() == classes


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (["a", float("nan")], ["a", None]),
        (pd.Series([3, None], dtype="Int64"), ["3", None]),
        (pd.Series(["a", None], dtype="category"), ["a", None]),
        (np.array(["é".encode(), b"b"]), ["é", "b"]),
        (np.array([[1], [2]]), ["1", "2"]),
    ],
)
def test_labels_beside_an_array(y, classes):
    assert read_dataset((np.ones((2, 1)), y)).labels.to_list() == classes


def test_numbered_classes_are_counted_in_numeric_order(read):
    assert list(read(labelled(10, 2, 2)).class_counts.items()) == [("2", 2), ("10", 1)]


def test_an_empty_label_column_is_no_labels(read):
    assert read(labelled("", "")).class_counts is None


@pytest.mark.parametrize(
    ("labels", "code"),
    [
        (["-1", "0", "1"], "unclear_labels"),
        (["-1", "0", "1", ""], "missing_labels"),
        (["NA", "US", "DE"], "unclear_labels"),
        (["Na", "K", "Ca"], "unclear_labels"),
        (["na", "en", "de"], "unclear_labels"),
        (["Null", "Walk", "Run"], "unclear_labels"),
        ([*map(str, range(100))] * 3, None),
        ([*map(str, range(200, 300))] * 3, "unclear_labels"),
        ([*map(str, range(0, 900, 9)), "on request"] * 3, "unclear_labels"),
        (["None", "cat", "dog"], "unclear_labels"),
        (["None", "Mild", "Severe"], None),
        (["none", "unknown", "cat"], None),
        (["+", "-"], None),
        (["-1", "+1"], None),
        (["-2", "-1", "0", "1"], None),
        (["a", "b", "a; b"], "unclear_labels"),
        (["a|b", "a|c"], "unclear_labels"),
        (["['a']", "['a', 'c']"], "unclear_labels"),
        (["cat", "cat, dog"], "several_tags"),
        (["[0, 10]", "[11, 20]"], None),
        (["Albany, NY", "Troy, NY"], None),
    ],
)
def test_labels_that_may_be_no_classes(read, labels, code):
    dataset = read(pd.DataFrame({"label": labels, "x": np.arange(len(labels)) / 2}).to_csv(index=False))
    assert list(warned(dataset)) == ([code] if code else [])
    assert dataset.labels.count() == len(list(filter(None, labels)))


@pytest.mark.parametrize("marker", ["NA", "\\N", "#N/A", "#VALUE!", "NULL", "nan", "<NA>", "n/a", "?", "-1", "-999.0"])
@pytest.mark.parametrize("classes", [["cat", "dog", "cow"], ["0", "1", "2"]])
def test_a_marker_is_no_label_unless_it_is_kept(read, marker, classes):
    content = labelled(*classes, marker)
    assert read(content).labels.to_list() == [*classes, None]
    assert read(content, label_type="string").labels.count() == 4
    assert read(content, keep_labels=[marker]).labels.count() == 4


def test_numbers_beside_a_marker_have_their_usual_names(read):
    assert read(labelled("0.0", "1.0", "\\N")).labels.to_list() == ["0", "1", None]


@pytest.mark.parametrize("field", ["keep_labels", "class_order"])
def test_spellings_that_are_both_listed_are_two_classes(read, field):
    assert read(labelled("cat", "Cat", "cat", "cat."), **{field: "cat,Cat"}).class_counts == {"cat": 3, "Cat": 1}


@pytest.mark.parametrize(
    ("form", "empty"),
    [
        ("['{}']", "[]"),
        ('["{}"]', "[]"),
        ("('{}',)", "()"),
        ("{{'{}'}}", "set()"),
        ("[{}]", "[]"),
        ("{{{}}}", "{}"),
        ("[np.str_('{}')]", "[]"),
        ('{{"choices": ["{}"]}}', ""),
        ("b'{}'", ""),
        ('c("{}")', "character(0)"),
        ("array(['{}'], dtype=object)", "array([], dtype=object)"),
    ],
)
def test_a_printed_label_is_its_class_in_a_source_and_in_a_target(read, form, empty):
    content = pd.DataFrame({"label": [form.format("cat"), form.format("big dog"), empty], "x": [1, 2, 4]}).to_csv()
    source = read(content)
    assert source.labels.to_list() == ["cat", "big dog", None]
    assert respelled(read(content, source=source.options), source.class_counts).labels.equals(source.labels)


def test_a_targets_labels_go_by_its_sources_classes(read):
    target = read(labelled("NA", "Cat", "cat", "-1", "\\N"), source=ReadOptions())
    assert respelled(target, ["NA", "Cat", "cat"]).labels.to_list() == ["NA", "Cat", "cat", None, None]
    assert respelled(target, ["cat", "dog"]).labels.to_list() == [None, "cat", "cat", None, None]


def test_raters_are_read_by_the_same_rules(read):
    dataset = read("a,b,c\ncat,**Cat**,dog\n\\N,#N/A,['dog']\ncat,cat,-1\n", rater_columns="a,b,c")
    assert dataset.labels.to_list() == ["cat", "dog", "cat"]


def with_class_names(numbers, names, **columns):
    features = {"info": {"features": {"label": {"names": names, "_type": "ClassLabel"}}}}
    table = pa.table({"label": numbers, **columns}, metadata={"huggingface": json.dumps(features)})
    return saved(partial(pq.write_table, table))


def test_numbered_classes_take_each_files_own_names(read):
    source = read(with_class_names([0, 1, -1], ["dog", "cat"]))
    assert source.labels.to_list() == ["dog", "cat", None]
    target = read(with_class_names([0, 1], ["cat", "dog"]), source=source.settled_options)
    assert target.labels.to_list() == ["cat", "dog"]
    assert respelled(target, ["0", "1"]).labels.to_list() == ["0", "1"]
    assert read(labelled(0, 1), source=source.settled_options).labels.to_list() == ["dog", "cat"]


def test_classes_keep_the_numbers_that_their_scores_or_their_order_go_by(read):
    scores = with_class_names([0, 1], ["dog", "cat"], **{"0": [0.9, 0.2], "1": [0.1, 0.8]})
    assert read(scores, kind="scores").labels.to_list() == ["0", "1"]
    assert read(with_class_names([0, 1], ["poor", "good"]), label_kind="ordinal").labels.to_list() == ["0", "1"]


def task(number, *choices, cancelled=False, control="pet"):
    results = [[{"from_name": control, "type": "choices", "value": {"choices": [name]}}] for name in choices]
    annotations = [{"was_cancelled": cancelled, "result": result, "lead_time": 2.5} for result in results]
    return {"id": number, "data": {"weight": number / 2}, "annotations": annotations, "predictions": []}


def test_label_studios_export_is_its_data_and_the_majoritys_choice(read):
    tasks = [task(1, "cat"), task(2, "cat", "dog", "dog"), task(3), task(4, "cat", cancelled=True)]
    dataset = read(json.dumps(tasks))
    assert dataset.labels.to_list() == ["cat", "dog", None, None]
    assert types(dataset) == {"id": "id", "weight": "number", "label": "label"}
    assert read_dataset(tasks).labels.equals(dataset.labels)
    two_controls = json.dumps([*tasks, task(5, "sure", control="confidence")])
    assert "label_column" in refusal(read, two_controls).message
    assert read(two_controls, label_column="pet").class_counts == {"cat": 1, "dog": 1}
    tasks[1]["annotations"][0]["ground_truth"] = True
    assert read_dataset(tasks).labels[1] == "cat"


def test_label_studios_flat_export_has_no_bookkeeping_among_its_features(read):
    labels = ["cat", {"choices": ["dog"]}, None]
    rows = [{"x": i / 2, "label": label, "annotator": i % 2, "annotation_id": i + 5} for i, label in enumerate(labels)]
    dataset = read(json.dumps(rows))
    assert dataset.labels.to_list() == ["cat", "dog", None]
    assert [name for name, kind in types(dataset).items() if kind not in ("ignored", "label")] == ["x"]


def test_a_label_may_be_a_list(read):
    frame = pd.DataFrame({"label": [["a"], ["b"], ["a", "b"], []], "x": [1.5, 2.5, 0.5, 1]})
    for content in frame.to_parquet(), frame.to_json(orient="records", lines=True):
        dataset = read(content)
        assert dataset.labels.to_list() == ["a", "b", "a;b", None]
        assert "label_kind=tags" in warned(dataset)["unclear_labels"]
