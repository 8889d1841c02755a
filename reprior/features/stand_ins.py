"""Find the columns in which a target has 0 or −1 for no value, as for a test that was not made.

A model would take that number as a strong sign of one class. A job that trains leaves the column out, and a job whose
model is given refuses the target.

The last columns of `target` are the squashed features. So are those of the source classes' `means` and `variances`.
"""

import numpy as np

from reprior.features.number_columns import NumberColumn, number_columns
from reprior.features.schema import Schema
from reprior.features.units import MOST_ROWS
from reprior.io.cells.matching import MANY_NEW, are_many, mismatch
from reprior.numerics.gram import at_most

# The target must have the number in this much more of its rows than any class of the source can.
LEAST_EXCESS = 0.05
# A feature in single precision may be off by this much.
ROUNDING = 2e-6


def columns_with_stand_ins(
    schema: Schema, target: np.ndarray, means: np.ndarray, variances: np.ndarray, source_lows: np.ndarray | None = None
) -> dict[str, str]:
    """Each with the reason. `source_lows` has each squashed feature's least value, where the source is at hand."""
    rows = at_most(target, MOST_ROWS)
    reasons = {}
    for column in number_columns(schema):
        squashed = rows[:, column.position].astype(float)
        is_lowest = squashed == squashed.min()
        if not are_many(is_lowest.sum(), len(rows), 0, MANY_NEW):
            continue
        possible_share = _most_share_below(squashed.min(), means[:, column.position], variances[:, column.position])
        floor = column.floor if source_lows is None else float(column.unsquashed(source_lows[column.position]))
        values = column.unsquashed(squashed)
        if _lowest_is_stand_in(column, values, is_lowest, floor, possible_share):
            rows_with_it = f"{is_lowest.mean():.0%} of the target's rows have {round(values.min())}"
            reasons[column.name] = f"{rows_with_it}, far below the source's values."
    return reasons


def refuse_stand_ins(schema: Schema, target: np.ndarray, means: np.ndarray, variances: np.ndarray) -> None:
    if reasons := columns_with_stand_ins(schema, target, means, variances):
        name, reason = next(iter(reasons.items()))
        remedy = "If that stands for no value, leave those cells empty, or train without the column."
        raise mismatch(name, reason, remedy)


def _most_share_below(value: float, means: np.ndarray, variances: np.ndarray) -> float:
    """By Cantelli's inequality, no class with such a mean and variance has more of its rows at or below the value."""
    distances = (means - value).clip(0)
    return float(np.max((variances + 1e-9) / (variances + 1e-9 + distances**2)))


def _lowest_is_stand_in(
    column: NumberColumn, values: np.ndarray, is_lowest: np.ndarray, floor: float, possible_share: float
) -> bool:
    """No value of the source is below the `floor`, and no class has more than `possible_share` of its rows so low."""
    rounding = ROUNDING * max(column.scale, abs(column.center))
    lowest = values.min()
    others = values[~is_lowest]
    next_value = others.min(initial=np.inf)
    is_too_common = is_lowest.mean() > possible_share + LEAST_EXCESS
    if abs(lowest + 1) < rounding < 0.5:  # With more rounding, it could be a 0.
        return bool(next_value > -rounding and (floor > -rounding or is_too_common))
    # A source may happen to have only 1 in a column of 0 and 1.
    is_flag = column.center < 1 + rounding and np.all(np.abs(others - 1) < rounding)
    if abs(lowest) > rounding or is_flag:
        return False
    least_gap = max(column.scale, 1 + rounding)
    if next_value > least_gap and floor > least_gap:
        return True
    if len(others) and next_value > least_gap:
        return bool(is_too_common)
    # No gap sets it apart, so it must lie far out. Where the source has gaps, its variances say too little.
    return bool(is_too_common and possible_share < MANY_NEW and column.flag_position is None)
