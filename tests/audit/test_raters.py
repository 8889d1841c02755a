"""Several people label one audit."""

import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import reprior
from reprior.audit.handouts import hand_out
from reprior.core.audits import NextRequest

# The example of Krippendorff's "Computing Krippendorff's Alpha-Reliability", whose figures are below.
RELIABILITY_DATA = {
    "a": [1, 2, 3, 3, 2, 1, 4, 1, 2, None, None, None],
    "b": [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, None, 3],
    "c": [None, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, None],
    "d": [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, None],
}


@pytest.fixture
def audit():
    return reprior.measure(pl.DataFrame({"text": list("abcdef"), "rule": ["x"] * 6}), judge_columns=["rule"], rows=3)


@pytest.mark.parametrize(("label_kind", "alpha"), [("class", 0.743), ("ordinal", 0.815), ("number", 0.849)])
def test_agreement_is_krippendorffs_alpha(label_kind, alpha):
    frame = pl.DataFrame(RELIABILITY_DATA)
    estimate = reprior.measure(frame, rater_columns=frame.columns, label_kind=label_kind, random_labels=True).estimate
    assert estimate.agreement.alpha == pytest.approx(alpha, abs=0.001)
    assert estimate.agreement.disputed_rows == [1, 5, 7]


def test_the_majority_decides_and_a_tie_is_shared():
    frame = pl.DataFrame({"ann": ["Cat", "cat", "dog"], "bo": ["cat", "dog", "N/A"], "cy": ["dog", None, None]})
    audit = reprior.measure(frame, rater_columns=["ann", "bo", "cy"], random_labels=True)
    assert [item.label for item in audit.items] == ["cat", None, "dog"]
    assert audit.items[1].raters == {"ann": "cat", "bo": "dog"}
    assert audit.estimate.target_counts == {"cat": 1.5, "dog": 1.5}


def test_a_label_replaces_only_the_same_raters(audit):
    row = audit.items[0].row
    for rater, label in ("ann", "cat"), ("bo", "dog"), (None, "dog"), ("ann", "owl"), ("bo", None):
        audit.label({row: label}, rater=rater)
    assert audit.items[0].raters == {"ann": "owl", "": "dog"} and audit.estimate.agreement.disputed_rows == [row]


def test_no_two_raters_get_one_row_until_its_time_is_up(audit):
    rows = [audit.next(rater).row for rater in ("ann", "bo", "ann", "cy")]
    assert rows[0] == rows[2] and len(set(rows)) == 3 and audit.next("di") is None
    assert list(audit.next("ann").columns) == ["text"]
    audit.label({rows[0]: "cat"}, rater="ann")
    assert audit.next("ann") is None
    later = hand_out(audit.state, NextRequest(rater="di"), datetime.now(UTC) + timedelta(minutes=11))
    assert [item.handout and item.handout.rater for item in later.items] == [None, "di", "cy"]


def test_a_second_opinion_is_of_a_row_that_only_others_labelled(audit):
    first, second, _ = (item.row for item in audit.items)
    audit.label({first: "cat", second: "dog"}, rater="ann")
    assert audit.next("ann", second_opinion=True) is None and audit.next("bo", second_opinion=True).row == first
    audit.label({first: "skip"}, rater="bo")
    assert audit.next("bo", second_opinion=True).row == second and audit.items[0].label == "cat"


def test_a_raters_sheet_hides_the_others_labels_and_comes_back_under_their_name(audit, tmp_path):
    audit.label({item.row: "cat" for item in audit.items}, rater="ann")
    audit.write_items(path := tmp_path / "bo.csv", rater="bo")
    assert "cat" not in path.read_text()
    audit.label(pl.read_csv(path).with_columns(label=pl.lit("dog")))
    audit.label({item.row: "dog" for item in audit.items}, rater="cy")
    # A sheet for no one shows the majority, which is not a vote of whoever sends it back.
    audit.write_items(path)
    audit.label(path)
    assert all(item.raters == {"ann": "cat", "bo": "dog", "cy": "dog"} for item in audit.items)


def test_label_studios_annotators_are_raters_where_they_overlap(audit, tmp_path):
    audit.write_items(path := tmp_path / "tasks.json")
    data = json.loads(path.read_text())[0]["data"]
    path.write_text(json.dumps([data | {"label": "cat", "annotator": 1}, data | {"label": "dog", "annotator": 2}]))
    audit.label(path)
    assert audit.items[0].raters == {"1": "cat", "2": "dog"}
