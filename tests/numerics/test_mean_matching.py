import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import rbf_kernel
from torch.overrides import TorchFunctionMode

from reprior.numerics import mean_matching
from reprior.numerics.gram import median_distance
from reprior.numerics.mean_matching import match_means
from reprior.numerics.quadratic import solve_on_simplex

BANDWIDTH = 2.0


def clouds(source_rows, picked_rows):
    rng = np.random.default_rng(0)
    return rng.normal(size=(source_rows, 4)), rng.normal(0.6, 1.2, (picked_rows, 4))


def kernel(a, b):
    return rbf_kernel(a, b, gamma=0.5 / BANDWIDTH**2)


def squared_mmd(source, picked, weights):
    signed = np.r_[np.full(len(source), -1 / len(source)), weights / len(picked)]
    return signed @ kernel(np.r_[source, picked], np.r_[source, picked]) @ signed


class LargestTensor(TorchFunctionMode):
    cells = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.cells = max(self.cells, result.numel() if isinstance(result, torch.Tensor) else 0)
        return result


def assert_feasible(weights):
    assert weights.min() >= 0
    assert weights.mean() == pytest.approx(1)


@pytest.mark.parametrize("rows", [40, 400])
def test_a_small_beta_lowers_the_mmd_within_the_constraints(rows):
    source, picked = clouds(300, rows)
    matched = match_means(source, picked, 0.1 / rows**2, BANDWIDTH)
    assert_feasible(matched.weights)
    assert matched.mmd_before**2 == pytest.approx(squared_mmd(source, picked, np.ones(rows)), abs=1e-6)
    assert matched.mmd_after**2 == pytest.approx(squared_mmd(source, picked, matched.weights), abs=1e-6)
    assert matched.mmd_after < matched.mmd_before / 2


@pytest.mark.parametrize("beta", [0.1, 1e9])
@pytest.mark.parametrize("rows", [100, 400])
def test_a_large_beta_keeps_the_weights_at_one(rows, beta):
    np.testing.assert_allclose(match_means(*clouds(300, rows), beta).weights, 1, atol=0.02)


@pytest.mark.parametrize("beta", [0, 1e-7, 1e-5, 0.1])
def test_the_fast_solver_reaches_the_objective_of_osqp(beta):
    source, picked = clouds(200, 200)
    quadratic = kernel(picked, picked) + beta * 200**2 * np.eye(200)
    by_osqp = 200 * solve_on_simplex(quadratic, kernel(picked, source).mean(axis=1))
    fast = match_means(source, picked, beta, BANDWIDTH).weights
    ours, theirs = (squared_mmd(source, picked, weights) + beta * weights @ weights for weights in (fast, by_osqp))
    assert ours == pytest.approx(theirs, abs=1e-6, rel=0)


def test_the_low_rank_form_gives_the_dense_weights(monkeypatch):
    source, picked = clouds(800, 800)
    dense = match_means(source, picked, 1e-6)
    monkeypatch.setattr(mean_matching, "DENSE_ROWS", 0)
    low_rank = match_means(source, picked, 1e-6)
    assert dense.weights.std() > 0.5
    np.testing.assert_allclose(low_rank.weights, dense.weights, atol=0.02)
    assert low_rank.mmd_after == pytest.approx(dense.mmd_after, abs=0.001)


def test_matching_in_parts_is_nearly_as_good_as_matching_at_once(monkeypatch):
    source, picked = clouds(500, 2000)
    beta = 0.01 / 2000
    whole = match_means(source, picked, beta, BANDWIDTH)
    monkeypatch.setattr(mean_matching, "DENSE_ROWS", 0)
    monkeypatch.setattr(mean_matching, "PART_ROWS", 700)
    parts = match_means(source, picked, beta, BANDWIDTH)
    assert_feasible(parts.weights)
    least, reached = (match.mmd_after**2 + beta * match.weights @ match.weights for match in (whole, parts))
    assert least - 1e-5 < reached < 1.02 * least
    assert parts.mmd_before == pytest.approx(whole.mmd_before, abs=0.001)


def test_rows_far_from_the_origin_get_the_same_weights():
    source, picked = clouds(100, 150)
    near, far = (match_means(source + offset, picked + offset, 1e-5).weights for offset in (0, 1e8))
    np.testing.assert_allclose(far, near, atol=1e-3)


@pytest.mark.parametrize("beta", [0, 0.1])
@pytest.mark.parametrize("rows", [1, 30, 300, 3500])
def test_identical_rows_get_equal_weights(rows, beta):
    matched = match_means(np.full((50, 3), 0.1), np.full((rows, 3), 0.1), beta)
    np.testing.assert_allclose(matched.weights, 1, atol=1e-3)
    assert matched.mmd_after < 1e-3


@pytest.mark.parametrize("bandwidth", [1e-300, 1e-6, 1e6, 1e300])
@pytest.mark.parametrize("rows", [30, 300, 3500])
def test_an_extreme_bandwidth_gives_finite_weights(rows, bandwidth):
    matched = match_means(*clouds(50, rows), 0, bandwidth)
    assert_feasible(matched.weights)
    assert matched.mmd_after <= matched.mmd_before + 1e-3


def test_the_median_distance_leaves_out_repeats():
    x = clouds(42, 1)[0]
    assert median_distance(x) == pytest.approx(np.median(pdist(x)))
    assert median_distance(np.array([[0.0]] * 99 + [[3.0]])) == pytest.approx(3)


@pytest.mark.slow
def test_large_inputs_need_no_matrix_of_all_pairs():
    source, picked = clouds(150_000, 80_000)
    with LargestTensor() as largest:
        matched = match_means(source, picked, 0.01 / 80_000)
    assert_feasible(matched.weights)
    assert matched.mmd_after < matched.mmd_before / 1.5
    # All pairs would be 12 billion cells, and every row's kernel to the landmarks 60 million.
    assert 1e6 < largest.cells < 5e6
