"""Prediction sets: conformal prediction, weighted for label shift (Podkopaev and Ramdas, 2021)."""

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
        self._implied_prior = implied_prior(reference.logits, reference.weights)
        self.prior = manifest.in_class_order(estimate.target_prior if estimate else manifest.prior)
        self._errors = manifest.in_class_order(estimate.standard_error) if estimate else np.zeros(len(self._classes))
        self.warnings = [SETS_MAY_MISS] if estimate and estimate.other_shift else []
        self._threshold = lru_cache(256)(self._find_threshold)

    def members(self, logits: np.ndarray, prior: np.ndarray, coverage: float) -> np.ndarray:
        """(rows, K): whether each class is in each row's set. `logits` are the mean of the rows' `fold_logits`."""
        if not (isinstance(coverage, float | np.floating) and 0 < coverage < 1):
            raise InvalidInputError("invalid_options", "`coverage` must lie between 0 and 1, such as 0.9.")
        return self._probabilities(logits, prior) >= self._threshold(tuple(prior), coverage)

    def named(self, members: np.ndarray) -> Sets:
        return [[name for name, is_in in zip(self._classes, row, strict=True) if is_in] for row in members.tolist()]

    def _probabilities(self, logits: np.ndarray, prior: np.ndarray) -> np.ndarray:
        return softmax(logits + log_weights(prior.clip(LEAST_PRIOR), self._implied_prior), axis=1)

    def _find_threshold(self, shares: tuple[float, ...], coverage: float) -> float:
        prior = np.array(shares)
        labels = self._reference.labels
        weights = self._reference.weights
        true_probabilities = self._probabilities(self._reference.logits, prior)[np.arange(len(labels)), labels]
        class_shares = weights / np.bincount(labels, weights)[labels]
        target_shares = class_shares * prior[labels]
        order = np.argsort(-true_probabilities)

        def threshold_for(level: float) -> float:
            position = np.searchsorted(np.cumsum(target_shares[order]), level)
            if position == len(order):
                return 0.0
            # The slack keeps a row that ties with the threshold in, whatever the rounding.
            return float(true_probabilities[order[position]]) * (1 - 1e-5)

        # The proportions may be off, which matters as far as the classes' own coverages differ.
        is_covered = true_probabilities >= threshold_for(coverage)
        class_coverages = np.bincount(labels, class_shares * is_covered)
        prior_error = np.linalg.norm(self._errors * (class_coverages - prior @ class_coverages))
        # A new row is one more among the held-out ones, with a typical row's weight.
        typical_share = target_shares @ target_shares
        return threshold_for(coverage * (1 + typical_share) + prior_error)
