"""Prediction sets: conformal prediction, weighted for label shift (Podkopaev and Ramdas, 2021).

That holds only while the classes look as they did. So after drift, the sets are also as wide as the posterior needs.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from scipy.special import expit, softmax

from reprior.artifact.manifest import Manifest
from reprior.artifact.reference import Reference
from reprior.core.decisions import LEAST_PRIOR, log_weights
from reprior.core.errors import InvalidInputError, Notice
from reprior.estimators.calibration import implied_prior

Sets = list[list[str]]
SETS_MAY_MISS = Notice(
    code="sets_may_miss",
    message="More than the proportions changed. The prediction sets allow for the drift that the rows show, but only "
    "labels can show a change in what the classes mean. Check the sets on some labelled target rows.",
)
# A model keeps its sets' coverage at these thresholds. Stored models rely on them, so they must not change.
THRESHOLDS = expit(np.arange(8, -12, -0.25))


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
        self._coverages = estimate.set_coverages if estimate else []
        self._threshold = lru_cache(256)(self._find_threshold)

    def members(self, logits: np.ndarray, prior: np.ndarray, coverage: float) -> np.ndarray:
        """(rows, K): whether each class is in each row's set. `logits` are the mean of the rows' `fold_logits`."""
        if not (isinstance(coverage, float | np.floating) and 0 < coverage < 1):
            raise InvalidInputError("invalid_options", "`coverage` must lie between 0 and 1, such as 0.9.")
        return self._probabilities(logits, prior) >= self._threshold(tuple(prior), coverage)

    def likeliest(self, logits: np.ndarray, prior: np.ndarray, coverage: float) -> np.ndarray:
        """As `members`, for rows that have drifted since the job: each row's fewest classes that are that likely."""
        probabilities = self._probabilities(logits, prior)
        falling = -np.sort(-probabilities, axis=1)
        needed = (falling.cumsum(axis=1)[:, :-1] < coverage).sum(axis=1, keepdims=True)
        return probabilities >= np.take_along_axis(falling, needed, axis=1)

    def coverages(self, logits: np.ndarray, weights: np.ndarray, draws: Iterable[np.ndarray]) -> list[float]:
        """At each of `THRESHOLDS`: the coverage of these target rows that the posterior expects.

        Each of the posterior's `draws` gives the rows' probabilities of each true class.
        """
        first_reached = np.searchsorted(-THRESHOLDS, -self._probabilities(logits, self.prior)).ravel()
        masses = [np.bincount(first_reached, (weights[:, None] * draw).ravel(), len(THRESHOLDS) + 1) for draw in draws]
        covered = np.mean(masses, axis=0).cumsum()[:-1] / weights.sum()
        return covered.clip(0, 1).round(4).tolist()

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
        threshold = threshold_for(coverage * (1 + typical_share) + prior_error)
        if not self._coverages:
            return threshold
        enough = (each for each, covered in zip(THRESHOLDS, self._coverages, strict=False) if covered >= coverage)
        return min(threshold, next(enough, 0.0))
