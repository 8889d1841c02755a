"""Subsample labelled rows by class, where all of them would cost too much."""

import numpy as np


def subsample_by_class(
    labels: np.ndarray, weights: np.ndarray, most: int, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of at most `most` rows, though at least one of each class, and their new weights.

    Large classes give up rows first, and each class keeps its total weight.
    """
    counts = np.bincount(labels)
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    ranks_in_class = np.arange(len(labels)) - np.repeat(counts.cumsum() - counts, counts)
    rows = np.sort(by_class[ranks_in_class < _class_cap(counts, most)])
    kept_weights = np.bincount(labels[rows], weights[rows], len(counts))
    inflation = np.bincount(labels, weights) / kept_weights.clip(1e-300)
    return rows, weights[rows] * inflation[labels[rows]]


def _class_cap(counts: np.ndarray, most: int) -> int:
    """The most rows that a class may keep, when the small classes stay whole and the others share what is left."""
    rising = np.sort(counts)
    rows_of_smaller_classes = rising.cumsum() - rising
    classes_left = np.arange(len(counts), 0, -1)
    return max(((most - rows_of_smaller_classes) // classes_left).max(), 1)
