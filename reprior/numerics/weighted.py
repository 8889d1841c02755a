"""Statistics of values that do not all count the same."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

# The normal quantile for a two-sided 95% interval.
Z_95 = 1.96


def standardised(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    centred = values - shares @ values
    return centred / np.sqrt(shares @ centred**2)


def reweighted_to(prior: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weights that make the rows a sample with these proportions. Within a class they keep their ratios."""
    return weights * (prior / np.bincount(labels, weights, len(prior)))[labels]


def weighted_quantiles(values: np.ndarray, weights: np.ndarray, levels: ArrayLike) -> np.ndarray:
    """Along the first axis."""
    return np.quantile(values, np.clip(levels, 0, 1), axis=0, weights=weights, method="inverted_cdf")


def multinomial_covariance(shares: np.ndarray) -> np.ndarray:
    """Of one row's class. `shares` may be a stack."""
    return shares[..., :, None] * (np.eye(shares.shape[-1]) - shares[..., None, :])


def covariance_root(covariance: np.ndarray) -> np.ndarray:
    """The symmetric one, which does not depend on the order of the classes as Cholesky's does."""
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.sqrt(values.clip(0))) @ vectors.T


def totals(values: np.ndarray, keys: np.ndarray, size: int) -> np.ndarray:
    """(size, columns): the sums over the rows of each key."""
    rows = np.arange(len(keys))
    return sparse.csr_array((np.ones(len(rows), np.float32), (keys, rows)), shape=(size, len(rows))) @ values


def interval_variance(estimate: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The variance that the longer side of a 95% interval stands for."""
    return (np.abs(bounds - estimate[:, None]).max(axis=1) / Z_95) ** 2


def draw_variance(shares: np.ndarray, rows: np.ndarray | float) -> np.ndarray:
    """Of a sample's shares about its population's. Agresti and Coull's extra rows keep that sensible near 0."""
    padded = (shares * rows + 2) / (rows + 4)
    return padded * (1 - padded) / (rows + 4)
