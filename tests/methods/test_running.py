from unittest.mock import create_autospec

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import reprior
from reprior.core.options import JobOptions
from reprior.core.settings import Settings
from reprior.io.reading import read_dataset
from reprior.learners.models.perceptrons import Mlp
from reprior.pipeline.running import run_job


@pytest.mark.slow
def test_the_seed_decides_the_result_and_target_labels_change_nothing(blobs, shared_job):
    options = {"learner": "auto", "effort": 0.1}
    first = shared_job(**options)
    assert first.predictions.equals(blobs.adapt(**options, target_labels=None).predictions)
    assert not first.predictions.equals(blobs.adapt(**options, seed=1).predictions)


def test_the_names_of_the_classes_change_no_number(blobs, shared_job):
    names = np.array(["none", "Ñandú", "a word"])
    plain = shared_job(method="auto").result
    named = blobs.adapt(labels=names[blobs.labels], target_labels=None).result
    assert [named.target_prior[name] for name in names] == pytest.approx([*plain.target_prior.values()], abs=1e-9)


def test_evaluation_is_what_the_predictions_score(blobs, shared_job):
    adaptation = shared_job(method="auto")
    evaluation = adaptation.result.evaluation
    weights = list(adaptation.result.importance_weights.values())
    predicted = adaptation.predictions["predicted_label"].cast(int).to_numpy()
    assert evaluation.accuracy == np.mean(predicted == blobs.truth)
    assert evaluation.macro_f1 == pytest.approx(f1_score(blobs.truth, predicted, average="macro"))
    assert evaluation.weight_error == pytest.approx(np.sum((weights - np.array([0.15, 1.2, 7.2])) ** 2))


@pytest.mark.slow
def test_a_table_with_categories_gaps_ids_and_unlabelled_rows(blobs):
    def frame(x, prefix):
        table = pd.DataFrame({"size": x[:, 0], "band": np.where(x[:, 1] > 1.25, "high", "low")})
        table.loc[::17, "size"] = np.nan
        return table.assign(key=[f"{prefix}{row}" for row in range(len(x))])

    source = frame(blobs.source, "s").assign(outcome=np.array(["a", "b", "c"], object)[blobs.labels])
    source.loc[3, "outcome"] = None
    target = frame(blobs.target, "t")
    adaptation = reprior.adapt(source, target, label_column="outcome", id_column="key", effort=0.05, folds=3)
    assert adaptation.result.target_prior == pytest.approx({"a": 0.1, "b": 0.3, "c": 0.6}, abs=0.1)
    assert adaptation.predictions["id"].to_list() == target["key"].tolist()
    expected = [adaptation.result.importance_weights.get(name) for name in source["outcome"]]
    assert adaptation.weights.rows() == list(zip(source["key"], expected, strict=True))
    assert adaptation.model.predict(target).labels == adaptation.predictions["predicted_label"].to_list()


@pytest.mark.slow
def test_small_grey_pictures_get_a_convolutional_pool():
    rng = np.random.default_rng(0)

    def pictures(labels):
        stripes = np.tile([0, 0, 120, 120], (12, 3))
        return (np.array([stripes, stripes.T])[labels] + rng.integers(120, size=(len(labels), 12, 12))).astype(np.uint8)

    labels = np.repeat([0, 1], [60, 20])
    truth = np.repeat([0, 1], [20, 80])
    source = pictures(labels)
    target = pictures(truth)
    adaptation = reprior.adapt((source, labels), (target, truth), effort=0.05, folds=2)
    assert set(adaptation.result.rounds.tried[0].pool) == {"cnn", "ridge"}
    assert adaptation.result.evaluation.accuracy > 0.95
    assert adaptation.model.predict(target).labels == adaptation.predictions["predicted_label"].to_list()


def test_a_second_attempt_goes_on_from_the_checkpoints(blobs, monkeypatch):
    def run(checkpoints):
        options = JobOptions(method="als", learner="mlp", effort=0.05, folds=2)
        source = read_dataset((blobs.source, blobs.labels))
        target = read_dataset(blobs.target)
        return run_job(source, target, options, Settings(), checkpoints=checkpoints)

    saved = {}
    whole = run(saved)
    saved.popitem()
    fit_folds = create_autospec(Mlp.fit_folds, side_effect=Mlp.fit_folds)
    monkeypatch.setattr(Mlp, "fit_folds", fit_folds)
    assert run(saved).predictions.equals(whole.predictions)
    assert fit_folds.call_count == 1


def test_progress_only_rises_and_ends_at_one(blobs):
    fractions = []
    blobs.adapt(progress=lambda stage, fraction: fractions.append(fraction))
    assert fractions == sorted(fractions)
    assert len(set(fractions)) > 10
    assert fractions[-1] == 1


@pytest.mark.parametrize(
    ("change", "code"),
    [({"labels": None}, "no_labels"), ({"labels": np.zeros(600)}, "one_class"), ({"raito": 0.3}, "invalid_options")],
)
def test_a_mistake_is_named(blobs, change, code):
    with pytest.raises(reprior.RepriorError) as caught:
        blobs.adapt(**change)
    assert caught.value.code == code
