"""Ridge regression whose penalty is chosen by leave-one-out error, which has a closed form."""

import numpy as np

# Times the mean eigenvalue.
PENALTIES = np.geomspace(1e-6, 1e3, 28)


def fit_ridge(x: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slopes (columns, outputs) and the intercepts. With importance weights, the choice is weighted too."""
    weights = weights / weights.mean(dtype=float)
    roots = np.sqrt(weights)[:, None]
    centre = weights @ x / len(x)
    mean = weights @ wanted / len(x)
    x = (x - centre) * roots
    wanted = (wanted - mean) * roots
    values, vectors = np.linalg.eigh(x @ x.T if len(x) <= x.shape[1] else x.T @ x)
    kept = values > 1e-10 * values.max()
    if not kept.any():
        return np.zeros((x.shape[1], wanted.shape[1])), mean
    values = values[kept]
    basis = vectors[:, kept] if len(x) <= x.shape[1] else x @ (vectors[:, kept] / np.sqrt(values))

    penalties = PENALTIES * values.mean()
    along = basis.T @ wanted
    shrinking = values[:, None] / (values[:, None] + penalties)
    left_out = (1 - weights[:, None] / len(x) - np.square(basis) @ shrinking).clip(1e-9)
    errors = sum(
        np.square((own[:, None] - basis @ (shrinking * part[:, None])) / left_out).sum(axis=0)
        for own, part in zip(wanted.T, along.T, strict=True)
    )
    slopes = x.T @ (basis @ (along / (values + penalties[np.argmin(errors)])[:, None]))
    return slopes, mean - centre @ slopes
