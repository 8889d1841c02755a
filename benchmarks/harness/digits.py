"""Pictures of digits: MNIST from an NPZ file with x and y, or else scikit-learn's, enlarged and moved about."""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

SOURCE_ROWS = 2000
TARGET_ROWS_FOR_EACH = 4

Pair = tuple[np.ndarray, np.ndarray]


def pictures(path: Path | None, source_rows: int = SOURCE_ROWS) -> tuple[Pair, Pair]:
    """A source with random proportions, and a target."""
    rng = np.random.default_rng(0)
    if path:
        with np.load(path) as arrays:
            x = arrays["x"]
            y = arrays["y"]
    else:
        digits = load_digits()
        large = np.pad(digits.images.repeat(3, axis=1).repeat(3, axis=2) * 15, [(0, 0), (2, 2), (2, 2)])
        moves = [(down, right) for down in (-2, 0, 2) for right in (-2, 0, 2)]
        x = np.concatenate([np.roll(large, move, axis=(1, 2)) for move in moves]).astype(np.uint8)
        y = np.tile(digits.target, len(moves))
    target, rest = np.split(rng.permutation(len(y)), [TARGET_ROWS_FOR_EACH * source_rows])
    chances = rng.dirichlet([2] * 10)[y[rest]]
    source = rng.choice(rest, source_rows, replace=False, p=chances / chances.sum())
    return (x[source], y[source]), (x[target], y[target])
