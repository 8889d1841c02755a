"""Sheets that go out, and come back."""

import io
import json
import zipfile

import numpy as np
import polars as pl
import pytest
from PIL import Image

import reprior

POSTS = pl.DataFrame({"text": [f"post {row}" for row in range(20)]})


@pytest.fixture
def audit():
    return reprior.measure(POSTS, rows=20, classes=["cat", "dog"])


def sheet_of(audit, tmp_path):
    audit.write_items(tmp_path / "items.csv")
    return pl.read_csv(tmp_path / "items.csv")


def filled(sheet, *labels):
    return sheet.with_columns(label=pl.Series([*labels, *[None] * (sheet.height - len(labels))], dtype=pl.String))


def tasks_of(audit, tmp_path):
    audit.write_items(tmp_path / "tasks.json")
    return json.loads((tmp_path / "tasks.json").read_text())


def send_json(audit, export, tmp_path):
    (tmp_path / "export.json").write_text(json.dumps(export))
    audit.label(tmp_path / "export.json")
    return [item.label for item in audit.items[: len(export)]]


@pytest.mark.parametrize(
    "other",
    [{"data": POSTS.with_columns(pl.col("text") + " of May")}, {"seed": 1}, {"classes": ["cat", "owl"]}],
    ids=["other rows", "another draw", "another question"],
)
def test_a_sheet_of_another_audit_is_refused(audit, other, tmp_path):
    another = reprior.measure(**{"data": POSTS, "rows": 20, "classes": ["cat", "dog"]} | other)
    with pytest.raises(reprior.InvalidInputError, match="another audit"):
        audit.label(filled(sheet_of(another, tmp_path), "cat"))
    with pytest.raises(reprior.InvalidInputError, match="another audit"):
        send_json(audit, [tasks_of(another, tmp_path)[0]["data"] | {"label": "cat"}], tmp_path)


def test_a_table_without_stamps_is_known_by_its_ids():
    audit = reprior.measure(POSTS, id_column="text", rows=20)
    with pytest.raises(reprior.InvalidInputError, match="another audit"):
        audit.label(pl.DataFrame({"row": [0, 1], "id": ["mail 0", "mail 1"], "label": ["cat", "dog"]}))
    assert audit.label(pl.DataFrame({"row": [0, 1], "id": ["post 0", "post 1"], "label": ["cat", "dog"]})).labeled == 2


@pytest.mark.parametrize(("on_conflict", "kept"), [("keep", "dog"), ("replace", "cat")])
def test_an_older_copy_of_a_sheet_does_not_overwrite_newer_labels_unasked(audit, on_conflict, kept, tmp_path):
    older = filled(sheet_of(audit, tmp_path), "cat", "cat")
    row = audit.items[0].row
    audit.label({row: "dog"})
    with pytest.raises(reprior.ConflictError, match=f"row {row} \\('cat', now 'dog'\\)"):
        audit.label(older)
    assert audit.state.labeled == 1
    audit.label(older, on_conflict=on_conflict)
    assert [item.label for item in audit.items[:2]] == [kept, "cat"]


def test_a_fresh_sheet_corrects_labels_and_may_be_sent_again_as_it_fills(audit, tmp_path):
    audit.label({audit.items[0].row: "dog"})
    sheet = sheet_of(audit, tmp_path)
    audit.label(filled(sheet, "cat"))
    audit.label(filled(sheet, "cat", "dog"))
    assert [item.label for item in audit.items[:2]] == ["cat", "dog"]


@pytest.mark.parametrize(("label_kind", "label"), [("class", "cat"), ("number", "2.5"), ("tags", "cat")])
def test_words_for_skipping_are_skipped_rows(label_kind, label, tmp_path):
    audit = reprior.measure(POSTS, rows=20, label_kind=label_kind)
    audit.label(filled(sheet_of(audit, tmp_path), "Skip", "N/A", "?", label))
    assert [(item.label, item.skipped) for item in audit.items[:4]] == [(None, True)] * 3 + [(label, False)]


def test_such_a_word_is_a_class_once_it_is_declared(audit):
    assert "NA" in audit.label({audit.items[0].row: "NA"}, new_classes=["NA"]).target_prior


def test_tags_go_out_and_come_back(tmp_path):
    audit = reprior.measure(POSTS, rows=20, label_kind="tags")
    audit.label(filled(sheet_of(audit, tmp_path), "rude; late", "-", "[]", "['Late']"))
    labels = ["late;rude", "-", "-", "late", None]
    assert [item.label for item in audit.items[:5]] == labels
    again = reprior.measure(POSTS, rows=20, label_kind="tags")
    again.label(sheet_of(audit, tmp_path))
    assert [item.label for item in again.items[:5]] == labels
    assert (
        send_json(reprior.measure(POSTS, rows=20, label_kind="tags"), tasks_of(audit, tmp_path)[:5], tmp_path) == labels
    )


def test_the_wrong_column_is_refused_before_it_becomes_a_thousand_classes():
    audit = reprior.measure(pl.DataFrame({"text": range(1000)}), rows=1000)
    with pytest.raises(reprior.InvalidInputError, match="wrong column"):
        audit.label({item.row: f"ticket {item.row}" for item in audit.items})


def test_no_sheet_shows_a_pictures_path(tmp_path):
    with zipfile.ZipFile(tmp_path / "pets.zip", "w") as archive:
        for name in "kitten/kitten-1.png", "puppy/puppy-1.png":
            Image.fromarray(np.zeros((8, 8), np.uint8)).save(picture := io.BytesIO(), "PNG")
            archive.writestr(name, picture.getvalue())
    audit = reprior.measure(tmp_path / "pets.zip")
    for name in "items.csv", "items.json", "items.zip":
        audit.write_items(tmp_path / name)
        assert b"kitten" not in (tmp_path / name).read_bytes()
    assert "kitten" not in audit.next("ann").model_dump_json()
    assert sorted(zipfile.ZipFile(tmp_path / "items.zip").namelist()) == ["0.jpg", "1.jpg", "items.csv"]


def test_label_studio_is_shown_every_column_whatever_its_name(tmp_path):
    audit = reprior.measure(POSTS.with_columns(image=pl.lit("logo"), data=pl.lit("raw")), classes=["cat", "dog"])
    data = tasks_of(audit, tmp_path)[0]["data"]
    assert all(text in data["item"] for text in ("post", "logo", "raw"))
    assert send_json(audit, [data | {"id": 7, "label": "dog", "annotator": 1, "annotation_id": 1}], tmp_path) == ["dog"]


@pytest.mark.parametrize("control", ["label", "animal"])
def test_only_the_control_with_the_classes_gives_labels(audit, control, tmp_path):
    first, second = tasks_of(audit, tmp_path)[:2]
    choices = {"sure": "very", control: "cat"}
    first["annotations"] = [
        {"result": [{"from_name": name, "value": {"choices": [choice]}} for name, choice in choices.items()]}
    ]
    assert send_json(audit, [first], tmp_path) == ["cat"]
    assert send_json(audit, [first["data"], second["data"] | choices], tmp_path) == ["cat", "cat"]
    assert audit.state.classes == ["cat", "dog"]


def test_an_export_with_no_such_control_is_refused(audit, tmp_path):
    data = tasks_of(audit, tmp_path)[0]["data"]
    with pytest.raises(reprior.InvalidInputError, match="'sure', 'note'"):
        send_json(audit, [data | {"sure": "very", "note": "blurred"}], tmp_path)


def test_a_later_copy_corrects_a_sheet_and_an_earlier_one_cannot_undo_that(audit, tmp_path):
    sheet = sheet_of(audit, tmp_path)
    audit.label(filled(sheet, "cat"))
    audit.label(filled(sheet, "dog"))
    assert audit.items[0].label == "dog" and "('dog', was 'cat')" in audit.state.warnings[0].message
    with pytest.raises(reprior.ConflictError):
        audit.label(filled(sheet, "cat"))


@pytest.mark.parametrize("correction", ["dog", None])
def test_an_untouched_sheet_does_not_cancel_a_raters_correction(audit, correction, tmp_path):
    row = audit.items[0].row
    audit.label({row: "cat"}, rater="ann")
    sheet = sheet_of(audit, tmp_path)
    audit.label({row: correction}, rater="ann")
    with pytest.raises(reprior.ConflictError):
        audit.label(sheet)
    assert audit.items[0].label == correction and audit.items[0].replaced[0].label == "cat"


def test_a_frame_of_other_rows_is_known_by_its_cells(audit):
    other = reprior.measure(POSTS.with_columns(pl.col("text") + " of May"), rows=20)
    with pytest.raises(reprior.InvalidInputError, match="another audit"):
        audit.label(filled(other.to_frame(), "cat"))
    assert audit.label(filled(audit.to_frame(), "cat")).labeled == 1


@pytest.mark.parametrize(("on_sheet", "message"), [("ann", "sent as 'bo'"), ("a" * 300, "at most 200")])
def test_a_sheets_rater_must_be_a_name_and_its_senders(audit, on_sheet, message, tmp_path):
    with pytest.raises(reprior.InvalidInputError, match=message):
        audit.label(filled(sheet_of(audit, tmp_path), "cat").with_columns(rater=pl.lit(on_sheet)), rater="bo")


def test_a_repeated_slip_for_a_named_class_is_still_refused():
    audit = reprior.measure(POSTS, rows=20, classes=["harmful", "benign"])
    with pytest.raises(reprior.InvalidInputError, match="very like 'harmful'"):
        audit.label(dict.fromkeys(range(5), "harmfull"))
    assert reprior.measure(POSTS).label({row: f"level {row % 2}" for row in range(6)}).labeled == 6


def test_label_studio_corrects_a_label_that_went_out_with_the_task(audit, tmp_path):
    audit.label({audit.items[0].row: "cat"})
    data = tasks_of(audit, tmp_path)[0]["data"]
    assert send_json(audit, [data | {"label": "dog", "annotator": 1}], tmp_path) == ["dog"]


def test_a_control_that_has_a_columns_name_is_refused(audit, tmp_path):
    data = tasks_of(audit, tmp_path)[0]["data"]
    with pytest.raises(reprior.InvalidInputError, match="controls"):
        send_json(audit, [data | {"text": "cat", "annotator": 1, "annotation_id": 1}], tmp_path)


def test_rows_that_have_no_tag_are_labelled_rows():
    estimate = reprior.measure(POSTS, label_kind="tags", by="text").label({0: [], 1: "-"})
    assert (estimate.labeled, estimate.target_prior) == (2, {})
