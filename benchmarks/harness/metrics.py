"""How far an answer is from the truth. `labels` are the true ones of the target's rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import reprior

Intervals = Mapping[str, tuple[float, float]]
# An interval that ends at the true share holds it, whatever the last bit says.
ROUNDING = 1e-9


def true_shares(labels: ArrayLike) -> pd.Series:
    return pd.Series(labels).value_counts(normalize=True)


def distance(estimate: Mapping[str, float], labels: ArrayLike) -> float:
    """The total variation from the true proportions. A class that one side lacks has a share of 0 there."""
    return pd.Series(estimate).sub(true_shares(labels), fill_value=0).abs().sum() / 2


def error_rate(predicted: ArrayLike, labels: ArrayLike) -> float:
    return float(np.mean(np.asarray(predicted) != np.asarray(labels)))


def misses(intervals: Intervals, labels: ArrayLike) -> np.ndarray:
    """How far each class's true share lies outside its interval."""
    truth = true_shares(labels).reindex(list(intervals), fill_value=0).to_numpy()
    low, high = np.transpose(list(intervals.values()))
    return np.maximum(low - truth, 0) + np.maximum(truth - high, 0)


def coverage(intervals: Intervals, labels: ArrayLike) -> float:
    """The share of the classes whose interval holds the truth."""
    return float(np.mean(misses(intervals, labels) < ROUNDING))


def width(intervals: Intervals) -> float:
    """The mean length of a class's interval."""
    return float(np.mean([high - low for low, high in intervals.values()]))


def holds(interval: tuple[float, float], value: float) -> bool:
    low, high = interval
    return bool(low - ROUNDING <= value <= high + ROUNDING)


def geometric_mean(ratios: pd.DataFrame) -> pd.Series:
    return np.exp(np.log(ratios).mean())


def score(result: reprior.Result, labels: ArrayLike) -> dict[str, float]:
    """A job's figures, beside those of its own model with no adaptation, whose proportions are its mean scores."""
    accuracy = result.evaluation.accuracy
    return {
        "distance": distance(result.target_prior, labels),
        "error": 1 - accuracy,
        "unadapted distance": distance(result.correction.unadapted_prior, labels),
        "unadapted error": 1 - result.evaluation.unadapted_accuracy,
        "coverage": coverage(result.target_prior_interval, labels),
        "width": width(result.target_prior_interval),
        "accuracy coverage": float(holds(result.estimated_accuracy.interval, accuracy)),
    }
