"""Leave out the costly members that add nothing. They then score no target, and take no time in the served model."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from reprior.estimators.calibration import Calibration, calibrate
from reprior.numerics.simplex import normalised
from reprior.training.rows import Labeled
from reprior.training.trainer import Member

# The share of the held-out loss that pruning may give up, on a source that is large enough to measure so little.
TOLERANCE = 0.002


def pruned_calibration(members: Sequence[Member], rows: Labeled) -> Calibration:
    """The pool's calibration, with a scale of 0 for each costly member that the others can stand in for.

    They must do so on the target too: members that agree on the source part ways where the inputs have drifted.
    """
    held_out = [member.held_out for member in members]
    target_sample = [member.target_sample for member in members]
    full = calibrate(held_out, rows.labels, rows.estimation_weights)
    if not any(member.learner.is_costly for member in members):
        return full
    # Any class may be the common one in the target, so here all count alike.
    class_totals = np.bincount(rows.labels, rows.estimation_weights).clip(1e-12)
    shares = normalised(rows.estimation_weights / class_totals[rows.labels])

    def log_probabilities(calibration: Calibration, logits: list[np.ndarray]) -> np.ndarray:
        return log_softmax(calibration(logits) - np.log(class_totals), axis=1)

    def loss(calibration: Calibration) -> float:
        return float(-shares @ log_probabilities(calibration, held_out)[np.arange(len(rows)), rows.labels])

    full_loss = loss(full)
    full_on_target = log_probabilities(full, target_sample)

    def divergence_on_target(calibration: Calibration) -> float:
        gaps = full_on_target - log_probabilities(calibration, target_sample)
        return float(np.sum(np.exp(full_on_target) * gaps) / max(len(gaps), 1))

    # Even a member that is pure noise takes this much off the loss, on average.
    chance_gain = shares @ shares / 2
    tolerance = max(chance_gain, TOLERANCE * full_loss)
    best = full
    for position in np.argsort(vote_sizes(members, full)):
        others = np.setdiff1d(np.flatnonzero(best.scales), position)
        if not (members[position].learner.is_costly and best.scales[position] and len(others)):
            continue
        fitted = calibrate([held_out[i] for i in others], rows.labels, rows.estimation_weights)
        scales = np.zeros(len(members))
        scales[others] = fitted.scales
        pruned = Calibration(scales, fitted.bias)
        if loss(pruned) <= full_loss + tolerance and divergence_on_target(pruned) <= tolerance:
            best = pruned
    return best


def vote_sizes(members: Sequence[Member], calibration: Calibration) -> np.ndarray:
    """How much each member adds to the spread of the pooled logits."""
    return calibration.scales * [member.held_out.std(axis=1).mean() for member in members]
