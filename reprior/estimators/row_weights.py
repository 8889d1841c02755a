"""Rows that count for different amounts, by their `weight_column`."""

import numpy as np

# No row counts for less than this share of the mean, so that any part of the rows has proportions.
LEAST_WEIGHT = 1e-12


def floored(weights: np.ndarray | None) -> np.ndarray | None:
    return None if weights is None else weights.clip(LEAST_WEIGHT * weights.mean())


def relative(weights: np.ndarray | None, rows: int) -> np.ndarray:
    """The weights of so many rows, with a mean of 1."""
    return np.ones(rows) if weights is None else weights / weights.mean()


def effective_rows(weights: np.ndarray) -> float:
    """Kish's effective sample size: how many equal rows would give a mean as exactly."""
    return float(len(weights) / np.mean(np.square(weights / weights.mean())))


def as_evidence(weights: np.ndarray) -> np.ndarray:
    """The weights with their effective sample size as their sum, which is what a likelihood must count them as."""
    return weights * (weights.sum() / (weights @ weights))


def drawn_by_weight(weights: np.ndarray, size: int, order: np.ndarray | None = None) -> np.ndarray:
    """The rising positions of `size` equal rows that stand for the weighted ones. A heavy row comes several times.

    The draw is systematic, along an `order` of the rows. One that puts like rows together leaves the least error.
    """
    if order is None:
        order = np.random.default_rng(0).permutation(len(weights))
    ends = np.cumsum(weights[order])
    return np.sort(order[np.searchsorted(ends, (np.arange(size) + 0.5) / size * ends[-1])])
