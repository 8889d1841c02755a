"""What the methods know of the source, all of it from a model's reference."""

from functools import cached_property

import numpy as np

from reprior.artifact.reference import Reference
from reprior.estimators.scores import Scores

# Along a direction that the confusion matrix shrinks more than this, its inverse would give noise alone.
LEAST_SINGULAR_VALUE = 0.02


class Source:
    def __init__(self, reference: Reference, classes: list[str]) -> None:
        self.reference = reference
        self.scores = Scores(classes, reference.logits, reference.labels, reference.weights, reference.logits[None])
        self.prior = self.scores.source_prior
        self._log_implied_prior = np.log(self.scores.implied_prior)

    def likelihoods(self, fold_logits: np.ndarray) -> np.ndarray:
        """(folds, rows, K): p(row | class), up to a factor for each row.

        The folds stay apart, since their mean is not calibrated. It would take a third off a class of 2%.
        """
        logs = fold_logits - self._log_implied_prior
        return np.exp(logs - logs.max(axis=2, keepdims=True))

    def bbse(self, fold_logits: np.ndarray) -> np.ndarray:
        """(K,): q̂ of one step's rows. It sums to 1, and is not clipped, so that it stays unbiased."""
        votes = fold_logits.argmax(axis=2).ravel()
        vote_shares = np.bincount(votes, minlength=len(self.prior)) / len(votes)
        confusion, inverse = self._confusion
        move = inverse @ (vote_shares - confusion @ self.prior)
        return self.prior + move - move.sum() * self.prior

    @cached_property
    def _confusion(self) -> tuple[np.ndarray, np.ndarray]:
        """P(predicted i | class j) at [i, j], and its inverse."""
        votes = np.eye(len(self.prior), dtype=np.float32)[self.reference.logits.argmax(axis=1)]
        confusion = (self.scores.class_averager @ votes).T
        return confusion, np.linalg.pinv(confusion, rcond=LEAST_SINGULAR_VALUE)
