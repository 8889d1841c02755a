import numpy as np
import pytest
from scipy.optimize import minimize

from reprior.numerics.quadratic import solve_inside_simplex, solve_on_simplex
from reprior.numerics.simplex import descend_on_simplex, mixture_weights_by_em, project_on_simplex


def by_slsqp(objective, size):
    total = {"type": "eq", "fun": lambda x: x.sum() - 1}
    start = np.full(size, 1 / size)
    return minimize(objective, start, method="SLSQP", bounds=[(0, 1)] * size, constraints=total, tol=1e-13).x


@pytest.mark.parametrize("seed", range(5))
def test_both_quadratic_solvers_agree_with_a_general_one(seed):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(12, 8))
    linear = 3 * rng.normal(size=8)
    quadratic = root.T @ root
    expected = by_slsqp(lambda x: x @ quadratic @ x - 2 * linear @ x, 8)
    np.testing.assert_allclose(solve_on_simplex(quadratic, linear), expected, atol=1e-4)
    np.testing.assert_allclose(descend_on_simplex(quadratic.__matmul__, linear), expected, atol=1e-4)


def test_the_closed_form_answers_only_where_no_bound_is_reached():
    quadratic = np.diag([1.0, 2.0, 4.0]) + 0.5
    inside = np.array([0.3, 0.1, 0.2])
    np.testing.assert_allclose(solve_inside_simplex(quadratic, inside), solve_on_simplex(quadratic, inside), atol=1e-6)
    assert solve_inside_simplex(quadratic, np.array([5.0, 0, 0])) is None


@pytest.mark.parametrize(
    ("values", "nearest"),
    [([0.2, 0.8], [0.2, 0.8]), ([1, 0.5, -3], [0.75, 0.25, 0]), ([1e18, 1e18, 0], [0.5, 0.5, 0]), ([-7], [1])],
)
def test_projection(values, nearest):
    np.testing.assert_allclose(project_on_simplex(np.array(values, float)), nearest)


@pytest.mark.parametrize("gap", [0.3, 3])
def test_em_reaches_the_maximum_even_when_the_components_overlap(gap):
    rng = np.random.default_rng(0)
    centres = gap * np.eye(3)
    x = centres[rng.choice(3, 3000, p=[0.1, 0.3, 0.6])] + rng.normal(size=(3000, 3))
    log_densities = x @ centres.T
    expected = by_slsqp(lambda q: -np.log(np.exp(log_densities) @ q).mean(), 3)
    weights = mixture_weights_by_em(log_densities - 5000, np.array([0.9, 0.05, 0.05]))
    np.testing.assert_allclose(weights, expected, atol=1e-4)
