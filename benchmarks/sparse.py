"""Time and peak memory of the default job on a wide sparse matrix, with 50 values a row.

python benchmarks/sparse.py [ROWS COLUMNS]
"""

import resource
import sys
import time

import numpy as np
from scipy import sparse

import reprior

VALUES, TELLING = 50, 3


def draw(prior: list[float], rows: int, columns: int, seed: int) -> tuple[sparse.csr_array, np.ndarray]:
    """A few of a row's columns come from a thousand that its class favours."""
    rng = np.random.default_rng(seed)
    labels, used = rng.choice(len(prior), rows, p=prior), rng.integers(columns, size=(rows, VALUES))
    used[:, :TELLING] = rng.integers(1000, size=(rows, TELLING)) + 1000 * labels[:, None]
    return sparse.csr_array((np.ones(used.size), used.ravel(), VALUES * np.arange(rows + 1)), (rows, columns)), labels


def main(rows: int = 100_000, columns: int = 50_000) -> None:
    source, target = draw([0.25] * 4, rows, columns, 0), draw([0.05, 0.15, 0.3, 0.5], rows, columns, 1)
    start = time.perf_counter()
    scores = reprior.adapt(source, target).result.evaluation
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{seconds:.0f} s, {peak:.2f} GB, accuracy {scores.accuracy:.3f}, distance {scores.prior_distance:.4f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
