"""Find number columns whose values are on another scale in the target than in the source, as in another unit.

A model would read such a column as a strong sign of one class. A job that trains leaves it out. A job whose model is
given cannot do that, and refuses the target. It asks for clearer signs, and that the other columns have not drifted.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reprior.core.errors import InvalidInputError, quoted
from reprior.features.columns import FAR, spread
from reprior.features.number_columns import number_columns
from reprior.features.schema import ArraySchema, Schema, TableSchema
from reprior.numerics.gram import at_most

# How far the factors of the mean and of the spread may differ, if the factor is to be quoted.
CLOSE_AGREEMENT = 1.15
# A smaller factor is as likely to be drift. Pounds for kilograms, at 2.2, must pass.
LEAST_FACTOR = 1.7
# A column has drifted if its mean lies this many standard deviations beyond every class's, or if its spread is less
# than this share of the narrowest class's.
DRIFTED = 0.5
MOST_DRIFTED = 2
FEWEST_ROWS = 10
MOST_ROWS = 5000


class _Thresholds(NamedTuple):
    # If most values lie this many standard deviations out, no other sign is needed.
    far: float
    # How far the factors of the mean and of the spread may differ.
    agreement: float
    # The share of values that may still lie in the source's range.
    overlap: float
    # With more of them there, the spread must have grown or shrunk by these factors.
    growth: float
    shrinkage: float


LIKELY = _Thresholds(far=FAR, agreement=2, overlap=0.2, growth=5, shrinkage=7)
SURE = _Thresholds(far=1.5 * FAR, agreement=1.5, overlap=0.1, growth=7, shrinkage=25)


@dataclass(frozen=True)
class _Column:
    """The target's values, and what the source is like, all in the column's own unit."""

    values: np.ndarray
    # The mean and the deviation of the whole source.
    center: float
    scale: float
    class_means: np.ndarray
    # A low and a high value for each class. Nearly all of its rows lie between them.
    class_ranges: np.ndarray

    @property
    def class_deviations(self) -> np.ndarray:
        return np.ptp(self.class_ranges, axis=1) / 6

    def is_on_another_scale(self, thresholds: _Thresholds) -> bool:
        distances = np.abs(self.values - self.center)
        if np.median(distances) > thresholds.far * self.scale:
            return True
        # The spread of a column that is mostly one value, such as a blank pixel or a dry day, rests on a few rows.
        _, counts = np.unique(self.values, return_counts=True)
        if counts.max() > len(self.values) / 2:
            return bool(np.mean(distances > 5 * thresholds.far * self.scale) > 0.05)
        mean, deviation = spread(self.values)
        has_grown = deviation > thresholds.growth * max(self.class_deviations.max(), self.scale)
        # A heavy tail may grow by itself. Another unit moves the bulk of the values too.
        has_grown = has_grown and np.median(np.abs(self.values)) > abs(self.center)
        has_shrunk = deviation * thresholds.shrinkage < np.median(self.class_deviations)
        if abs(self.center) < self.scale / 2:  # Near 0, only the spread shows a factor.
            return bool((has_grown or has_shrunk) and abs(mean) < 2 * deviation)
        mean_factor = mean / self.center
        if mean_factor <= 0 or _ratio(mean_factor, 1) < LEAST_FACTOR:
            return False
        if _ratio(mean_factor, deviation / self.scale) > thresholds.agreement:
            return False
        is_inside = (self.class_ranges[:, 0].min() < self.values) & (self.values < self.class_ranges[:, 1].max())
        return bool(has_grown or has_shrunk or is_inside.mean() < thresholds.overlap)

    def has_drifted(self) -> bool:
        mean, deviation = spread(self.values)
        has_moved = max(self.class_means.min() - mean, mean - self.class_means.max()) > DRIFTED * self.scale
        return bool(has_moved or deviation < DRIFTED * self.class_deviations.min())

    def reason(self) -> str:
        mean, deviation = spread(self.values)
        facts = (
            f"Its values lie around {_rounded(mean)} ± {_rounded(deviation)} in the target, "
            f"and around {_rounded(self.center)} ± {_rounded(self.scale)} in the source"
        )
        factor = self._factor(mean, deviation)
        if factor is None:
            return f"{facts}."
        if factor > 1:
            return f"{facts}: about {_rounded(factor, digits=2)} times the source's."
        return f"{facts}: about 1/{_rounded(1 / factor, digits=2)} of the source's."

    def _factor(self, mean: float, deviation: float) -> float | None:
        """New proportions move the mean too, so the factor is only known if every class gives about the same."""
        if mean * self.center <= 0 or np.any(self.class_means * self.center <= 0):
            return None
        factors = mean / self.class_means
        factor = np.sqrt(factors.min() * factors.max())
        disagreement = max(_ratio(factors.min(), factors.max()), _ratio(factor, deviation / self.scale))
        return None if disagreement > CLOSE_AGREEMENT else factor


def columns_to_leave_out(
    schema: Schema, target: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> dict[str, str]:
    """The columns on another scale, each with the reason.

    The last columns of `target` are the squashed features. So are those of the source classes' `means` and `variances`.
    """
    columns = _columns(schema, target, means, variances)
    likely = _reasons(columns, LIKELY)
    return _reasons(columns, SURE) if _have_others_drifted(columns, likely) else likely


def refuse_other_scales(
    schema: Schema, target: np.ndarray, means: np.ndarray, variances: np.ndarray, why_not_left_out: str
) -> None:
    columns = _columns(schema, target, means, variances)
    reasons = _reasons(columns, SURE)
    if reasons and not _have_others_drifted(columns, reasons):
        raise _on_another_scale(reasons, why_not_left_out)


def _reasons(columns: dict[str, _Column], thresholds: _Thresholds) -> dict[str, str]:
    return {name: column.reason() for name, column in columns.items() if column.is_on_another_scale(thresholds)}


def _have_others_drifted(columns: dict[str, _Column], suspects: dict[str, str]) -> bool:
    """Where much has drifted, a sensor's gain may have too, and the intervals allow for that."""
    drifted = [column.has_drifted() for name, column in columns.items() if name not in suspects]
    return sum(drifted) > min(len(drifted) / 5, MOST_DRIFTED)


def refuse_if_most(schema: Schema, reasons: dict[str, str]) -> None:
    assert isinstance(schema, ArraySchema | TableSchema)
    columns = schema.width if isinstance(schema, ArraySchema) else len(schema.features) + len(schema.texts)
    if 2 * len(reasons) > columns:
        raise _on_another_scale(reasons, "That is most of the columns.")


def _on_another_scale(reasons: dict[str, str], why_not_left_out: str) -> InvalidInputError:
    name, reason = next(iter(reasons.items()))
    others = f" So are {quoted(list(reasons)[1:], 5)}." if len(reasons) > 1 else ""
    return InvalidInputError(
        "column_on_another_scale",
        f"The column {name!r} is on another scale in the target. {reason}{others} {why_not_left_out} "
        "Convert the target's values to the source's unit.",
    )


def _columns(schema: Schema, target: np.ndarray, means: np.ndarray, variances: np.ndarray) -> dict[str, _Column]:
    rows = at_most(target, MOST_ROWS)
    columns = {}
    for column in number_columns(schema):
        position = column.position
        # A missing value stands at exactly the source's mean.
        squashed = rows[rows[:, position] != 0, position].astype(float)
        if len(squashed) < FEWEST_ROWS:
            continue
        ranges = means[:, position, None] + np.sqrt(variances[:, position, None]) * [-3, 3]
        columns[column.name] = _Column(
            values=column.unsquashed(squashed),
            center=column.center,
            scale=column.scale,
            class_means=column.unsquashed(means[:, position]),
            class_ranges=column.unsquashed(ranges),
        )
    return columns


def _ratio(one: float, other: float) -> float:
    """The larger over the smaller."""
    return max(one / other, other / one)


def _rounded(value: float, digits: int = 3) -> str:
    """To so many significant digits, and written as 12300 rather than as 1.23e+04."""
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:.15g}"
