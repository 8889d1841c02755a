"""Inputs that would give a wrong number get the right one, or a refusal whose advice works."""

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient
from scipy.special import expit

import reprior
from reprior.core.errors import Notice
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.reading import read_dataset
from reprior.store.datasets import opened
from reprior_service.app import create_app
from tests.io.samples import refusal, types
from tests.service.served import store_of

QUICK = {"method": "posthoc", "learner": "linear", "folds": 2}


def scored(share, seed, rows=400, gap=3):
    """A calibrated model's chance of `sick`."""
    rng = np.random.default_rng(seed)
    is_sick = np.arange(rows) < share * rows
    logits = gap * rng.normal(gap * (is_sick - 0.5))
    return pl.DataFrame({"p": expit(logits), "label": np.where(is_sick, "sick", "well")})


SOURCE = scored(0.5, 0)
TARGET = scored(0.2, 1)


def share_of_sick(source, target, **options):
    return reprior.adapt(source, target, **options).result.target_prior["sick"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scores", "fields"),
    [
        ({"p": 1 - TARGET["p"]}, {"positive_class": "well"}),
        ({"p": TARGET["p"].reverse() / 2, "p_well": 1 - TARGET["p"]}, {"score_columns": "p_well"}),
        ({"p": (TARGET["p"] / (1 - TARGET["p"])).log()}, {"score_type": "logit"}),
    ],
)
def test_a_targets_own_fields_say_what_its_scores_are(scores, fields):
    source = read_dataset(SOURCE, ReadOptions(kind="scores", positive_class="sick"))
    target = read_dataset(pl.DataFrame(scores), ReadOptions(**fields), source=source.options)
    assert share_of_sick(source, target) == pytest.approx(share_of_sick(source, TARGET), abs=1e-3)


def test_reversed_scores_are_refused_until_they_are_vouched_for():
    rows = SOURCE["p"], SOURCE["label"], TARGET["p"]
    job = refusal(reprior.adapt, SOURCE, TARGET, kind="scores", positive_class="well")
    for error in job, refusal(reprior.estimate, *rows, positive_class="well"):
        assert error.code == "scores_reversed"
        assert "positive_class" in error.message and "trust_scores" in error.message
    assert reprior.estimate(*rows, positive_class="well", trust_scores=True).target_prior


def test_scores_of_training_rows_are_refused_but_not_those_of_a_good_model_on_a_harder_target():
    memorised = np.where(SOURCE["label"] == "sick", 0.97, 0.03)
    harder = scored(0.2, 1, gap=1.5)["p"]
    rows = memorised, SOURCE["label"], harder
    assert refusal(reprior.estimate, *rows, positive_class="sick").code == "in_sample_scores"
    assert reprior.estimate(*rows, positive_class="sick", trust_scores=True).target_prior
    good = scored(0.5, 0, rows=1000, gap=4)
    assert reprior.estimate(good["p"], good["label"], harder, positive_class="sick").target_prior


@pytest.mark.slow
def test_a_label_that_could_be_a_class_is_asked_about_and_both_answers_work():
    labels = np.arange(90) % 3 - 1
    rows = pl.DataFrame({"x": np.random.default_rng(0).normal(labels), "label": labels})
    for error in refusal(reprior.adapt, rows, rows), refusal(reprior.measure, rows, random_labels=True):
        assert error.code == "unclear_labels"
        assert "missing_labels" in error.message and "keep_labels" in error.message
    for fields, classes in ({"keep_labels": -1}, ["-1", "0", "1"]), ({"missing_labels": -1}, ["0", "1"]):
        result = reprior.adapt(rows, rows, **fields, **QUICK).result
        assert result.classes == classes == list(result.evaluation.true_prior)
    assert reprior.measure(rows, random_labels=True, classes=[-1, 0, 1]).estimate.target_prior.keys() == {
        "-1",
        "0",
        "1",
    }


@pytest.mark.slow
def test_prediction_sets_grow_with_drift():
    rng = np.random.default_rng(0)
    labels = np.arange(1500) % 3
    source = rng.normal(3 * np.eye(3)[labels])
    blurred = rng.normal(1.5 * np.eye(3)[labels] + 0.5)
    model = reprior.adapt((source, labels), blurred, coverage=0.9, **QUICK).model
    conformal = model.with_fields(estimate=model.manifest.estimate.model_copy(update={"set_coverages": []}))

    def coverage(model):
        return np.mean([str(label) in names for label, names in zip(labels, model.predict(blurred).sets, strict=True)])

    assert coverage(conformal) + 0.1 < coverage(model) < 0.95


def test_a_copy_of_the_label_is_left_out_and_a_nearly_perfect_feature_is_not():
    labels = np.arange(60) % 3
    names = np.array(["cat", "cow", "dog"])[labels]
    columns = {
        "label": names,
        "code": labels,
        "species": ["Cat.", None, *names[2:]],
        "is_cat": labels == 0,
        "purrs": labels == 0,
        "nearly": np.r_[1, labels[1:]],
    }
    rows = pl.DataFrame(columns)
    ignored = [name for name, kind in types(read_dataset(rows)).items() if kind == "ignored"]
    assert ignored == ["code", "species", "is_cat"]
    assert types(read_dataset(rows, ReadOptions(column_types={"code": "number"})))["code"] == "number"

    price = np.random.default_rng(0).uniform(100, 900, 60).round(2)
    rows = pl.DataFrame({"label": price, "euros": (price * 0.93).round(2), "quote": price + labels})
    assert types(read_dataset(rows)) == {"label": "label", "euros": "ignored", "quote": "number"}


def test_labels_given_to_an_audit_are_read_as_a_files_are():
    audit = reprior.measure(SOURCE.drop("label"), classes=["sick", "well"], rows=8)
    written = ["**Sick**", "well.", "['sick']", ["well"], "\\N", "#N/A", "-1", "[]"]
    audit.label({item.row: label for item, label in zip(audit.items, written, strict=True)})
    assert [item.label for item in audit.items] == ["sick", "well", "sick", "well", None, None, None, None]


@pytest.mark.slow
def test_a_stored_dataset_keeps_the_classes_and_the_ids_of_its_upload(tmp_path):
    """The summary is that of rules under which each spelling was a class, and `id` was no id."""
    path = tmp_path / "rows.csv"
    path.write_text("id,label\n7,cat\n8,Cat\n9,NA\n10,['dog']\n")
    summary = read_dataset(path, ReadOptions(label_type="string", id_column="")).summary
    summary.warnings.append(Notice(code="own_id_column", message=""))
    with TestClient(create_app(Settings(data_dir=tmp_path / "data"))) as api:
        store = store_of(api)
        record = store.datasets.create("default", path, ReadOptions(), summary)
        with opened(store.blobs, record, None, store.settings) as rows:
            assert rows.labels.to_list() == ["cat", "Cat", "NA", "['dog']"]
            assert rows.row_ids.to_list() == ["0", "1", "2", "3"]
