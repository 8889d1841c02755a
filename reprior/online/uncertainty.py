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
    def __init__(self, scores: Scores, start_prior: np.ndarray) -> None:
        self._scores = scores
        self._start_prior = start_prior

    def margins(self, state: State, trust: Trust | None) -> np.ndarray:
        """(K,): half the width of a 95% interval about the filter's estimate."""
        means, sizes = state["posteriors"]
        weights = state["odds"].sum(axis=1)
        estimate = state["estimate"]
        beta_variances = means * (1 - means) / (sizes + 1)
        from_filter = weights @ (beta_variances + (means - estimate) ** 2) / weights.sum()
        # No number of the stream's rows removes the error that comes from the source's sample.
        from_source = estimate**2 @ (self._row_variances / self._scores.class_sizes[:, None])
        variances = INFLATION * (from_filter + from_source)
        if trust:
            # Drift is like the noise of a sample of 1 / drift² rows.
            variances += (trust.drift**2 + trust.concept**2) * estimate @ self._row_variances
        return Z_95 * np.sqrt(variances)

    @cached_property
    def _row_variances(self) -> np.ndarray:
        """At [k, j], the variance of what a row of class k adds to the estimate of class j."""
        averager = self._scores.class_averager
        halfway_to_equal = (self._start_prior + 1 / len(self._start_prior)) / 2
        signals = softmax(self._scores.source + self._scores.log_weights(halfway_to_equal), axis=1)
        contributions = signals @ np.linalg.pinv(averager @ signals, rcond=1e-4)
        return (averager @ contributions**2 - (averager @ contributions) ** 2).clip(0)
