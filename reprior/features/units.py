"""Find number columns whose values are on another scale in the target than in the source, as in another unit.

A model would read such a column as a strong sign of one class. A job that trains leaves it out. One whose model is
given cannot, and refuses the target, so there the signs must be clearer, and the other columns at rest.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reprior.core.errors import InvalidInputError, quoted
from reprior.features.columns import FAR, NumberFeature, spread
from reprior.features.schema import ArraySchema, Schema, TableSchema
from reprior.numerics.gram import at_most

# How far the factors of the mean and of the spread may differ, if the factor is to be quoted.
CLOSE_AGREEMENT = 1.15
# A smaller factor is as likely to be drift. Pounds for kilograms, at 2.2, must pass.
LEAST_FACTOR = 1.7
# In standard deviations: a column whose mean lies this far beyond every class's has drifted, as has one
# with this share of any class's spread.
DRIFTED = 0.5
MOST_DRIFTED = 2
FEWEST_ROWS = 10
MOST_ROWS = 5000
# Divided by this, any value is 0 in single precision.
UNUSED_SCALE = 1e300


class _Thresholds(NamedTuple):
    far: float  # in standard deviations: most values this far out need no other sign
    agreement: float  # how far the factors of the mean and of the spread may differ
    overlap: float  # the share of values that may still lie in the source's range
    # With more of them there, the spread must be this many times any class's, or this many times smaller.
    growth: float
    shrinkage: float


LIKELY = _Thresholds(far=FAR, agreement=2, overlap=0.2, growth=5, shrinkage=7)
SURE = _Thresholds(far=1.5 * FAR, agreement=1.5, overlap=0.1, growth=7, shrinkage=25)


@dataclass(frozen=True)
class _Column:
    """In its own unit."""

    values: np.ndarray  # the target's
    center: float  # and scale: the whole source's
    scale: float
    class_means: np.ndarray
    # (K, 2): nearly all rows of each class lie between these.
    class_ranges: np.ndarray

    @property
    def class_deviations(self) -> np.ndarray:
        return np.ptp(self.class_ranges, axis=1) / 6

    def is_on_another_scale(self, thresholds: _Thresholds) -> bool:
        if np.median(np.abs(self.values - self.center)) > thresholds.far * self.scale:
            return True
        # The spread of a column that is mostly one value, such as a blank pixel or a dry day, rests on a few rows.
        if np.unique(self.values, return_counts=True)[1].max() > len(self.values) / 2:
            return bool(np.mean(np.abs(self.values - self.center) > 5 * thresholds.far * self.scale) > 0.05)
        mean, deviation = spread(self.values)
        by_spread = deviation / self.scale
        has_grown = deviation > thresholds.growth * max(self.class_deviations.max(), self.scale)
        has_shrunk = deviation * thresholds.shrinkage < np.median(self.class_deviations)
        if abs(self.center) < self.scale / 2:  # Near 0, only the spread shows a factor.
            return bool((has_grown or has_shrunk) and abs(mean) < 2 * deviation)
        by_mean = mean / self.center
        if by_mean <= 0 or _ratio(by_mean, by_spread) > thresholds.agreement or _ratio(by_mean, 1) < LEAST_FACTOR:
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
        # New proportions move the mean too, so the factor is only known if every class gives about the same.
        if mean * self.center <= 0 or np.any(self.class_means * self.center <= 0):
            return f"{facts}."
        factors = mean / self.class_means
        factor = np.sqrt(factors.min() * factors.max())
        if max(_ratio(factors.min(), factors.max()), _ratio(factor, deviation / self.scale)) > CLOSE_AGREEMENT:
            return f"{facts}."
        size = float(f"{max(factor, 1 / factor):.2g}")
        return f"{facts}: about {f'{size:.15g} times' if factor > 1 else f'1/{size:.15g} of'} the source's."


def columns_to_leave_out(
    schema: Schema, target: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> dict[str, str]:
    """The reason for each. `target` has the squashed features in its last columns, and so have the `means` and the
    `variances` of the source's classes."""
    columns = _columns(schema, target, means, variances)
    likely = _reasons(columns, LIKELY)
    return likely if _are_others_at_rest(columns, likely) else _reasons(columns, SURE)


def refuse_other_scales(
    schema: Schema, target: np.ndarray, means: np.ndarray, variances: np.ndarray, why_not_left_out: str
) -> None:
    columns = _columns(schema, target, means, variances)
    found = _reasons(columns, SURE)
    if found and _are_others_at_rest(columns, found):
        raise _on_another_scale(found, why_not_left_out)


def _reasons(columns: dict[str, _Column], thresholds: _Thresholds) -> dict[str, str]:
    return {name: column.reason() for name, column in columns.items() if column.is_on_another_scale(thresholds)}


def _are_others_at_rest(columns: dict[str, _Column], found: dict[str, str]) -> bool:
    """Where much has drifted, a sensor's gain may have too, and the intervals allow for that."""
    drifted = [column.has_drifted() for name, column in columns.items() if name not in found]
    return sum(drifted) <= min(len(drifted) / 5, MOST_DRIFTED)


def without_columns(schema: Schema, reasons: dict[str, str]) -> Schema:
    """The model still takes them, and they count for nothing."""
    if isinstance(schema, ArraySchema):
        used = len(schema.scale)
        update: dict = {"scale": [UNUSED_SCALE if str(j) in reasons else own for j, own in enumerate(schema.scale)]}
    else:
        assert isinstance(schema, TableSchema)
        used = len(schema.features) + len(schema.texts)
        unused = {"scale": UNUSED_SCALE}
        update = {"features": [f.model_copy(update=unused) if f.name in reasons else f for f in schema.features]}
    if 2 * len(reasons) > used:
        raise _on_another_scale(reasons, "That is most of the columns.")
    return schema.model_copy(update=update)


def _on_another_scale(reasons: dict[str, str], why_not_left_out: str) -> InvalidInputError:
    name, reason = next(iter(reasons.items()))
    others = f" So are {quoted([*reasons][1:], 5)}." if len(reasons) > 1 else ""
    return InvalidInputError(
        "column_on_another_scale",
        f"The column {name!r} is on another scale in the target. {reason}{others} {why_not_left_out} "
        "Convert the target's values to the source's unit.",
    )


def _columns(schema: Schema, target: np.ndarray, means: np.ndarray, variances: np.ndarray) -> dict[str, _Column]:
    rows = at_most(target, MOST_ROWS)
    columns = {}
    for name, position, center, scale in _number_columns(schema):
        # A missing value stands at exactly the source's mean.
        squashed = rows[rows[:, position] != 0, position].astype(float)
        if len(squashed) < FEWEST_ROWS:
            continue
        ranges = means[:, position, None] + np.sqrt(variances[:, position, None]) * [-3, 3]
        values, class_means, class_ranges = (
            center + scale * 2 * np.sinh(each / 2) for each in (squashed, means[:, position], ranges)
        )
        columns[name] = _Column(values, center, scale, class_means, class_ranges)
    return columns


def _number_columns(schema: Schema) -> list[tuple[str, int, float, float]]:
    """Each one's name, its place counted from the last feature, its center and its scale."""
    if isinstance(schema, ArraySchema):
        width = schema.width + len(schema.flag_missing)
        return [
            (str(j), j - width, *scaling) for j, scaling in enumerate(zip(schema.center, schema.scale, strict=True))
        ]
    if not isinstance(schema, TableSchema):
        return []
    places = -np.cumsum([feature.width for feature in schema.features[::-1]])[::-1]
    placed = zip(schema.features, places, strict=True)
    return [(f.name, j, f.center, f.scale) for f, j in placed if isinstance(f, NumberFeature) and f.type == "number"]


def _ratio(one: float, other: float) -> float:
    """The larger over the smaller."""
    return max(one / other, other / one)


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):.15g}"
