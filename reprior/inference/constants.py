"""The fitted constants of the model's prior, and of its estimate. `python -m benchmarks.constants` fits them again."""

from typing import NamedTuple


class Constants(NamedTuple):
    # The prior odds that only the proportions changed.
    pure_odds: float = 0.15
    # The typical residuals of a target that has drifted, in standard deviations.
    usual_score_residual: float = 0.103
    usual_column_residual: float = 0.261
    # The degrees of freedom that a typical residual counts for when it is averaged with a measured one.
    usual_freedom: float = 0.243
    # How far the mean scores of such a target have drifted, in standard deviations.
    usual_drift: float = 0.275
    # The drift grows with these powers of the two residuals.
    score_power: float = 0.899
    column_power: float = 0.101
    # The odds that the shift of the proportions is large, given that there is drift.
    large_odds: float = 0.629
    # The change of concept is log-normal. These are its median with no drift, what each unit of drift adds to that,
    # and the standard deviation of its logarithm.
    least_concept: float = 0.039
    concept_per_drift: float = 0.041
    concept_spread: float = 0.383
    # A hypothesis that expects to miss the shares by this total variation has half of its say in the estimate.
    tolerable_miss: float = 0.1


FITTED = Constants()

# How much of their sharpness the scores lose for each unit of concept change, and the standard deviation of that.
# The fit holds both fixed, and prints the values that the true labels suggest.
SHARPNESS_LOSS = 0.4
SHARPNESS_SPREAD = 3.2
# A unit of concept change moves a label that has an order by this many of a row's standard errors.
ORDERED_CONCEPT = 7.0
# Where the scores are bare answers, the drift and the change of concept are multiplied by these. Rows that move
# towards a class do so within each answer too. No answer shows that, so the truth follows the answers further than
# their calibration says.
ANSWER_DRIFT = 0.5
ANSWER_CONCEPT = 1.5
