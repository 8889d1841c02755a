"""Ridge regression whose penalty is chosen by leave-one-out error, which has a closed form."""

import numpy as np

# The candidates, as multiples of the Gram matrix's mean eigenvalue.
PENALTIES = np.geomspace(1e-6, 1e3, 28)


def fit_ridge(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slopes (columns, outputs) and the intercepts. The weights count in the choice of the penalty too."""
    weights = weights / weights.mean(dtype=float)
    x_mean = weights @ x / len(x)
    y_mean = weights @ y / len(x)
    root_weights = np.sqrt(weights)[:, None]
    x = (x - x_mean) * root_weights
    y = (y - y_mean) * root_weights

    # The left singular vectors of x come from the smaller of its two Gram matrices.
    is_wide = len(x) <= x.shape[1]
    eigenvalues, eigenvectors = np.linalg.eigh(x @ x.T if is_wide else x.T @ x)
    kept = eigenvalues > 1e-10 * eigenvalues.max()
    if not kept.any():
        return np.zeros((x.shape[1], y.shape[1])), y_mean
    eigenvalues = eigenvalues[kept]
    basis = eigenvectors[:, kept] if is_wide else x @ (eigenvectors[:, kept] / np.sqrt(eigenvalues))
    projections = basis.T @ y

    # A row's leave-one-out residual is its residual over 1 − its leverage. Each penalty has a column here.
    penalties = PENALTIES * eigenvalues.mean()
    shrinkage = eigenvalues[:, None] / (eigenvalues[:, None] + penalties)
    one_less_leverage = (1 - weights[:, None] / len(x) - np.square(basis) @ shrinkage).clip(1e-9)
    errors = np.zeros(len(penalties))
    for output, projection in zip(y.T, projections.T, strict=True):
        residuals = output[:, None] - basis @ (shrinkage * projection[:, None])
        errors += np.square(residuals / one_less_leverage).sum(axis=0)

    penalty = penalties[errors.argmin()]
    slopes = x.T @ (basis @ (projections / (eigenvalues + penalty)[:, None]))
    return slopes, y_mean - x_mean @ slopes
