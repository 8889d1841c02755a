from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from reprior.estimators import ESTIMATORS
from reprior.estimators.calibration import calibrate
from reprior.estimators.weak_classes import weak_class_warnings
from tests.estimators.simulation import holds, posterior, simulate

every_estimator = pytest.mark.parametrize("name", ESTIMATORS)


def messages(result):
    warnings = result.evidence.fit.warnings + weak_class_warnings(result.evidence.scores)
    return {warning.code: warning.message for warning in warnings}


def assert_valid(result):
    assert result.estimate.min() >= 0
    assert result.estimate.sum() == pytest.approx(1)
    assert np.isfinite(result.shares.interval).all()


def assert_covers(result, truth):
    assert holds(result.shares.interval, truth).all(), result.shares.interval


@every_estimator
def test_known_weights_are_recovered(name):
    scores = simulate([2000, 1200, 800], [400, 1200, 2400])
    result = posterior(scores, name)
    np.testing.assert_allclose(result.estimate / scores.source_prior, [0.2, 1, 3], atol=0.08)
    assert messages(result) == {}


@every_estimator
def test_a_class_absent_from_the_target_gets_about_nothing(name):
    result = posterior(simulate([700, 700, 700], [0, 500, 1500]), name)
    assert result.estimate[0] < 0.015
    assert_covers(result, [0, 0.25, 0.75])


@every_estimator
def test_the_source_as_target_gives_weights_of_one(name):
    scores = simulate([900, 500, 100], [1, 1, 1])
    result = posterior(replace(scores, target=scores.source[None]), name)
    np.testing.assert_allclose(result.estimate / scores.source_prior, 1, atol=0.03)
    assert messages(result) == {}


@every_estimator
def test_a_row_weight_counts_as_repeating_the_row(name):
    scores = simulate([400, 300, 200], [200, 300, 500])
    times = 1 + 2 * (scores.source[:, 0] > 0)
    rows = np.repeat(np.arange(900), times)
    repeated = replace(scores, source=scores.source[rows], labels=scores.labels[rows], weights=np.ones(len(rows)))
    weighted = ESTIMATORS[name](replace(scores, weights=times.astype(float))).prior
    np.testing.assert_allclose(weighted, ESTIMATORS[name](repeated).prior, atol=0.002)
    assert np.abs(weighted - ESTIMATORS[name](scores).prior).max() > 0.005


@every_estimator
def test_identical_folds_add_no_certainty(name):
    scores = simulate([300, 200, 100], [100, 200, 300])
    once, thrice = (posterior(replace(scores, target=scores.target.repeat(n, axis=0)), name) for n in (1, 3))
    np.testing.assert_allclose(thrice.estimate, once.estimate, atol=1e-5)
    np.testing.assert_allclose(thrice.shares.interval, once.shares.interval, atol=1e-3)


@every_estimator
@pytest.mark.parametrize("jitter", [0, 0.3])
def test_two_classes_that_look_alike_are_named_and_get_wide_intervals(name, jitter):
    scores = simulate([600, 600, 600], [1000, 100, 900], centres=[[4, 0], [4, 0], [0, 4]])
    rng = np.random.default_rng(1)
    source, target = (z + rng.normal(0, jitter, z.shape) for z in (scores.source, scores.target))
    result = posterior(replace(scores, source=source, target=target), name)
    assert_valid(result)
    assert_covers(result, [0.5, 0.05, 0.45])
    assert result.estimate[2] == pytest.approx(0.45, abs=0.02)
    assert np.ptp(result.shares.interval[2]) < 0.08
    assert "'c0', 'c1'." in messages(result)["indistinguishable_classes"]


@every_estimator
def test_scores_that_say_nothing_claim_nothing(name):
    scores = simulate([300, 100], [10, 390])
    result = posterior(replace(scores, source=0 * scores.source, target=0 * scores.target), name)
    assert_valid(result)
    assert_covers(result, [0.025, 0.975])
    assert "indistinguishable_classes" in messages(result)


@pytest.mark.slow
@every_estimator
def test_a_class_that_is_never_predicted_gets_finite_weights(name):
    covered = []
    bias = [0, 0, 14]
    for seed in range(20):
        scores = simulate([600, 600, 300], [300, 600, 600], gap=1.5, seed=seed)
        biased = replace(scores, source=scores.source - bias, target=scores.target - bias)
        result = posterior(biased, name)
        assert_valid(result)
        covered.append(holds(result.shares.interval, [0.2, 0.4, 0.4]))
    assert np.mean(covered) >= 0.8
    if name in ("auto", "mlls"):
        np.testing.assert_allclose(result.estimate, [0.2, 0.4, 0.4], atol=0.05)
    warnings = {warning.code: warning.message for warning in weak_class_warnings(biased)}
    assert "'c2'" in warnings["class_never_predicted"]


@every_estimator
@pytest.mark.parametrize("rows", [1, 2])
def test_a_class_with_a_row_or_two_is_named(name, rows):
    result = posterior(simulate([500, 500, rows], [450, 450, 100]), name)
    assert_valid(result)
    assert_covers(result, [0.45, 0.45, 0.1])
    assert "'c2'" in messages(result)["rare_classes"]


@every_estimator
@pytest.mark.parametrize("gap", [12, 300])
def test_perfectly_separated_scores_give_the_counts(name, gap):
    result = posterior(simulate([500, 300, 200], [100, 300, 600], gap=gap), name)
    np.testing.assert_allclose(result.estimate, [0.1, 0.3, 0.6], atol=0.003)
    assert_covers(result, [0.1, 0.3, 0.6])
    assert messages(result) == {}


def test_rlls_says_when_its_penalty_hides_the_shift():
    scores = simulate([2] * 600, [4, 0] * 300, gap=6)
    fit = ESTIMATORS["rlls"](scores)
    np.testing.assert_allclose(fit.prior, scores.source_prior)
    (warning,) = fit.warnings
    assert warning.code == "weights_held_at_one"
    assert "600 classes" in warning.message


def test_calibration_recovers_the_true_posterior_and_ignores_a_useless_member():
    scores = simulate([6000, 3000, 1000], [1, 1, 1], gap=1.5)
    members = [scores.source, np.random.default_rng(0).permutation(scores.source)]
    calibration = calibrate(members, scores.labels, scores.weights, bias_ridge=0.01)
    true = softmax((scores.source - [0.4, 0, -0.4]) / 1.5 + np.log(scores.source_prior), axis=1)
    np.testing.assert_allclose(calibration.scales, [1 / 1.5, 0], atol=0.03)
    assert np.abs(softmax(calibration(members), axis=1) - true).mean() < 0.01
