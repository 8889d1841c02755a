"""Small quadratic programmes, solved exactly."""

import numpy as np
import osqp
from scipy import sparse

from reprior.core.errors import RepriorError
from reprior.numerics.simplex import normalised


def solve_inside_simplex(quadratic: np.ndarray, linear: np.ndarray) -> np.ndarray | None:
    """Minimise xᵀAx − 2bᵀx with Σx = 1, for a positive definite A. It is None if that leaves the simplex."""
    free, along_ones = np.linalg.solve(quadratic, np.c_[linear, np.ones(len(linear))]).T
    solution = free + along_ones * (1 - free.sum()) / along_ones.sum()
    return solution if (solution >= 0).all() else None


def solve_on_simplex(quadratic: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """Minimise xᵀAx − 2bᵀx with x ≥ 0 and Σx = 1, by OSQP."""
    size = len(linear)
    scale = np.abs(quadratic).max() or 1.0
    constraints = sparse.csc_matrix(sparse.vstack([np.ones((1, size)), sparse.identity(size)]))
    solver = osqp.OSQP()
    solver.setup(
        P=sparse.csc_matrix(np.triu(quadratic / scale)),
        q=-linear / scale,
        A=constraints,
        l=np.r_[1.0, np.zeros(size)],
        u=np.r_[1.0, np.full(size, np.inf)],
        eps_abs=1e-9,
        eps_rel=1e-9,
        max_iter=20_000,
        # OSQP may otherwise adapt by the clock, and a result would depend on the machine's load.
        adaptive_rho_interval=50,
        verbose=False,
    )
    solution = solver.solve(raise_error=False)
    if not (np.isfinite(solution.x).all() and abs(solution.x.sum() - 1) < 1e-3):
        raise RepriorError("solver_failed", f"OSQP found no proportions: {solution.info.status}.")
    return normalised(solution.x)
