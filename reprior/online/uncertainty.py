"""How far a stream's estimate may be from the present proportions."""

from functools import cached_property

import numpy as np
from scipy.special import softmax

from reprior.estimators.scores import Scores
from reprior.inference.shift import INFLATION
from reprior.inference.streams import Trust
from reprior.numerics.weighted import Z_95
from reprior.online.state import State


class StreamErrors:
    def __init__(self, scores: Scores, first: np.ndarray) -> None:
        self._scores = scores
        self._first = first

    def intervals(self, state: State, trust: Trust | None) -> np.ndarray:
        """(K, 2), about the filter's estimate: its own spread, the source's error, which no number of rows removes,
        and what the model expects of drift."""
        means, sizes = state["posteriors"]
        weights = state["odds"].sum(axis=1)
        estimate = state["estimate"]
        spread = weights @ (means * (1 - means) / (sizes + 1) + (means - estimate) ** 2) / weights.sum()
        variances = INFLATION * (spread + estimate**2 @ (self._row_variances / self._scores.class_sizes[:, None]))
        if trust:
            # Drift is like the chance of a sample of 1 / drift² rows.
            variances += (trust.drift**2 + trust.concept**2) * estimate @ self._row_variances
        return (estimate[:, None] + Z_95 * np.sqrt(variances)[:, None] * [-1, 1]).clip(0, 1)

    @cached_property
    def _row_variances(self) -> np.ndarray:
        """[k, j]: of what a row of class k adds to the estimate of class j."""
        scores = self._scores
        averager = scores.class_averager
        signals = softmax(scores.source + scores.log_weights((self._first + 1 / len(self._first)) / 2), axis=1)
        counted = signals @ np.linalg.pinv(averager @ signals, rcond=1e-4)
        return (averager @ counted**2 - (averager @ counted) ** 2).clip(0)
