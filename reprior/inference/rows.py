"""The probability of each class for each row, as a function of K log weights and one slope: a *recalibration*.

For a row with log probabilities ℓ it is softmax(ℓ + log weights + slope · lever). For classes the lever is ℓ itself, so
the slope makes the scores more or less sure. For a label with an order, it moves every row's label up or down.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax

from reprior.estimators.row_weights import relative
from reprior.numerics.thinning import subsample_by_class

# This floor on log probabilities keeps every product of a probability and a weight within single precision.
LEAST_LOG = -20
# Draws share their slopes in steps of this size, so that each step takes one product of matrices.
SLOPE_STEP = 0.025
# A slope of 1 moves a label by this many of a row's standard errors.
LONGEST_MOVE = 2
# Classes that are more than this many standard errors from a row's expected label count as equally far.
FAR = 3
MOST_PIVOT_ROWS = 20_000


@dataclass(frozen=True)
class Lever:
    """What the slope multiplies."""

    # (K,), for classes: the log probabilities about which a slope hardly moves the target's shares.
    pivot: np.ndarray
    # (K,), for a label with an order: where each class lies, in a typical row's standard errors.
    positions: np.ndarray | None = None

    def of(self, logs: np.ndarray) -> np.ndarray:
        if self.positions is None:
            return logs - self.pivot
        expected = softmax(logs, axis=1) @ self.positions
        return LONGEST_MOVE * (self.positions - expected[:, None]).clip(-FAR, FAR)


@dataclass(frozen=True)
class Rows:
    logs: np.ndarray  # (rows, K)
    weights: np.ndarray  # (rows,)
    lever: Lever

    @classmethod
    def of_target(cls, logits: np.ndarray, positions: np.ndarray | None, weights: np.ndarray | None = None) -> Self:
        """The target's rows, with weights that sum to 1 and a lever that is fitted to them."""
        size = logits.shape[1]
        rows = cls(_logs_of(logits), relative(weights, len(logits)) / len(logits), Lever(np.zeros(size)))
        _, sample = rows.thinned(MOST_PIVOT_ROWS)
        information = sample.information(np.zeros(size + 1))
        count_covariance = information[:-1, :-1]
        if positions is not None:
            centred = positions - positions.mean()
            standard_error = np.sqrt(centred @ count_covariance @ centred + 1e-4 * centred.var())
            positions = centred / standard_error
        pivot = np.linalg.solve(count_covariance + 1e-6 * np.eye(size), information[-1, :-1])
        return cls(rows.logs, rows.weights, Lever(pivot, positions))

    def with_logits(self, logits: np.ndarray, weights: np.ndarray) -> "Rows":
        """Other rows, which a recalibration changes in the same way."""
        return Rows(_logs_of(logits), weights, self.lever)

    def thinned(self, most: int) -> tuple[np.ndarray, "Rows"]:
        """The positions of the rows that are kept, and those rows. Rows that point to a rare class are kept longest."""
        if len(self.logs) <= most:
            return np.arange(len(self.logs)), self
        strata = (self.logs - self.logs.mean(axis=0)).argmax(axis=1)
        kept, weights = subsample_by_class(strata, self.weights, most)
        return kept, Rows(self.logs[kept], weights, self.lever)

    @cached_property
    def _leverage(self) -> np.ndarray:
        return self.lever.of(self.logs)

    def probabilities(self, recalibration: np.ndarray) -> np.ndarray:
        return softmax(self._logits(recalibration), axis=1)

    def shares(self, recalibration: np.ndarray) -> np.ndarray:
        return self.weights @ self.probabilities(recalibration)

    def drawn_shares(self, draws: np.ndarray, counted: np.ndarray | float = 1) -> np.ndarray:
        """(D, K): `shares` for D recalibrations. A row adds to a class only where `counted`, (rows, K), is 1."""
        log_weights = draws[:, :-1] - draws[:, :-1].max(axis=1, keepdims=True)
        class_weights = np.exp(log_weights.clip(LEAST_LOG)).astype(np.float32)
        steps = np.round(draws[:, -1].clip(-1, 1) / SLOPE_STEP)
        logs = self.logs.astype(np.float32)
        leverage = self._leverage.astype(np.float32)
        cell_weights = (self.weights[:, None] * counted).astype(np.float32)
        shares = np.empty(class_weights.shape)
        for step in np.unique(steps):
            sloped = logs + np.float32(step * SLOPE_STEP) * leverage
            odds = np.exp((sloped - sloped.max(axis=1, keepdims=True)).clip(2 * LEAST_LOG))
            chosen = class_weights[steps == step]
            normalisers = chosen @ odds.T
            shares[steps == step] = chosen * ((1 / normalisers) @ (odds * cell_weights))
        return shares

    def log_likelihood(self, recalibration: np.ndarray, labels: np.ndarray) -> float:
        logs = log_softmax(self._logits(recalibration), axis=1)
        return float(self.weights @ logs[np.arange(len(labels)), labels])

    def gradient(self, recalibration: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """(K + 1,): the gradient of the log likelihood."""
        errors = -self.probabilities(recalibration)
        errors[np.arange(len(labels)), labels] += 1
        return np.r_[self.weights @ errors, self.weights @ (errors * self._leverage).sum(axis=1)]

    def information(self, recalibration: np.ndarray) -> np.ndarray:
        """(K + 1, K + 1): Fisher's information in labels on these rows. Its first block is their counts' covariance."""
        probabilities = self.probabilities(recalibration)
        weighted = probabilities * self.weights[:, None]
        leverage = self._leverage - np.vecdot(probabilities, self._leverage)[:, None]
        count_covariance = np.diag(weighted.sum(axis=0)) - weighted.T @ probabilities
        cross_covariance = (weighted * leverage).sum(axis=0)
        lever_variance = np.sum(weighted * leverage**2)
        return np.block([[count_covariance, cross_covariance[:, None]], [cross_covariance, lever_variance]])

    def _logits(self, recalibration: np.ndarray) -> np.ndarray:
        log_weights = recalibration[:-1]
        slope = np.clip(recalibration[-1], -1, 1)
        logits = self.logs + log_weights
        if slope:
            logits += slope * self._leverage
        return logits


def _logs_of(logits: np.ndarray) -> np.ndarray:
    # NumPy sums over a few classes far more quickly if each class's column lies in one piece.
    return log_softmax(logits.astype(float, order="F"), axis=1).clip(LEAST_LOG)
