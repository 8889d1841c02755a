import tracemalloc

import numpy as np
import pytest
from scipy.stats import norm

from reprior.numerics.density_ratio import Basis, Sample, discount_losses, fit_ratio
from reprior.numerics.projection import MOST_COLUMNS, principal_columns
from reprior.numerics.quadratic import solve_on_simplex
from reprior.numerics.ratio_losses import LeastSquares, Logistic, MeanMatching

LOSSES = [LeastSquares(), LeastSquares(0.3), MeanMatching(), Logistic()]
every_loss = pytest.mark.parametrize("loss", LOSSES, ids=["ulsif", "rulsif", "kmm", "classifier"])


def gaussians(source_rows, target_rows, mean=0.5, columns=1):
    rng = np.random.default_rng(0)
    return rng.normal(size=(source_rows, columns)), rng.normal(mean, 0.6, (target_rows, columns))


def true_ratio(x):
    return norm.pdf(x[:, 0], 0.5, 0.6) / norm.pdf(x[:, 0])


def error(weights, truth):
    return np.sqrt(np.mean((weights - truth) ** 2))


@every_loss
def test_the_ratio_is_the_target_over_the_source_whatever_their_sizes(loss):
    source, target = gaussians(2000, 700)
    ratio = fit_ratio(source, target, loss)
    truth = true_ratio(source)
    alpha = getattr(loss, "alpha", 0)
    # Weights of 1 are 0.73 away from the ratio, and 0.5 from the relative one.
    assert error(ratio(source), truth / (alpha * truth + 1 - alpha)) < 0.2
    assert ratio.uncovered < 0.02


@every_loss
def test_a_narrow_feature_gets_a_narrow_kernel(loss):
    rng = np.random.default_rng(0)
    source, target = rng.random((2, 1500, 1))
    target = target[np.sin(30 * target[:, 0]) > 0]
    weights = fit_ratio(source, target, loss)(source)
    inside = np.sin(30 * source[:, 0]) > 0
    assert weights[inside].mean() > 4 * weights[~inside].mean()


@every_loss
def test_no_shift_gives_weights_near_one(loss):
    source, target = np.random.default_rng(0).normal(size=(2, 500, 5))
    assert error(fit_ratio(source, target, loss)(source), 1) < 0.15
    np.testing.assert_allclose(fit_ratio(source, source, loss)(source), 1, atol=1e-3)


@every_loss
def test_a_target_apart_from_the_source_is_noticed(loss):
    assert fit_ratio(*gaussians(300, 300, mean=8), loss).uncovered > 0.4


@every_loss
@pytest.mark.parametrize(
    "sides",
    [
        (np.zeros((40, 3)), np.zeros((40, 3))),
        (np.zeros((40, 3)), np.ones((40, 3))),
        gaussians(4, 1),
        gaussians(50, 1, columns=60),
        [1e6 * side for side in gaussians(50, 50)],
        [1e-6 * side for side in gaussians(50, 50)],
    ],
)
def test_degenerate_rows_get_finite_positive_weights(loss, sides):
    weights = fit_ratio(*sides, loss)(sides[0])
    assert np.isfinite(weights).all()
    assert weights.min() > 0


def small_sample():
    source, target = gaussians(60, 60, columns=2)
    return Sample.of(Basis(np.r_[source[:10], target[:10]], 1.0), source, target, 60)


@pytest.mark.parametrize(("loss", "tolerance"), [(LeastSquares(0.2), 1e-6), (Logistic(), 0.02)])
def test_left_out_scores_are_those_of_a_refit(loss, tolerance):
    sample = small_sample()
    theta, _ = sample.solve(loss, 1.0)
    quick = sample.left_out_scores(loss, *sample.solve(loss, 1.0, start=theta))
    for row in range(0, 120, 15):
        without = Sample(sample.features, sample.is_target, sample.weights * (np.arange(120) != row))
        assert quick[row] == pytest.approx(sample.features[row] @ without.solve(loss, 1.0)[0], abs=tolerance)


def test_the_dual_of_kmm_gives_the_weights_of_its_quadratic_program():
    sample = small_sample()
    loss = MeanMatching()
    ridge = 0.3
    source = sample.features[:60, 1:]
    target_mean = sample.features[60:, 1:].mean(axis=0)
    by_osqp = 60 * solve_on_simplex(source @ source.T + ridge * np.eye(60), source @ target_mean)
    assert (by_osqp < 1e-6).sum() > 5
    np.testing.assert_allclose(loss.weights(sample.features[:60] @ sample.solve(loss, ridge)[0]), by_osqp, atol=0.02)


def test_discounting_reaches_the_minimum_of_the_joint_bound():
    """With no limit on w, that is at the ratio less ℓ·E[rℓ] / (1 + E[ℓ²])."""
    source, target = gaussians(4000, 4000)
    losses = norm.cdf(source[:, 0])
    ratio = fit_ratio(source, target, LeastSquares())
    plain = ratio(source)
    expected = (plain - losses * np.mean(plain * losses) / (1 + np.mean(losses**2))).clip(0)
    assert error(discount_losses(ratio, source, target, losses)(source), expected) < 0.03 < error(plain, expected) / 5


def test_wide_rows_keep_their_distances():
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(300, 5)) @ rng.normal(size=(5, 200)) + 100).reshape(300, 10, 20)
    reduced = principal_columns(x)
    assert reduced.shape == (300, MOST_COLUMNS)
    distances = np.linalg.norm(x[1:] - x[0], axis=(1, 2))
    np.testing.assert_allclose(np.linalg.norm(reduced[1:] - reduced[0], axis=1), distances, rtol=1e-3)


@pytest.mark.slow
def test_large_inputs_need_no_matrix_of_all_pairs():
    source, target = gaussians(150_000, 80_000)
    tracemalloc.start()
    try:
        weights = fit_ratio(source, target, MeanMatching())(source)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert error(weights, true_ratio(source)) < 0.06
    # All pairs would take 96 GB.
    assert peak < 300e6
