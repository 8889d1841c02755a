"""Spaces in which the distance between two rows means something."""

from functools import lru_cache

import numpy as np

# This bounds the cost of distances. Further axes add mostly noise.
MOST_AXES = 48
# This share of the mean variance is added to each, so that a direction that never varies cannot dominate distances.
RIDGE = 0.05


def sketch(x: np.ndarray, width: int) -> np.ndarray:
    """At most `width` random projections, which keep distances."""
    if x.shape[1] > width:
        x = x @ _directions(x.shape[1], width)
    return x.astype(float)


@lru_cache(2)
def _directions(features: int, width: int) -> np.ndarray:
    # Stored profiles depend on these numbers, and NumPy promises never to change RandomState's.
    return (np.random.RandomState(0).standard_normal((features, width)) / np.sqrt(width)).astype(np.float32)


def whitening(residuals: np.ndarray) -> np.ndarray:
    """The matrix that gives these rows a covariance near the identity."""
    covariance = residuals.T @ residuals / len(residuals)
    ridge = RIDGE * covariance.diagonal().mean() + 1e-12
    return np.linalg.inv(np.linalg.cholesky(covariance + ridge * np.eye(len(covariance)))).T


def centred_logits(logits: np.ndarray) -> np.ndarray:
    """A constant added to all of a row's logits means nothing, so it must not add to a distance."""
    return logits - logits.mean(axis=1, keepdims=True)


def principal_axes(rows: np.ndarray, whiten: bool) -> np.ndarray:
    """The rows along their main axes, with a total variance of 1."""
    rows = sketch(rows, 256)
    rows -= rows.mean(axis=0)
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    variances = variances[-MOST_AXES:].clip(0)
    axes = axes[:, -MOST_AXES:]
    if whiten:
        axes = axes / np.sqrt(variances + RIDGE * variances.mean() + 1e-12)
    rows = rows @ axes
    return rows / (np.sqrt(rows.var(axis=0).sum()) + 1e-9)
