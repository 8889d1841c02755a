"""Prediction sets: conformal prediction, weighted for label shift (Podkopaev and Ramdas, 2021)."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from scipy.special import softmax

from reprior.artifact.manifest import Manifest
from reprior.artifact.reference import Reference
from reprior.core.decisions import LEAST_PRIOR, log_weights
from reprior.core.errors import InvalidInputError, Notice
from reprior.estimators.calibration import implied_prior

Sets = list[list[str]]
SETS_MAY_MISS = Notice(
    code="sets_may_miss",
    message="The diagnosis is other_shift, and prediction sets hold their coverage only under label shift. They may "
    "miss the true class far more often than was asked. Check them on some labelled target rows.",
)


class SetPredictor:
    """A set holds each class whose probability reaches a threshold, so a row that fits no class well can get none."""

    def __init__(self, manifest: Manifest, reference: Reference) -> None:
        self._classes = manifest.classes
        self._reference = reference
        estimate = manifest.estimate
        self._assumed = implied_prior(reference.logits, reference.weights)
        self.prior = self.vector(estimate.target_prior if estimate else manifest.prior)
        self._errors = self.vector(estimate.standard_error) if estimate else np.zeros(len(self._classes))
        self.warnings = [SETS_MAY_MISS] if estimate and estimate.other_shift else []
        self._threshold = lru_cache(256)(self._find_threshold)

    def vector(self, by_class: Mapping[str, float]) -> np.ndarray:
        return np.array([by_class[name] for name in self._classes])

    def members(self, logits: np.ndarray, prior: np.ndarray, coverage: float) -> np.ndarray:
        """(rows, K) of bool. `logits` are the mean of the rows' `fold_logits`, which are like the reference's."""
        if not (isinstance(coverage, float | np.floating) and 0 < coverage < 1):
            raise InvalidInputError("invalid_options", "`coverage` must lie between 0 and 1, such as 0.9.")
        return self._probabilities(logits, prior) >= self._threshold(tuple(prior), coverage)

    def named(self, members: np.ndarray) -> Sets:
        return [[name for name, is_in in zip(self._classes, row, strict=True) if is_in] for row in members.tolist()]

    def _probabilities(self, logits: np.ndarray, prior: np.ndarray) -> np.ndarray:
        return softmax(logits + log_weights(prior.clip(LEAST_PRIOR), self._assumed), axis=1)

    def _find_threshold(self, shares: tuple[float, ...], coverage: float) -> float:
        prior = np.array(shares)
        labels = self._reference.labels
        weights = self._reference.weights
        own = self._probabilities(self._reference.logits, prior)[np.arange(len(labels)), labels]
        within_class = weights / np.bincount(labels, weights)[labels]
        order = np.argsort(-own)
        stands_for = within_class * prior[labels]

        def reaching(level: float) -> float:
            position = np.searchsorted(np.cumsum(stands_for[order]), level)
            # The slack keeps a row that ties with the threshold in, whatever the rounding.
            return float(own[order[position]]) * (1 - 1e-5) if position < len(order) else 0.0

        # The proportions may be off, which matters as far as the classes' own coverages differ.
        by_class = np.bincount(labels, within_class * (own >= reaching(coverage)))
        from_prior = np.linalg.norm(self._errors * (by_class - prior @ by_class))
        # A new row is one more among the held-out ones, with a typical row's weight.
        return reaching(coverage * (1 + stands_for @ stands_for) + from_prior)
