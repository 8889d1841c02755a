"""Optimise over vectors that are not negative and sum to 1."""

from collections.abc import Callable

import numpy as np
import osqp
from scipy import sparse

from reprior.core.errors import RepriorError

Product = Callable[[np.ndarray], np.ndarray]


def normalised(values: np.ndarray) -> np.ndarray:
    values = values.clip(0)
    return values / values.sum(axis=-1, keepdims=True)


def solve_on_simplex(quadratic: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """Minimise xᵀAx − 2bᵀx with x ≥ 0 and Σx = 1, by OSQP."""
    size = len(linear)
    scale = np.abs(quadratic).max() or 1.0
    constraints = sparse.csc_matrix(sparse.vstack([np.ones((1, size)), sparse.identity(size)]))
    solver = osqp.OSQP()
    solver.setup(
        sparse.csc_matrix(np.triu(quadratic / scale)),
        -linear / scale,
        constraints,
        np.r_[1.0, np.zeros(size)],
        np.r_[1.0, np.full(size, np.inf)],
        eps_abs=1e-9,
        eps_rel=1e-9,
        max_iter=20_000,
        # OSQP may otherwise adapt by the clock, and a result would depend on the machine's load.
        adaptive_rho_interval=50,
        verbose=False,
    )
    solution = solver.solve(raise_error=False)
    if not (np.isfinite(solution.x).all() and abs(solution.x.sum() - 1) < 1e-3):
        raise RepriorError("solver_failed", f"OSQP found no proportions: {solution.info.status}.")
    return normalised(solution.x)


def descend_on_simplex(times: Product, linear: np.ndarray) -> np.ndarray:
    """Minimise uᵀAu − 2bᵀu by accelerated projected gradient, with restarts.

    The step is set by the curvature along the simplex. A Gaussian Gram matrix's top eigenvector points almost straight
    out of it, so that step is tens of times longer than the textbook's.
    """
    point = ahead = np.full(len(linear), 1 / len(linear))
    slope = slope_ahead = times(point) - linear
    curvature = 1e-6
    momentum = 1.0
    for _ in range(1000):
        moved = project_on_simplex(ahead - slope_ahead / curvature)
        step = moved - ahead
        if (length := step @ step) < 1e-14 / len(linear):
            return moved
        # From the step and not the point, so that a product in single precision gets finer as the steps do.
        change = times(step)
        if (met := step @ change / length) > curvature:
            curvature = max(1.05 * met, 1.2 * curvature)
            continue
        moved_slope = slope_ahead + change
        # How far the objective can still be above its minimum.
        if moved_slope @ moved - moved_slope.min() < 5e-8:
            return moved
        momentum = 1.0 if step @ (moved - point) < 0 else momentum
        following = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        push = (momentum - 1) / following
        ahead = moved + push * (moved - point)
        slope_ahead = moved_slope + push * (moved_slope - slope)
        point = moved
        slope = moved_slope
        momentum = following
    return point


def project_on_simplex(values: np.ndarray) -> np.ndarray:
    values = values - values.max()
    ordered = np.sort(values)[::-1]
    levels = (ordered.cumsum() - 1) / np.arange(1, len(values) + 1)
    return (values - levels[ordered > levels][-1]).clip(0)


def likeliest_mixture(log_densities: np.ndarray, start: np.ndarray, pseudo_rows: float = 0) -> np.ndarray:
    """EM for the weights of a mixture of K known densities, given as (rows, K). Each class gets `pseudo_rows` more."""
    densities = np.exp(log_densities - log_densities.max(axis=1, keepdims=True), dtype=float)

    def step(prior: np.ndarray) -> np.ndarray:
        return normalised(prior * ((1 / (densities @ prior + 1e-300)) @ densities) + pseudo_rows)

    def likelihood(prior: np.ndarray) -> float:
        return float(np.log(densities @ prior + 1e-300).sum() + pseudo_rows * np.log(prior + 1e-300).sum())

    prior = start
    for _ in range(300):
        once = step(prior)
        twice = step(once)
        move = once - prior
        bend = twice - 2 * once + prior
        if np.abs(move).max() < 1e-8:
            return twice
        # Plain EM crawls when classes overlap. This extrapolation is SQUAREM (Varadhan and Roland, 2008).
        length = max(1.0, float(np.linalg.norm(move) / (np.linalg.norm(bend) + 1e-300)))
        leap = step(normalised(np.maximum(prior + 2 * length * move + length**2 * bend, twice / 10)))
        prior = leap if likelihood(leap) >= likelihood(twice) else twice
    return prior
