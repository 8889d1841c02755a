"""Where the columns of numbers stand among a table's or an array's features."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reprior.features.columns import UNUSED_SCALE, NumberFeature
from reprior.features.schema import ArraySchema, Schema, TableSchema


class NumberColumn(NamedTuple):
    """Positions count from the end, since an embedding may stand before the features."""

    name: str
    position: int
    # The feature that is 1 for a missing value, if the source had any.
    flag_position: int | None
    center: float
    scale: float

    def are_gaps(self, features: np.ndarray) -> np.ndarray:
        """Without a flag, a gap shows only by standing at exactly the source's mean."""
        if self.flag_position is None:
            return features[:, self.position] == 0
        return features[:, self.flag_position] == 1


def number_columns(schema: Schema) -> list[NumberColumn]:
    """Those that the model uses."""
    return [column for column in _all_columns(schema) if column.scale != UNUSED_SCALE]


def _all_columns(schema: Schema) -> Iterator[NumberColumn]:
    if isinstance(schema, ArraySchema):
        flags = {column: place - len(schema.flag_missing) for place, column in enumerate(schema.flag_missing)}
        width = schema.width + len(flags)
        for column, (center, scale) in enumerate(zip(schema.center, schema.scale, strict=True)):
            yield NumberColumn(str(column), column - width, flags.get(column), center, scale)
    elif isinstance(schema, TableSchema):
        for position, feature in schema.positioned_features:
            if isinstance(feature, NumberFeature) and feature.type == "number":
                flag_position = position + 1 if feature.flag_missing else None
                yield NumberColumn(feature.name, position, flag_position, feature.center, feature.scale)
