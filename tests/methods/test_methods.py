import io

import numpy as np
import pytest

import reprior
from reprior.estimators import ESTIMATORS
from reprior.pipeline.training import METHODS

TRUE_PRIOR = {"0": 0.1, "1": 0.3, "2": 0.6}


@pytest.mark.parametrize("method", ["auto", "reweight", "posthoc"])
def test_adapting_finds_the_prior_and_nears_the_best_accuracy(blobs, shared_job, method):
    result = shared_job(method=method).result
    assert result.target_prior == pytest.approx(TRUE_PRIOR, abs=0.09)
    assert result.evaluation.accuracy > max(blobs.best_accuracy - 0.02, result.evaluation.unadapted_accuracy + 0.03)
    assert result.source_prior == pytest.approx({"0": 4 / 6, "1": 1 / 4, "2": 1 / 12})
    for name, share in TRUE_PRIOR.items():
        low, high = result.target_prior_interval[name]
        assert low <= share <= high < low + 0.45
        assert result.importance_weights[name] == pytest.approx(result.target_prior[name] / result.source_prior[name])
    assert result.estimated_accuracy.adapted == pytest.approx(result.evaluation.accuracy, abs=0.04)
    assert result.estimated_accuracy.unadapted == pytest.approx(result.evaluation.unadapted_accuracy, abs=0.06)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_estimator_works_inside_als(draw_blobs, estimator):
    task = draw_blobs((2400, 900, 300))
    result = task.adapt(method="als", estimator=estimator, ratio=0.1).result
    assert result.target_prior == pytest.approx(TRUE_PRIOR, abs=0.07)
    assert result.evaluation.accuracy > task.best_accuracy - 0.02


def test_als_warns_when_pseudo_labels_bias_its_estimate_and_its_interval_still_holds(blobs):
    result = blobs.adapt(method="als", estimator="mlls", assume="label_shift").result
    assert result.target_prior["0"] > 0.17
    assert "estimates_disagree" in [warning.code for warning in result.warnings]
    assert all(low <= TRUE_PRIOR[name] <= high for name, (low, high) in result.target_prior_interval.items())


@pytest.mark.slow
@pytest.mark.parametrize("method", [name for name in METHODS if name != "mechanism"])  # That is for numbers.
def test_the_saved_model_predicts_what_the_job_did(draw_blobs, method):
    blobs = draw_blobs((100, 40, 20), (20, 60, 120))
    labeled = (blobs.target[:50], blobs.truth[:50]) if method == "diw" else None
    adaptation = blobs.adapt(method=method, learner="auto", effort=0.05, folds=2, target_labeled=labeled)
    adaptation.model.save(file := io.BytesIO())
    prediction = reprior.load(file).predict(blobs.target)
    assert prediction.labels == adaptation.predictions["predicted_label"].to_list()
    expected = adaptation.predictions.select("p_0", "p_1", "p_2").to_numpy()
    np.testing.assert_allclose(prediction.probabilities, expected, atol=1e-3)


@pytest.mark.parametrize("method", ["none", "cbst"])
def test_a_method_with_no_estimate_says_so(shared_job, method):
    result = shared_job(method=method).result
    assert result.importance_weights == {"0": 1, "1": 1, "2": 1}
    assert result.target_prior_interval is None
    assert "not_estimated" in [warning.code for warning in result.warnings]


def test_als_with_no_pseudo_labels_is_reweight(blobs):
    als, plain = (
        blobs.adapt(method=method, ratio=0, estimator="rlls", learner="mlp", effort=0.05, folds=2)
        for method in ("als", "reweight")
    )
    assert als.result.target_prior == plain.result.target_prior
    assert als.predictions.equals(plain.predictions)


def test_als_reports_its_pseudo_labels(blobs):
    adaptation = blobs.adapt(method="als", estimator="mlls", ratio=0.4, beta=1e-7)
    first = blobs.adapt(method="reweight", estimator="mlls").result.target_prior
    result = adaptation.result
    table = adaptation.predictions
    for name, stats in result.pseudo_labels.per_class.items():
        weights = table.filter(pseudo_label=name)["pseudo_weight"].to_numpy()
        assert 0 < len(weights) == stats.selected <= stats.quota == round(0.4 * 1000 * first[name])
        assert weights.min() >= 0
        assert weights.sum() == pytest.approx(stats.selected)
        assert stats.mmd_after < stats.mmd_before
        assert stats.effective_sample_size < stats.selected
        share = (np.sum(blobs.labels == int(name)) + stats.selected) / (600 + result.pseudo_labels.selected)
        assert result.intermediate.prior[name] == pytest.approx(share)
        assert result.intermediate.importance_weights[name] == pytest.approx(result.target_prior[name] / share)


def test_cbst_takes_the_same_share_of_each_predicted_class(blobs, shared_job):
    counts = dict(shared_job(method="none").predictions["predicted_label"].value_counts().iter_rows())
    per_class = blobs.adapt(method="cbst", ratio=0.2).result.pseudo_labels.per_class
    assert {name: stats.selected for name, stats in per_class.items()} == {k: round(0.2 * n) for k, n in counts.items()}
