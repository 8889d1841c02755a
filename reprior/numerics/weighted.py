"""Weighted statistics, and the variances of shares."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

# The normal quantile for a two-sided 95% interval.
Z_95 = 1.96


def ratio(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """0 where the denominator is 0."""
    quotients = np.zeros(np.broadcast_shapes(np.shape(numerators), np.shape(denominators)))
    return np.divide(numerators, denominators, out=quotients, where=denominators != 0)


def standardised(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The values with a mean of 0 and a variance of 1, when each has its share as its probability."""
    centred = values - shares @ values
    return centred / np.sqrt(shares @ centred**2)


def reweighted_to(prior: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weights that make the rows a sample with these proportions. Within a class they keep their ratios."""
    return weights * (prior / np.bincount(labels, weights, len(prior)))[labels]


def weighted_quantiles(values: np.ndarray, weights: np.ndarray, levels: ArrayLike) -> np.ndarray:
    """The quantiles along the first axis. Each is one of the values."""
    return np.quantile(values, np.clip(levels, 0, 1), axis=0, weights=weights, method="inverted_cdf")


def multinomial_covariance(shares: np.ndarray) -> np.ndarray:
    """The covariance of one row's one-hot class. `shares` may have leading axes."""
    return shares[..., :, None] * (np.eye(shares.shape[-1]) - shares[..., None, :])


def covariance_root(covariance: np.ndarray) -> np.ndarray:
    """The symmetric square root. Unlike Cholesky's factor, it does not depend on the order of the classes."""
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.sqrt(values.clip(0))) @ vectors.T


def totals(values: np.ndarray, keys: np.ndarray, size: int) -> np.ndarray:
    """The sums of the rows that have each key, as (size, columns)."""
    rows = np.arange(len(keys))
    indicators = sparse.csr_array((np.ones(len(rows), np.float32), (keys, rows)), shape=(size, len(rows)))
    return indicators @ values


def interval_variance(estimate: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The variance that the longer side of a 95% interval stands for."""
    return (np.abs(bounds - estimate[:, None]).max(axis=1) / Z_95) ** 2


def draw_variance(shares: np.ndarray, rows: np.ndarray | float) -> np.ndarray:
    """The sampling variance of shares. Agresti and Coull's four extra rows keep it above 0 for a share of 0 or 1."""
    padded = (shares * rows + 2) / (rows + 4)
    return padded * (1 - padded) / (rows + 4)
