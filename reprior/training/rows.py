"""Labelled rows, as positions among all of a job's rows, so that no step copies the data."""

from dataclasses import astuple, dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Labeled:
    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray  # in training
    estimation_weights: np.ndarray  # in calibration and estimation

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: np.ndarray) -> "Labeled":
        return Labeled(*(part[chosen] for part in astuple(self)))

    def extended(self, other: "Labeled") -> "Labeled":
        return Labeled(*map(np.concatenate, zip(astuple(self), astuple(other), strict=True)))

    def reweighted(self, class_weights: np.ndarray) -> "Labeled":
        return replace(self, weights=self.weights * class_weights[self.labels])

    def balanced(self, power: float) -> "Labeled":
        """A power of 1 makes all classes weigh the same, and 0 changes nothing."""
        return replace(self, weights=self.weights * np.bincount(self.labels, self.weights)[self.labels] ** -power)

    def class_totals(self, classes: int) -> np.ndarray:
        return np.bincount(self.labels, self.weights, classes)
