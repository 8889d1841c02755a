"""Arrays as the fields of a result. An audit uses these too, and so they need none of a job's model."""

import numpy as np

from reprior.core.ordered import LEVELS, Distribution
from reprior.numerics.weighted import weighted_quantiles


def by_class(classes: list[str], values: np.ndarray) -> dict:
    return dict(zip(classes, values.tolist(), strict=True))


def by_level(values: np.ndarray) -> dict:
    return dict(zip(map(str, LEVELS), values.tolist(), strict=True))


def describe(values: np.ndarray, weights: np.ndarray) -> Distribution:
    mean = np.average(values, weights=weights)
    deviation = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    quantiles = weighted_quantiles(values, weights, LEVELS)
    return Distribution(mean=mean, standard_deviation=deviation, quantiles=by_level(quantiles))
