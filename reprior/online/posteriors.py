"""Posteriors over the class proportions, from rows whose classes are uncertain.

Each class's share is a Beta, kept as a mean and a size in rows. A stack of H of them is (2, H, K): means, then sizes.
"""

import numpy as np

# Its multiples spread evenly over [0, 1). They stand in for random numbers, so that the same rows give the same state.
GOLDEN = (5**0.5 - 1) / 2
# These keep a class able to come back from zero, and a posterior from becoming too sure to move.
LEAST_MEAN = 1e-9
SIZES = (0.1, 1e5)
# This bounds the memory of one update.
CHUNK_ROWS = 4096


def absorb(posteriors: np.ndarray, likelihoods: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The posteriors after these rows, by moment matching, and the log probability (H,) that each gave the rows.

    A row that could be of either class adds less than one to a size, and that lets weak evidence move a mean in time.
    Rows are taken in chunks that grow, so that a large step costs little more than a small one.
    """
    means, sizes = posteriors
    folds, rows, classes = likelihoods.shape
    # A file is often sorted by class, and moment matching depends a little on the order.
    shuffled = (np.arange(rows) * GOLDEN % 1).argsort()
    likelihoods = likelihoods.transpose(1, 0, 2)[shuffled]
    log_likelihoods = np.zeros(len(means))
    done = 0
    while done < rows:
        count = min(1 + done // 2, rows - done, CHUNK_ROWS)
        chunk = likelihoods[done : done + count].reshape(-1, classes)
        inverse_densities = 1 / (chunk @ means.T)
        log_likelihoods -= np.log(inverse_densities).sum(axis=0)
        # With r a row's probability of a class, these are Σ r and Σ r(1 − r), each divided by the class's mean.
        members = inverse_densities.T @ (chunk / folds)
        ambiguity = members - means * ((inverse_densities**2).T @ (chunk**2 / folds))
        means, sizes = _match_moments(means, sizes, members, ambiguity, count)
        done += count
    return np.array([means, sizes.clip(*SIZES)]), log_likelihoods / folds


def _match_moments(
    means: np.ndarray, sizes: np.ndarray, members: np.ndarray, ambiguity: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The means and the sizes after `count` more rows."""
    sizes = sizes + count
    # This is each mean's relative change in a step of EM.
    growth = (members - count) / sizes
    # This is the share of the information that is missing because the rows' classes are not known.
    missing = ambiguity / (sizes * (1 + growth) * (1 - means * (1 + growth)))
    if count == 1:
        sizes = (sizes + 1) / (1 + missing) - 1
    else:
        # For several rows EM's step is too short, so it is lengthened to Newton's.
        missing = np.minimum(missing, 0.9)
        growth = np.maximum(growth / (1 - missing * (1 - 1 / count)), (growth - 1) / 2)
        sizes = sizes * (1 - missing)
    means = np.maximum(means * (1 + growth), LEAST_MEAN)
    return means / means.sum(axis=1, keepdims=True), sizes
