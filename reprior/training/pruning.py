"""Leave out the costly members that add nothing. They then score no target, and take no time in the served model."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from reprior.estimators.calibration import Calibration, calibrate
from reprior.learners.base import Learner
from reprior.training.rows import Labeled

# The share of the held-out loss that is given up at most, on a source large enough to show so little.
SLACK = 0.002


def lean_calibration(learners: Sequence[Learner], logits: Sequence[np.ndarray], rows: Labeled) -> Calibration:
    """The pool's calibration, with a scale of 0 for each costly member that the others can stand in for."""
    labels, weights = rows.labels, rows.estimation_weights
    # Any class may be the common one in the target, so here all count alike.
    shares = weights / np.bincount(labels, weights).clip(1e-12)[labels]
    shares /= shares.sum()

    def pooled(chosen: np.ndarray) -> tuple[Calibration, float]:
        fitted, scales = calibrate([logits[i] for i in np.flatnonzero(chosen)], labels, weights), np.zeros(len(logits))
        scales[chosen] = fitted.scales
        calibration = Calibration(scales, fitted.bias)
        balanced = calibration(logits) - np.log(np.bincount(labels, weights).clip(1e-12))
        return calibration, float(-shares @ log_softmax(balanced, axis=1)[np.arange(len(labels)), labels])

    best, loss = pooled(np.ones(len(logits), bool))
    # One more fitted scale takes this much off the loss by luck.
    most = loss + max(shares @ shares, SLACK * loss)
    for position in np.argsort(best.scales * [values.std(axis=1).mean() for values in logits]):
        others = (best.scales > 0) & (np.arange(len(logits)) != position)
        if learners[position].is_costly and best.scales[position] and others.any():
            without, loss = pooled(others)
            best = without if loss <= most else best
    return best
