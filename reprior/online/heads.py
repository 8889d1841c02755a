"""A linear head on a frozen model, and its risk on the source's held-out rows."""

import numpy as np

from reprior.artifact.reference import Reference

# These bound a step's time: the source rows that a head's risk is measured on, and the input directions that it uses.
RISK_ROWS = 1000
DIRECTIONS = 32


def head_inputs(fold_logits: np.ndarray, representation: np.ndarray) -> np.ndarray:
    """(rows, K + d + 1): what a head multiplies, here as in `Model.revised`."""
    return np.hstack([fold_logits.mean(axis=0, dtype=float), representation, np.ones((len(representation), 1))])


class HeadSpace:
    """Heads of the form: the model's logits, plus θ times a few whitened features and a constant.

    So θ = 0 is the model itself, and one step size suits every model. θ is (K, features), or a stack of those.
    """

    def __init__(self, reference: Reference, log_shift: np.ndarray, most_rows: int = RISK_ROWS) -> None:
        classes = len(log_shift)
        rows, self.shares = spread_rows(reference, most_rows)
        self.labels = reference.labels[rows]
        representation = np.empty((len(rows), 0))
        if reference.representation is not None:
            representation = reference.representation[rows]
        inputs = head_inputs(reference.logits[None, rows], representation)
        self.basis = _whitening(inputs, classes)
        self.features = np.asfortranarray(inputs @ self.basis, np.float32)
        # The head at θ = 0 passes the model's logits on, moved by `log_shift`.
        self._origin = np.vstack([np.eye(inputs.shape[1] - 1, classes), log_shift])
        self._logits = np.ascontiguousarray((inputs @ self._origin).T, np.float32)
        self._true_logits = self._logits[self.labels, np.arange(len(rows))]
        self._class_starts = np.searchsorted(self.labels, np.arange(classes))
        self.zero = np.zeros((classes, self.basis.shape[1]))

    def head(self, theta: np.ndarray) -> np.ndarray:
        """(K + d + 1, K): the matrix that turns `head_inputs` into logits."""
        return self._origin + self.basis @ theta.T

    def risks(self, thetas: np.ndarray, prior: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each θ of the stack: Rₖ, class k's log loss with its rows weighted by `shares`, and ∇ Σₖ priorₖ Rₖ."""
        count, classes, width = thetas.shape
        # One array holds the logits, then their exponentials, then the weighted probabilities, to save a step's time.
        scores = (thetas.astype(np.float32).reshape(-1, width) @ self.features.T).reshape(count, classes, -1)
        scores += self._logits
        highest = scores.max(axis=1)
        scores -= highest[:, None]
        # The floor keeps subnormal numbers, which are slow, out of the products.
        np.exp(np.maximum(scores, -30, out=scores), out=scores)
        sums = scores.sum(axis=1)
        scores *= (prior[self.labels] * shares / sums).astype(np.float32)[:, None]
        # The true class's logit is linear in θ, so its part needs only each class's mean features.
        class_means = np.add.reduceat(shares[:, None] * self.features, self._class_starts)
        losses = np.add.reduceat((np.log(sums) + highest - self._true_logits) * shares, self._class_starts, axis=1)
        gradients = (scores.reshape(count * classes, -1) @ self.features).reshape(thetas.shape)
        return losses - (thetas * class_means).sum(axis=2), gradients - prior[:, None] * class_means


def onto_ball(thetas: np.ndarray, radius: float) -> np.ndarray:
    """Project each item of a stack on the ball of this radius."""
    norms = np.sqrt((thetas**2).sum(axis=tuple(range(1, thetas.ndim)), keepdims=True))
    return thetas * (radius / np.maximum(norms, radius))


def spread_rows(reference: Reference, most_rows: int = RISK_ROWS) -> tuple[np.ndarray, np.ndarray]:
    """Some rows of each class, evenly spaced from its hardest to its easiest, and each one's share of its class."""
    logits = reference.logits
    labels = reference.labels
    per_class = max(most_rows // logits.shape[1], 2)
    true_log_probabilities = logits[np.arange(len(labels)), labels] - np.logaddexp.reduce(logits, axis=1)
    order = np.lexsort((true_log_probabilities, labels))
    rows_by_class = np.split(order, np.bincount(labels).cumsum()[:-1])
    rows = np.concatenate([_evenly_spaced(own, per_class) for own in rows_by_class])
    weights = reference.weights[rows]
    return rows, weights / np.bincount(labels[rows], weights)[labels[rows]]


def _evenly_spaced(rows: np.ndarray, count: int) -> np.ndarray:
    """The middle row of each of `count` equal parts."""
    middles = (2 * np.arange(count) + 1) * len(rows) // (2 * count)
    return rows[np.unique(middles)]


def _whitening(inputs: np.ndarray, classes: int) -> np.ndarray:
    """The matrix that turns inputs into their principal components, with a total variance of 1, and the constant."""
    center = inputs[:, :-1].mean(axis=0)
    # Logits that all rise together say nothing. Beyond that, the logits and the representation get equal weight.
    values = inputs[:, :-1] - center
    values[:, :classes] -= values[:, :classes].mean(axis=1, keepdims=True)
    parts = np.split(values, [classes], axis=1)
    scales = np.concatenate([np.full(part.shape[1], 1 / (np.linalg.norm(part) or 1)) for part in parts])
    _, singular_values, directions = np.linalg.svd(values * scales, full_matrices=False)
    count = min(int((singular_values > 1e-3).sum()), DIRECTIONS)
    # LAPACK may give either sign, and a saved θ must mean the same on every machine.
    signs = np.sign(directions[:count] @ np.cos(np.arange(len(scales))))
    directions = directions[:count] * signs[:, None]
    basis = scales[:, None] * directions.T / singular_values[:count] * np.sqrt(len(inputs) / max(count, 1))
    return np.block([[basis, np.zeros((len(basis), 1))], [-center @ basis, 1.0]])
