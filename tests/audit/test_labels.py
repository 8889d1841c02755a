"""Labels as people give them."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import reprior
from reprior.audit.labels import with_labels
from reprior.core.audits import AuditItem, AuditState, LabelOptions, RowLabel
from tests.audit.conftest import TRUTH, answers

ITEMS = [AuditItem(row=row, id=str(row), chance=0.5) for row in (3, 7)]
CLASSES = ["Spam mail", "cat", "3", "=A", "Rome", "rome", "true"]
STATE = AuditState(classes=CLASSES, target_rows=10, focus=[], seed=0, items=ITEMS)


def taken(*labels):
    given = [RowLabel(row=row, label=label) for row, label in labels]
    return [item.label for item in with_labels(STATE, given, LabelOptions(), CLASSES)]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (" spam  MAIL", "Spam mail"),
        ("spammail", "Spam mail"),
        (3.0, "3"),
        ("3,0", "3"),
        ("'=A", "=A"),
        ("rome ", "rome"),
        (True, "true"),
        ("bat", "bat"),
        ("Ham mail ", "Ham mail"),
    ],
)
def test_another_spelling_is_the_same_class_and_anything_else_a_new_one(written, meant):
    assert taken((3, written)) == [meant, None]


def test_a_new_class_has_one_spelling():
    assert taken((3, "Phishing"), (7, "phishing"), (7, "PHISHING")) == ["Phishing", "Phishing"]


@pytest.mark.parametrize(
    ("labels", "code"),
    [
        ([(3, "cat"), (8, "cat")], "row_not_asked"),
        ([(7, "cat"), (7, "3")], "conflicting_labels"),
        *(([(7, slip)], "unclear_label") for slip in ("Spam mall", "Spam mai", "Spam mails", "Sapm mail", "ROME")),
        ([(3, "phishing"), (7, "phishng")], "unclear_label"),
    ],
)
def test_a_likely_slip_is_refused_and_its_row_named(labels, code):
    with pytest.raises(reprior.InvalidInputError, match=f"Row {labels[-1][0]}") as caught:
        taken(*labels)
    assert caught.value.code == code


def test_labels_can_be_corrected_and_taken_back_and_a_refusal_changes_nothing(adapted):
    audit = adapted.audit(rows=5)
    first, second = (item.row for item in audit.items[:2])
    audit.label({first: "unknown", second: "well"})
    with pytest.raises(reprior.InvalidInputError):
        audit.label({second: "sick", -1: "sick"})
    assert list(audit.label({first: "sick"}).target_prior) == ["sick", "well"] and audit.items[1].label == "well"
    assert audit.label({np.int64(first): None, second: None}) is None


@pytest.mark.parametrize("form", ["semicolons", "utf-16", "xlsx"])
def test_the_items_come_back_as_a_spreadsheet_saves_them(adapted, tmp_path, form):
    audit = adapted.audit(rows=40)
    plain = adapted.audit(rows=40)
    audit.write_items(tmp_path / "items.csv")
    sheet = pd.read_csv(tmp_path / "items.csv")
    assert list(sheet) == ["row", "id", *"abcdef", "audit", "label"] and sheet["label"].isna().all()
    sheet["label"] = [f"{TRUTH[row].upper()} " for row in sheet["row"][:30]] + [None] * 10
    sheet = sheet.sort_values("a").astype({"row": float}).rename(columns=str.title)
    if form == "xlsx":
        sheet.to_excel(path := tmp_path / "back.xlsx", index=False)
    else:
        options = (
            {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}
            if form == "semicolons"
            else {"sep": "\t", "encoding": form}
        )
        sheet.to_csv(path := tmp_path / "back.csv", index=False, **options)
    assert audit.label(path) == plain.label(answers(plain.items[:30]))


def test_label_studios_tasks_go_out_and_both_of_its_exports_come_back(adapted, tmp_path):
    audit = adapted.audit(rows=3)
    audit.label(answers(audit.items[:1]))
    audit.write_items(path := tmp_path / "tasks.json")
    tasks = json.loads(path.read_text())
    assert tasks[0]["annotations"][0]["result"][0]["value"]["choices"] == [audit.items[0].label]
    tasks[1]["annotations"] = [
        {"result": [{"type": "choices", "value": {"choices": ["sick"]}}], "was_cancelled": False}
    ]
    tasks[2]["annotations"] = [{"result": [], "was_cancelled": True}]
    path.write_text(json.dumps(tasks))
    audit.label(path)
    assert [(item.label, item.skipped) for item in audit.items[1:]] == [("sick", False), (None, True)]
    path.write_text(json.dumps([tasks[2]["data"] | {"label": "well", "annotator": 1}]))
    assert audit.label(path).labeled == 3
    path.write_text('[{"data": {}}]')
    with pytest.raises(reprior.InvalidInputError, match="Label Studio"):
        audit.label(path)


@pytest.mark.slow
def test_the_items_show_pictures_and_hide_scores(tmp_path):
    labels = np.arange(60) % 2
    pictures = (np.random.default_rng(0).integers(0, 60, (60, 8, 8)) + 150 * labels[:, None, None]).astype(np.uint8)
    reprior.adapt(pictures, pictures, labels=labels, learner="linear", method="posthoc").audit(2).write_items(
        tmp_path / "t.json"
    )
    assert json.loads((tmp_path / "t.json").read_text())[0]["data"]["item"].startswith("data:image/jpeg;base64,/9j/")
    scores = pl.DataFrame({"note": ["=1+1"] * 60, "0": 0.9 - 0.8 * labels, "1": 0.1 + 0.8 * labels, "label": labels})
    assert reprior.adapt(scores, scores, kind="scores").audit(2).to_frame().columns == ["row", "id", "note", "label"]
