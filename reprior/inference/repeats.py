"""Find rows that are exact copies of one another. They are one observation, however often it was written down.

Rows can also be equal by coincidence, as a judge's answers or a few coarse columns are. Those are independent.
"""

import numpy as np

from reprior.numerics.gram import at_most

# A row counts as copied if fewer than this many equal ones were to be expected, were its columns independent.
MOST_EXPECTED = 0.05
# Rows are told apart by this many columns at most: those that take the most values.
MOST_COLUMNS = 64
# Copies that make up less than this share of a file's rows move no interval.
LEAST_SHARE = 0.01


def row_keys(x: np.ndarray) -> np.ndarray:
    """(rows,): a hash of each row. It sums integers, since a rounded sum can depend on the row's position."""
    bits = np.add(x, 0, dtype=np.float32).view(np.uint32)  # Adding 0 makes −0 into 0.
    odd_numbers = np.random.default_rng(0).integers(2**64, size=x.shape[1], dtype=np.uint64) | np.uint64(1)
    return np.einsum("ij,j->i", bits, odd_numbers, dtype=np.uint64)


def groups_of_copies(x: np.ndarray, other: np.ndarray) -> np.ndarray | None:
    """(rows,): a number from 0 that each row of `x` shares with its copies. None if there are next to none.

    A row that the job's `other` file holds too is equal by coincidence. If most repeated rows are, all are taken to be.
    """
    keys, firsts, members, counts = np.unique(row_keys(x), return_index=True, return_inverse=True, return_counts=True)
    if len(keys) >= (1 - LEAST_SHARE) * len(x):
        return None
    is_repeated = counts > 1
    is_copied = is_repeated & ~np.isin(keys, row_keys(other))
    if is_copied.sum() < is_repeated.sum() / 2:
        return None
    is_copied &= _expected_equals(x[firsts], len(x)) < MOST_EXPECTED
    original_of_row = np.where(is_copied[members], firsts[members], np.arange(len(x)))
    originals, groups = np.unique(original_of_row, return_inverse=True)
    return groups if len(originals) <= (1 - LEAST_SHARE) * len(x) else None


def has_coincidences(logits: np.ndarray, groups: np.ndarray | None) -> bool:
    """Whether a source's independent rows were often equal, where all that is left of it is its scores."""
    keys = row_keys(logits)
    if groups is not None:
        # Equal rows of one group count once.
        keys = np.unique(np.c_[keys, groups.astype(np.uint64)], axis=0)[:, 0]
    return len(np.unique(keys)) < (1 - LEAST_SHARE) * len(keys)


def _expected_equals(distinct: np.ndarray, rows: int) -> np.ndarray:
    """For each distinct row: how many of so many `rows` would equal it by chance."""
    sample = at_most(distinct, 500)
    cardinalities = [len(np.unique(column)) for column in sample.T]
    log_chances = np.zeros(len(distinct))
    for column in distinct[:, np.argsort(cardinalities)[-MOST_COLUMNS:]].T:
        values, members, counts = np.unique(column, return_inverse=True, return_counts=True)
        # A value that no other row has is as likely as the finest step in its column, over the column's range.
        unique_chance = np.diff(values).min() / np.ptp(values) if len(values) > 1 else 1
        log_chances += np.log(np.where(counts > 1, counts / len(distinct), unique_chance))[members]
    return rows * np.exp(log_chances)
