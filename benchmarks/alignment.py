"""Eq. 11 for one class, beside dense OSQP, by CPU time. Both sides' times include their kernel matrices.

OMP_NUM_THREADS=1 python benchmarks/alignment.py
OMP_NUM_THREADS=1 python benchmarks/alignment.py --rows 1000000 --columns 20
"""

import argparse
import json
import time

import numpy as np
import osqp
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from reprior.numerics.gram import median_distance
from reprior.numerics.mean_matching import DENSE_ROWS, match_means


def draw(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """A few directions hold most of the variance, as in real rows. Picked rows are close together and off-centre."""
    rng, spread = np.random.default_rng(0), (1 / np.sqrt(np.arange(1, columns + 1))).astype(np.float32)
    source, picked = (rng.standard_normal((count, columns), np.float32) for count in (min(rows, 200_000), rows))
    return source * spread, (0.8 * picked + 0.3) * spread


def beside_osqp(source: np.ndarray, picked: np.ndarray, beta: float, bandwidth: float, ours: np.ndarray) -> dict:
    start, count, gamma = time.process_time(), len(picked), 0.5 / bandwidth**2
    source, picked = source.astype(float), picked.astype(float)
    # In π, and times m², which is the scale that OSQP's tolerances suit.
    quadratic = rbf_kernel(picked, gamma=gamma) + beta * count**2 * np.eye(count)
    linear = count * rbf_kernel(picked, source, gamma=gamma).mean(axis=1)
    constraints = sparse.csc_matrix(sparse.vstack([np.ones((1, count)), sparse.identity(count)]))
    low, high = np.r_[count, np.zeros(count)], np.r_[count, np.full(count, np.inf)]
    solver = osqp.OSQP()
    solver.setup(
        sparse.csc_matrix(np.triu(quadratic)),
        -linear,
        constraints,
        low,
        high,
        eps_abs=1e-6,
        eps_rel=1e-6,
        verbose=False,
    )
    theirs = solver.solve(raise_error=True).x.clip(0)
    seconds = time.process_time() - start
    values = [(pi @ quadratic @ pi - 2 * linear @ pi) / count**2 for pi in (ours, theirs / theirs.mean())]
    return {"osqp_seconds": seconds, "objective_above_osqp": values[0] - values[1]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=3000, help=f"OSQP is left out above {DENSE_ROWS}")
    parser.add_argument("--columns", type=int, default=784)
    arguments = parser.parse_args()
    source, picked = draw(arguments.rows, arguments.columns)
    bandwidth = median_distance(np.r_[source[:250], picked[:250]])

    for beta in (0.1, 0.003 / len(picked)):
        start = time.process_time()
        matched = match_means(source, picked, beta, bandwidth)
        result = {"beta": beta, "seconds": time.process_time() - start}
        result |= {"mmd_before": matched.mmd_before, "mmd_after": matched.mmd_after}
        if len(picked) <= DENSE_ROWS:
            result |= beside_osqp(source, picked, beta, bandwidth, matched.weights)
            result["speed_up"] = result["osqp_seconds"] / result["seconds"]
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
