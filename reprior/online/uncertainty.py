"""How far a stream's estimate may be from the present proportions."""

from functools import cached_property

import numpy as np
from scipy.special import softmax

from reprior.estimators.scores import Scores
from reprior.estimators.uncertainty import INFLATION, intervals
from reprior.online.state import State


class StreamErrors:
    def __init__(self, scores: Scores, first: np.ndarray) -> None:
        self._scores, self._first = scores, first

    def intervals(self, state: State) -> np.ndarray:
        """(K, 2), about the filter's estimate: its own spread, and the source's error, which no number of rows
        removes."""
        (means, sizes), weights, estimate = state["posteriors"], state["odds"].sum(axis=1), state["estimate"]
        spread = weights @ (means * (1 - means) / (sizes + 1) + (means - estimate) ** 2) / weights.sum()
        return intervals(estimate, np.sqrt(INFLATION * (spread + estimate**2 @ self._source_variances)))

    @cached_property
    def _source_variances(self) -> np.ndarray:
        """[k, j]: how unsure the source leaves what a row of class k adds to the estimate of class j."""
        scores, averager = self._scores, self._scores.class_averager
        signals = softmax(scores.source + scores.log_weights((self._first + 1 / len(self._first)) / 2), axis=1)
        counted = signals @ np.linalg.pinv(averager @ signals, rcond=1e-4)
        return (averager @ counted**2 - (averager @ counted) ** 2).clip(0) / scores.class_sizes[:, None]
