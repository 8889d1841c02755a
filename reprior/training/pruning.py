"""Leave out the costly members that add nothing. They then score no target, and take no time in the served model."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from reprior.estimators.calibration import Calibration, calibrate
from reprior.numerics.simplex import normalised
from reprior.training.rows import Labeled
from reprior.training.trainer import Member

# The share of the held-out loss that is given up at most, on a source large enough to show so little.
SLACK = 0.002


def lean_calibration(members: Sequence[Member], rows: Labeled) -> Calibration:
    """The pool's calibration, with a scale of 0 for each costly member that the others can stand in for.

    They must do so on the target too: members that agree on the source part ways where the inputs have drifted.
    """
    logits = [member.held_out for member in members]
    labels = rows.labels
    weights = rows.estimation_weights
    whole = best = calibrate(logits, labels, weights)
    if not any(member.learner.is_costly for member in members):
        return whole
    # Any class may be the common one in the target, so here all count alike.
    totals = np.bincount(labels, weights).clip(1e-12)
    shares = normalised(weights / totals[labels])

    def log_scores(calibration: Calibration, of: list[np.ndarray]) -> np.ndarray:
        return log_softmax(calibration(of) - np.log(totals), axis=1)

    def loss(calibration: Calibration) -> float:
        return float(-shares @ log_scores(calibration, logits)[np.arange(len(rows)), labels])

    glimpses = [member.glimpse for member in members]
    whole_loss = loss(whole)
    on_target = log_scores(whole, glimpses)

    def divergence_on_target(calibration: Calibration) -> float:
        gaps = on_target - log_scores(calibration, glimpses)
        return float(np.sum(np.exp(on_target) * gaps) / max(len(gaps), 1))

    # A scale that is fitted to noise takes the first of these off the loss, on average.
    slack = max(shares @ shares / 2, SLACK * whole_loss)
    for position in np.argsort(whole.scales * [values.std(axis=1).mean() for values in logits]):
        others = np.setdiff1d(np.flatnonzero(best.scales), position)
        if members[position].learner.is_costly and best.scales[position] and len(others):
            fitted = calibrate([logits[i] for i in others], labels, weights)
            scales = np.zeros(len(members))
            scales[others] = fitted.scales
            lean = Calibration(scales, fitted.bias)
            if loss(lean) <= whole_loss + slack and divergence_on_target(lean) <= slack:
                best = lean
    return best
