"""The model's fitted constants. `python -m benchmarks.constants` gives them again."""

from typing import NamedTuple


class Constants(NamedTuple):
    # Before any row is seen: the odds that only the proportions changed.
    pure_odds: float = 0.15
    # In standard deviations: the residuals of a target that has drifted.
    usual_score_residual: float = 0.103
    usual_column_residual: float = 0.261
    # The degrees of freedom that a usual residual counts for, beside a measured one.
    usual_freedom: float = 0.243
    # In standard deviations: how far such a target's mean scores have drifted.
    usual_drift: float = 0.275
    # The drift grows with these powers of the two residuals.
    score_power: float = 0.899
    column_power: float = 0.101
    # Under drift: the odds that the proportions moved by much.
    large_odds: float = 0.629
    # The change of concept: its median with no drift, what drift adds, and the deviation of its logarithm.
    least_concept: float = 0.039
    concept_per_drift: float = 0.041
    concept_spread: float = 0.383


FITTED = Constants()

# For each unit of concept change: how much of their sharpness the scores lose, and the deviation of that.
# They are held during the fit. The script prints the values that the true labels suggest.
SHARPNESS_LOSS = 0.4
SHARPNESS_SPREAD = 3.2
# The same change moves a label that has an order by this many of a row's standard errors.
ORDERED_CONCEPT = 7.0
