"""Labelled rows, as positions among all of a job's rows, so that no step copies the data."""

from dataclasses import astuple, dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Labeled:
    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray  # for training
    estimation_weights: np.ndarray  # for calibration and estimation

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: np.ndarray) -> "Labeled":
        return Labeled(*(part[chosen] for part in astuple(self)))

    def training_sets(self, folds: np.ndarray) -> list["Labeled"]:
        """For each fold, the rows outside it."""
        return [self.take(folds != fold) for fold in range(folds.max() + 1)]

    def extended(self, other: "Labeled") -> "Labeled":
        return Labeled(*map(np.concatenate, zip(astuple(self), astuple(other), strict=True)))

    def reweighted(self, class_weights: np.ndarray) -> "Labeled":
        return replace(self, weights=self.weights * class_weights[self.labels])

    def balanced(self, power: float) -> "Labeled":
        """A power of 1 makes all classes weigh the same, and 0 changes nothing."""
        class_totals = np.bincount(self.labels, self.weights)
        return replace(self, weights=self.weights * class_totals[self.labels] ** -power)

    def class_totals(self, classes: int) -> np.ndarray:
        return np.bincount(self.labels, self.weights, classes)
