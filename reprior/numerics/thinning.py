"""Keep fewer labelled rows, where all of them would cost too much."""

import numpy as np


def thin_out(labels: np.ndarray, weights: np.ndarray, most: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """At most `most` rows, but one of each class, and their new weights.

    Large classes give up rows first, and each class keeps its total weight.
    """
    counts = np.bincount(labels)
    # The cap that uses up `most`, if the k smallest classes stay whole and the others share what is left.
    ordered = np.sort(counts)
    cap = max(((most - ordered.cumsum() + ordered) // np.arange(len(counts), 0, -1)).max(), 1)
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    ranks = np.arange(len(labels)) - np.repeat(counts.cumsum() - counts, counts)
    rows = np.sort(by_class[ranks < cap])
    kept = np.bincount(labels[rows], weights[rows], len(counts))
    return rows, weights[rows] * (np.bincount(labels, weights) / kept.clip(1e-300))[labels[rows]]
