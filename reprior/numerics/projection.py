"""Bring wide rows and pictures down to as many columns as a kernel can tell distances in."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from reprior.numerics.gram import at_most, row_blocks

# Kernel ratios see little among more, and cost more.
MOST_COLUMNS = 64


def principal_columns(x: np.ndarray) -> np.ndarray:
    """Centred, and if they are wide, along their principal components."""
    x = x.reshape(len(x), -1)
    sample = at_most(x, 3000).astype(np.float32)
    centre = sample.mean(axis=0)
    if x.shape[1] <= MOST_COLUMNS:
        return x - centre
    axes = randomized_svd(sample - centre, MOST_COLUMNS, n_iter=2, random_state=0)[2]
    return np.concatenate([(x[block] - centre) @ axes.T for block in row_blocks(*x.shape)])
