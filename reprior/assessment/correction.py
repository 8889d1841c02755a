"""Correct for label shift as far as the evidence goes, with intervals that allow for the rest.

docs/real-shifts.md explains the formulas, and how their constants were fitted.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from reprior.assessment.priors import by_class
from reprior.core.correction import Basis, Correction, CorrectionRule
from reprior.core.errors import Notice
from reprior.core.findings import Diagnosis
from reprior.core.options import Assumption
from reprior.diagnosis.drift import Shift, measure_shift
from reprior.diagnosis.inputs import Inputs
from reprior.estimators.scores import Estimate, Scores
from reprior.estimators.shrinkage import with_counts
from reprior.estimators.tempering import tempered_model_prior, tempered_prior
from reprior.estimators.uncertainty import INFLATION, Z_95, intervals, reach_variance
from reprior.numerics.simplex import normalised

# What drift adds to each side of an interval, in radians, for two classes and a shift of the usual size.
PAD = 0.2
# The usual size: the total variation between the two ends, and the inputs' move that proportions explain.
USUAL_GAP, USUAL_EXPLAINED = 0.1, 0.3
# Beyond the estimate, an interval also reaches this share of the way from no correction to the full one.
OUTWARD = 0.8
# In standard deviations. Nearly all real shifts drift by more. With less, an interval narrows towards label
# shift's, unless the source's domains have shown errors that need a wide one.
CLEAR_DRIFT = 0.08
# Up to here, tempering alone keeps EM steady on classes that have an order.
STEADY_STRENGTH = 0.9


@dataclass(frozen=True)
class Corrected:
    prior: np.ndarray  # (K,)
    bounds: np.ndarray  # (K, 2)
    model_prior: np.ndarray  # (K,): what the adapted classifier's logits are moved to
    summary: Correction
    # None where label shift, or covariate shift, is taken to hold.
    rule: CorrectionRule | None = None
    drift: float = 0  # where there is a rule


def doubts_label_shift(assume: Assumption, diagnosis: Diagnosis, learned: CorrectionRule | None) -> bool:
    """Domains also show shifts that the diagnosis cannot see, so either may raise the doubt."""
    return assume == "auto" and (diagnosis.verdict == "other_shift" or bool(learned and not learned.label_shift_held))


def correct(
    scores: Scores,
    found: Estimate,
    inputs: Inputs | None,
    diagnosis: Diagnosis,
    assume: Assumption,
    learned: CorrectionRule | None,
) -> Corrected:
    """`scores` are calibrated, and `found` is the estimate under label shift."""
    logits = scores.target.mean(axis=0)
    unadapted = tempered_prior(logits, scores.implied_prior, 0)

    def summary(strength: float, basis: Basis) -> Correction:
        ends = (by_class(scores.classes, end) for end in (found.prior, unadapted))
        return Correction(strength=strength, basis=basis, label_shift_prior=next(ends), unadapted_prior=next(ends))

    basis: Basis = "assumed" if assume != "auto" else "backtest" if learned else "diagnosis"
    if assume == "covariate_shift":
        bounds = covariate_intervals(logits, 1 / scores.target_size + 1 / scores.class_sizes.sum())
        return Corrected(unadapted, bounds, scores.implied_prior, summary(0, basis))
    if not doubts_label_shift(assume, diagnosis, learned):
        return Corrected(found.prior, intervals(found.prior, found.standard_error), found.prior, summary(1, basis))

    shift, rule = ending_at(measure_shift(scores, inputs), found), learned or CorrectionRule()
    strength = rule.strength(shift.move)
    prior = partly_corrected(shift, found, strength)
    width = learned.width if learned else float(np.clip(shift.move.drift / CLEAR_DRIFT, 0.2, 1))
    bounds = drift_intervals(shift, found, prior, width)
    if found.sampled_counts is not None:
        prior, bounds = _with_counts(prior, bounds, found.sampled_counts, scores.draws)
    model_prior = tempered_model_prior(prior, shift.assumed, strength)
    return Corrected(prior, bounds, model_prior, summary(strength, basis), rule, shift.move.drift)


def ending_at(shift: Shift, found: Estimate) -> Shift:
    """Neighbouring grades or bins look too alike for plain EM, so the smooth estimate is the full correction."""
    return shift if found.covariance is None else replace(shift, full_prior=found.prior)


def partly_corrected(shift: Shift, found: Estimate, strength: float) -> np.ndarray:
    """Tempered EM's estimate. Near full strength it is bent to end at the job's own estimator's."""
    if found.covariance is not None:
        tempered = tempered_prior(shift.logits, shift.assumed, min(strength, STEADY_STRENGTH))
        return tempered + strength**4 * (found.prior - tempered)
    tempered = tempered_prior(shift.logits, shift.assumed, strength)
    return normalised(np.maximum(tempered + strength**4 * (found.prior - shift.full_prior), tempered / 10))


def drift_intervals(shift: Shift, found: Estimate, prior: np.ndarray, width: float) -> np.ndarray:
    """(K, 2). On the arcsine scale, where an error of one size is as likely for a rare class as for a common one."""
    width *= np.interp(shift.move.drift, [0, CLEAR_DRIFT], [min(width, 1), 1])
    moves = _angle(shift.full_prior) - _angle(shift.unadapted_prior)
    outward = min(2 * width, 1) * OUTWARD * np.c_[-moves, moves].clip(0)
    reach = np.hypot(_sampling_reach(found, prior), width * _pad(shift)) + outward
    low, high = np.sin((_angle(prior)[:, None] + reach * [-1, 1]).clip(0, np.pi / 2)).T ** 2
    return np.c_[np.minimum(low, prior), np.maximum(np.minimum(high, 1 - (low.sum() - low)), prior)]


def least_visible_width(shift: Shift, found: Estimate, prior: np.ndarray) -> float:
    """An error under half of the sampling noise would not show, so a small domain cannot vouch for a narrower width."""
    return float(_sampling_reach(found, prior).mean() / 2 / _pad(shift))


def _pad(shift: Shift) -> float:
    gap = np.abs(shift.full_prior - shift.unadapted_prior).sum() / 2
    # Neither factor falls to 0, since a shift that does not show can still be there.
    size = (2 * gap / USUAL_GAP + 1) / 3 * np.sqrt((3 * shift.move.explained / USUAL_EXPLAINED + 1) / 4)
    return float(PAD * size * 2 / len(shift.assumed))


def _sampling_reach(found: Estimate, prior: np.ndarray) -> np.ndarray:
    return np.abs(_angle(prior[:, None] + Z_95 * found.standard_error[:, None] * [-1, 1]) - _angle(prior)[:, None])


def covariate_intervals(logits: np.ndarray, noise: float) -> np.ndarray:
    """(K, 2), if each row's class is a draw from its probabilities. `noise` is one over the number of rows."""
    probabilities = softmax(logits.astype(float), axis=1)
    errors = np.sqrt((probabilities * (1 - probabilities)).mean(axis=0) * INFLATION * noise) + 0.5 / len(logits)
    return intervals(probabilities.mean(axis=0), errors)


def _angle(shares: np.ndarray) -> np.ndarray:
    return np.arcsin(np.sqrt(shares.clip(0, 1)))


def _with_counts(
    prior: np.ndarray, bounds: np.ndarray, counts: np.ndarray, rows: float
) -> tuple[np.ndarray, np.ndarray]:
    """The labels of a random sample hold under any shift, so they count for more as the estimate gets vaguer."""
    variances = reach_variance(prior, bounds)
    centring = np.eye(len(prior)) - 1 / len(prior)
    spread = centring @ np.diag(variances * len(prior) / (len(prior) - 1)) @ centring
    prior, spread = with_counts(prior, spread, counts, rows)
    return prior, intervals(prior, np.sqrt(np.diag(spread).clip(0)))


def other_shift_warnings(diagnosis: Diagnosis, corrected: Corrected | None) -> list[Notice]:
    if diagnosis.verdict != "other_shift" or (corrected and corrected.summary.strength == 0 and not corrected.rule):
        return []
    consequence = (
        "The correction is weakened and the intervals are widened for that. Only target labels can narrow them."
        if corrected and corrected.rule
        else "The proportions, their intervals and the estimated accuracy assume otherwise, so they may be wrong."
    )
    message = f"The target differs from the source by more than its class proportions. {consequence} See `diagnosis`."
    return [Notice(code="other_shift", message=message)]
