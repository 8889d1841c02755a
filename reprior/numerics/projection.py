"""Reduce wide rows and pictures to their principal components, for a kernel's sake."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from reprior.numerics.gram import at_most, row_blocks

# With more columns, a kernel's density ratio costs more and detects less.
MOST_COLUMNS = 64


def principal_columns(x: np.ndarray) -> np.ndarray:
    """The centred rows. Wide ones are projected on their first principal components."""
    x = x.reshape(len(x), -1)
    sample = at_most(x, 3000).astype(np.float32)
    centre = sample.mean(axis=0)
    if x.shape[1] <= MOST_COLUMNS:
        return x - centre
    _, _, axes = randomized_svd(sample - centre, MOST_COLUMNS, n_iter=2, random_state=0)
    return np.concatenate([(x[block] - centre) @ axes.T for block in row_blocks(*x.shape)])
