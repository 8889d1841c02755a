"""Where the columns of numbers stand among a table's or an array's features."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reprior.features.columns import UNUSED_SCALE, NumberFeature
from reprior.features.schema import ArraySchema, Schema, TableSchema
from reprior.io.cells.markers import NO_BOUNDS


class NumberColumn(NamedTuple):
    """Positions count from the end, since an embedding may stand before the features."""

    name: str
    position: int
    # The feature that is 1 for a missing value, if the source had any.
    flag_position: int | None
    center: float
    scale: float
    # No value of the source is lower.
    floor: float

    def are_gaps(self, features: np.ndarray) -> np.ndarray:
        """Without a flag, a gap shows only by standing at exactly the source's mean."""
        if self.flag_position is None:
            return features[:, self.position] == 0
        return features[:, self.flag_position] == 1

    def unsquashed(self, squashed: np.ndarray) -> np.ndarray:
        """Back in the column's own unit."""
        return self.center + self.scale * 2 * np.sinh(squashed / 2)


def number_columns(schema: Schema) -> list[NumberColumn]:
    """Those that the model uses."""
    return [column for column in _all_columns(schema) if column.scale != UNUSED_SCALE]


def _all_columns(schema: Schema) -> Iterator[NumberColumn]:
    if isinstance(schema, ArraySchema):
        flags = {column: place - len(schema.flag_missing) for place, column in enumerate(schema.flag_missing)}
        width = schema.width + len(flags)
        bounds = schema.marker_bounds or [None] * schema.width
        for column, (center, scale) in enumerate(zip(schema.center, schema.scale, strict=True)):
            floor, _ = bounds[column] or NO_BOUNDS
            yield NumberColumn(str(column), column - width, flags.get(column), center, scale, floor)
    elif isinstance(schema, TableSchema):
        for position, feature in schema.positioned_features:
            if isinstance(feature, NumberFeature) and feature.type == "number":
                flag_position = position + 1 if feature.flag_missing else None
                floor, _ = feature.marker_bounds or NO_BOUNDS
                yield NumberColumn(feature.name, position, flag_position, feature.center, feature.scale, floor)
