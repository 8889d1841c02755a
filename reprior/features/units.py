"""Find number columns that seem to be in another unit than the source's."""

import numpy as np

from reprior.features.columns import NumberFeature, spread
from reprior.features.schema import ArraySchema, Schema, TableSchema
from reprior.numerics.gram import at_most

# A smaller factor is as likely to be drift. Pounds for kilograms, at 2.2, must pass.
LEAST_FACTOR = 1.8
# Where the mean is near 0 only the spread shows a factor, and that moves more by itself.
LEAST_FACTOR_OF_SPREAD = 5
# How far the factors of the mean and of the spread may differ, since class proportions move both.
AGREEMENT = 2


def rescaled_columns(schema: Schema, representation: np.ndarray) -> dict[str, float]:
    """Each such column's factor. `representation` ends with the schema's features, as the view `Squashed` has them."""
    if isinstance(schema, ArraySchema):
        columns = [(str(j), j, *scaling) for j, scaling in enumerate(zip(schema.center, schema.scale, strict=True))]
    elif isinstance(schema, TableSchema):
        starts = representation.shape[1] - np.cumsum([feature.width for feature in schema.features[::-1]])[::-1]
        placed = zip(schema.features, starts, strict=True)
        columns = [(f.name, j, f.center, f.scale) for f, j in placed if isinstance(f, NumberFeature)]
    else:
        return {}
    rows, factors = at_most(representation, 5000), {}
    for name, position, center, scale in columns:
        # A missing value stands at exactly the source's mean.
        squashed = rows[rows[:, position] != 0, position].astype(float)
        if len(squashed) and np.ptp(squashed):
            factors[name] = _factor(center, scale, *spread(center + scale * 2 * np.sinh(squashed / 2)))
    return {name: factor for name, factor in factors.items() if factor}


def _factor(center: float, scale: float, mean: float, deviation: float) -> float | None:
    if not (by_spread := deviation / scale) > 0:
        return None
    if abs(center) < scale / 2:
        return by_spread if abs(np.log(by_spread)) > np.log(LEAST_FACTOR_OF_SPREAD) else None
    by_mean = mean / center
    if by_mean <= 0 or abs(np.log(by_mean)) < np.log(LEAST_FACTOR):
        return None
    return by_mean if abs(np.log(by_mean / by_spread)) < np.log(AGREEMENT) else None
