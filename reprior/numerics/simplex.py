"""Optimise over vectors that are not negative and sum to 1."""

from collections.abc import Callable

import numpy as np

# This is added to what may be 0, before a division or a logarithm.
TINY = 1e-300


def normalised(values: np.ndarray) -> np.ndarray:
    """Shares that sum to 1 along the last axis. A negative value counts as 0."""
    values = values.clip(0)
    return values / values.sum(axis=-1, keepdims=True)


def descend_on_simplex(times_quadratic: Callable[[np.ndarray], np.ndarray], linear: np.ndarray) -> np.ndarray:
    """Minimise xᵀAx − 2bᵀx on the simplex by accelerated projected gradient (FISTA), with backtracking and restarts.

    A is given by its product with a vector. The step is set by the curvature along the simplex. A Gaussian Gram
    matrix's top eigenvector points almost straight out of it, so that step is tens of times longer than the textbook's.
    """
    point = extrapolated = np.full(len(linear), 1 / len(linear))
    gradient = extrapolated_gradient = times_quadratic(point) - linear
    curvature = 1e-6
    momentum = 1.0
    for _ in range(1000):
        next_point = project_on_simplex(extrapolated - extrapolated_gradient / curvature)
        step = next_point - extrapolated
        squared_length = step @ step
        if squared_length < 1e-14 / len(linear):
            return next_point
        # The gradient is updated by the step, so that a product in single precision gets finer as the steps do.
        gradient_change = times_quadratic(step)
        step_curvature = step @ gradient_change / squared_length
        if step_curvature > curvature:  # The step was too long.
            curvature = max(1.05 * step_curvature, 1.2 * curvature)
            continue
        next_gradient = extrapolated_gradient + gradient_change
        # The Frank-Wolfe gap bounds how far the objective is above its minimum.
        if next_gradient @ next_point - next_gradient.min() < 5e-8:
            return next_point
        if step @ (next_point - point) < 0:  # The momentum leads uphill, so it restarts.
            momentum = 1.0
        next_momentum = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        inertia = (momentum - 1) / next_momentum
        extrapolated = next_point + inertia * (next_point - point)
        extrapolated_gradient = next_gradient + inertia * (next_gradient - gradient)
        point = next_point
        gradient = next_gradient
        momentum = next_momentum
    return point


def project_on_simplex(values: np.ndarray) -> np.ndarray:
    """The nearest point of the simplex: the values less one threshold, and at least 0."""
    values = values - values.max()
    falling = np.sort(values)[::-1]
    thresholds = (falling.cumsum() - 1) / np.arange(1, len(values) + 1)
    return (values - thresholds[falling > thresholds][-1]).clip(0)


def mixture_weights_by_em(log_densities: np.ndarray, start: np.ndarray, pseudo_rows: float = 0) -> np.ndarray:
    """EM for the weights of a mixture of K known densities, given as (rows, K). Each class gets `pseudo_rows` more."""
    densities = np.exp(log_densities - log_densities.max(axis=1, keepdims=True), dtype=float)

    def em_step(prior: np.ndarray) -> np.ndarray:
        expected_counts = prior * ((1 / (densities @ prior + TINY)) @ densities)
        return normalised(expected_counts + pseudo_rows)

    def log_likelihood(prior: np.ndarray) -> float:
        return float(np.log(densities @ prior + TINY).sum() + pseudo_rows * np.log(prior + TINY).sum())

    prior = start
    for _ in range(300):
        once = em_step(prior)
        twice = em_step(once)
        first_difference = once - prior
        second_difference = twice - 2 * once + prior
        if np.abs(first_difference).max() < 1e-8:
            return twice
        # Plain EM is slow when classes overlap. This extrapolation is SQUAREM (Varadhan and Roland, 2008).
        length = max(1.0, float(np.linalg.norm(first_difference) / (np.linalg.norm(second_difference) + TINY)))
        extrapolated = prior + 2 * length * first_difference + length**2 * second_difference
        proposal = em_step(normalised(np.maximum(extrapolated, twice / 10)))
        prior = proposal if log_likelihood(proposal) >= log_likelihood(twice) else twice
    return prior
