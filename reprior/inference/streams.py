"""The model in one dimension, which is quick enough for a stream to consult as it goes."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from reprior.core.correction import DomainLessons
from reprior.inference.constants import FITTED
from reprior.inference.decision import cautious_chances, median_weights
from reprior.inference.hypotheses import hypotheses_for
from reprior.inference.lessons import factors_of
from reprior.inference.residuals import Residual, Residuals

# Two even classes' shares move by about this much for each unit of error in their log weights.
SHARE_PER_LOG_WEIGHT = 0.25


class Trust(NamedTuple):
    strength: float  # the share of a move that is put down to the proportions
    drift: float  # the root mean square of the posterior
    concept: float  # the same, for the change of concept


def trust_in_move(move: float, unit: float, residual: Residual, lessons: DomainLessons | None) -> Trust:
    """`move` is how far the inputs went towards other proportions, and `unit` how far log weights of 1 take them."""
    hypotheses = hypotheses_for(2, (1.0,))
    shift_variances = (unit * hypotheses.shift) ** 2
    move_variances = shift_variances + hypotheses.drift**2
    variances = move_variances + residual.chance + 1e-6
    log_likelihoods = -(move**2 / variances + np.log(variances)) / 2
    log_priors = hypotheses.log_chances(Residuals(residual), factors_of(lessons), FITTED)
    chances = softmax(log_priors + log_likelihoods)
    # The stream's filter has already allowed for sampling noise, so only drift takes a share of the move.
    strengths = np.where(hypotheses.is_pure, 1, shift_variances / (move_variances + 1e-12))
    misses = SHARE_PER_LOG_WEIGHT * hypotheses.shift * np.sqrt(1 - strengths)
    say = cautious_chances(chances, misses, FITTED.tolerable_miss)
    return Trust(
        strength=float(median_weights(say, strengths[:, None]) @ strengths),
        drift=float(np.sqrt(chances @ hypotheses.drift**2)),
        concept=float(np.sqrt(chances @ hypotheses.concept**2)),
    )
