import numpy as np
import pandas as pd
import pytest

from reprior.io.reading import read_dataset
from tests.io.samples import saved, warned


def labelled(*labels):
    return "x,label\n" + "".join(f"{i / 2},{label}\n" for i, label in enumerate(labels))


@pytest.mark.parametrize(
    ("written", "classes", "code"),
    [
        (["3", "3.0", '"3"', "4"], ["3", "3", "3", "4"], "labels_merged"),
        (["3.0", "-1.0", "0.50", "-0.0"], ["3", "-1", "0.5", "0"], "marker_among_labels"),
        (["True", "FALSE"], ["true", "false"], None),
        (["NA", "None", "EU", "null"], ["NA", "None", "EU", "null"], None),
        (["0", "1", "NA"], ["0", "1", "NA"], "word_among_labels"),
        (["007", "010", "12"], ["007", "010", "12"], None),
        (["01", "1"], ["01", "1"], "similar_labels"),
        (["250.0", "V10"], ["250.0", "V10"], None),
        (["1" * 30, "1" * 29 + "2"], ["1" * 30, "1" * 29 + "2"], None),
        (["cat", "cat ", "dog"], ["cat", "cat", "dog"], "labels_merged"),
        (["cafe\u0301", "café"], ["café", "café"], "labels_merged"),
        (["cat", "Cat"], ["cat", "Cat"], "similar_labels"),
        (["big cat", "bigcat"], ["big cat", "bigcat"], "similar_labels"),
        (["cat", "cat."], ["cat", "cat."], "similar_labels"),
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
        (np.array(["NA", "None"]), ["NA", "None"]),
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
        (["-1", "0", "1"], "marker_among_labels"),
        (["-100", "cat", "dog"], "marker_among_labels"),
        (["-1", "+1"], None),
        (["-2", "-1", "0", "1"], None),
        (["a", "b", "a; b"], "several_tags"),
        (["a", "a|c"], "several_tags"),
        (["['a']", "['b', 'c']"], "several_tags"),
        (["Albany, NY", "Troy, NY"], None),
    ],
)
def test_labels_that_may_be_no_classes(read, labels, code):
    assert list(warned(read(pd.DataFrame({"label": labels}).to_csv(index=False)))) == ([code] if code else [])


def test_a_label_may_be_a_list(read):
    frame = pd.DataFrame({"label": [["a"], ["b"], ["a", "b"], []], "x": [1.5, 2.5, 0.5, 1]})
    for content in frame.to_parquet(), frame.to_json(orient="records", lines=True):
        dataset = read(content)
        assert dataset.labels.to_list() == ["a", "b", "a;b", None]
        assert "several_tags" in warned(dataset)
