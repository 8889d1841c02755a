from functools import cache

import numpy as np
import pytest
from scipy.stats import norm

import reprior


def draw(rows, mean, deviation, seed):
    """The boundary is a parabola, so the best straight line depends on where the rows are."""
    rng = np.random.default_rng(seed)
    x = rng.normal([mean, 0.5], [deviation, 1], (rows, 2))
    return x, (x[:, 1] + rng.normal(0, 0.1, rows) > x[:, 0] ** 2).astype(int)


SOURCE = draw(1200, -0.2, 0.8, 0)
TARGET = draw(800, 0.7, 0.35, 1)
RATIO = norm.pdf(SOURCE[0][:, 0], 0.7, 0.35) / norm.pdf(SOURCE[0][:, 0], -0.2, 0.8)


def adapt(target=TARGET, **options):
    return reprior.adapt(SOURCE, target, **{"method": "covariate", "learner": "linear", "folds": 2} | options)


# Several tests look at the same job.
shared_job = cache(adapt)


def weights_of(adaptation):
    return adaptation.weights["weight"].to_numpy()


def codes(adaptation):
    return {warning.code for warning in adaptation.result.warnings}


@pytest.mark.parametrize(
    "options", [{}, *({"estimator": name} for name in ("kmm", "ulsif", "rulsif", "classifier")), {"method": "one-step"}]
)
def test_weighting_mends_a_model_that_is_too_simple(options):
    adaptation = shared_job(**options)
    result = adaptation.result
    weights = weights_of(adaptation)
    assert result.evaluation.accuracy > result.evaluation.unadapted_accuracy + 0.04
    assert np.corrcoef(weights, RATIO)[0, 1] > 0.9
    assert result.row_weights.effective_sample_size == pytest.approx(weights.sum() ** 2 / (weights @ weights))
    assert {"bandwidth", "ridge"} <= result.row_weights.chosen.keys()
    assert not codes(adaptation) & {"poor_overlap", "few_effective_rows"}


def test_gamma_is_the_power_of_the_weights():
    whole = weights_of(shared_job(estimator="ulsif"))
    half = weights_of(adapt(estimator="ulsif", gamma=0.5))
    flat = weights_of(adapt(estimator="ulsif", gamma=0))
    np.testing.assert_allclose(half, np.sqrt(whole) / np.sqrt(whole).mean())
    np.testing.assert_allclose(flat, 1)


def test_alpha_bounds_the_relative_weights():
    weights = weights_of(adapt(estimator="rulsif", alpha=0.8))
    relative = RATIO / (0.8 * RATIO + 0.2)
    assert np.abs(weights - relative / relative.mean()).mean() < 0.15


@pytest.mark.slow
def test_uneven_weights_are_flattened_by_default_and_otherwise_warned_of():
    narrow = draw(500, 1.3, 0.12, 1)
    default = adapt(narrow)
    named = adapt(narrow, estimator="classifier")
    assert "few_effective_rows" in codes(named) - codes(default)
    assert 0 < default.result.row_weights.chosen["gamma"] < named.result.row_weights.chosen["gamma"] == 1
    assert default.result.row_weights.effective_sample_size >= len(RATIO) / 4


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"estimator": "kmm"}, {"method": "one-step"}])
def test_a_target_outside_the_source_is_warned_of(options):
    assert "poor_overlap" in codes(adapt(draw(300, 8, 0.5, 1), **options))


def test_one_step_moves_weight_away_from_rows_that_cannot_be_learned():
    rng = np.random.default_rng(0)
    source, target = rng.uniform(-1, 1, (2, 1000, 2))
    is_noisy = source[:, 0] > 0
    labels = np.where(is_noisy, rng.random(1000) < 0.5, source[:, 1] > 0)
    target[:, 0] = np.sign(target[:, 0]) * np.abs(target[:, 0]) ** 0.5
    plain, joint = (
        weights_of(reprior.adapt((source, labels), target, learner="linear", **options))
        for options in ({"method": "covariate", "estimator": "ulsif"}, {"method": "one-step"})
    )
    assert joint[is_noisy].mean() < plain[is_noisy].mean() - 0.05
