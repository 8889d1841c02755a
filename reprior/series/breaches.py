"""Whether some figures break a rule."""

import math

import numpy as np
from scipy.special import betaincinv, ndtri

from reprior.core.errors import quoted
from reprior.core.series import Figures, Reading, Rule
from reprior.numerics.weighted import Z_95
from reprior.series.narrowing import Estimate, mean_of
from reprior.series.scales import ShareScale


def estimate_for(rule: Rule, reading: Reading) -> Estimate:
    """The share or the mean that a rule is about. Figures that lack it neither break the rule nor clear it."""
    if rule.class_name in reading.target_prior:
        return Estimate(reading.target_prior[rule.class_name], *reading.target_prior_interval[rule.class_name])
    if rule.class_name is not None:
        return Estimate(0, 0, 1)
    return mean_of(reading.target_distribution) or Estimate(math.nan, math.nan, math.nan)


def is_broken(rule: Rule, reading: Reading) -> bool:
    """By the 95% interval."""
    return reading.verdict == rule.verdict if rule.verdict else _is_past(rule, estimate_for(rule, reading))


def is_surely_broken(rule: Rule, figures: Figures, level: float) -> bool:
    """For a rule that `is_broken`: whether the rate behind the rows breaks it too, with only this chance of error."""
    if rule.verdict:
        return figures.evidence is None or figures.evidence.whole.verdict_p_value < level
    estimate = estimate_for(rule, figures)
    score = -ndtri(level)
    rows = max(figures.independent_rows, 1)
    if rule.is_of_mean and figures.target_distribution:
        of_estimate = score / Z_95 * (np.array(estimate[1:]) - estimate.value)
        of_rows = score * figures.target_distribution.standard_deviation / np.sqrt(rows)
    else:
        scale = ShareScale()
        positions = scale.position(np.array(estimate))
        of_estimate = scale.value(positions[0] + score / Z_95 * (positions[1:] - positions[0])) - estimate.value
        of_rows = _exact_interval(estimate.value, rows, level) - estimate.value
    below, above = np.hypot(of_estimate, of_rows)
    return _is_past(rule, Estimate(estimate.value, estimate.value - below, estimate.value + above))


def is_clear(rule: Rule, reading: Reading) -> bool:
    """This goes by the estimate. By its interval, a share that hovers near the threshold would fire again and again."""
    if rule.verdict:
        return reading.verdict != rule.verdict
    value = estimate_for(rule, reading).value
    below, above = rule.limits
    return (above is not None and value <= above) or (below is not None and value >= below)


def describe_breach(rule: Rule, estimate: Estimate) -> str:
    subject = "the mean" if rule.is_of_mean else quoted([rule.class_name])
    style = ",.6g" if rule.is_of_mean else ".2%"
    below, above = rule.limits
    side = f"below {below:{style}}" if above is None else f"above {above:{style}}"
    interval = f"{estimate.low:{style}} to {estimate.high:{style}}"
    return f"{subject} is {side}: {estimate.value:{style}} (95% interval {interval})"


def _is_past(rule: Rule, estimate: Estimate) -> bool:
    below, above = rule.limits
    return (above is not None and estimate.low > above) or (below is not None and estimate.high < below)


def _exact_interval(share: float, rows: float, level: float) -> np.ndarray:
    """Clopper and Pearson's, since a normal's far tails are too thin for a rare class."""
    count = share * rows
    low = betaincinv(count, rows - count + 1, level) if count > 0 else 0
    high = betaincinv(count + 1, rows - count, 1 - level) if count < rows else 1
    return np.array([low, high])
