"""What a classifier gave for a job's rows, whether the job trained it or was given it."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from reprior.core.decisions import LEAST_PRIOR, decide, log_weights, predicted_values
from reprior.core.ordered import LabelScale, Transfer
from reprior.diagnosis.inputs import Inputs
from reprior.estimators.scores import Scores
from reprior.inference.posterior import Posterior


@dataclass(frozen=True)
class NumericOutputs:
    """For a label that is a number. A row's value is the mean over its bins' probabilities, plus its offset."""

    labels: np.ndarray  # (n,)
    source_offsets: np.ndarray  # (n,), held out
    target_offsets: np.ndarray  # (m,)
    unadapted: np.ndarray  # (m,): the target's values before any correction

    def of_target_rows(self, rows: np.ndarray) -> "NumericOutputs":
        return replace(self, target_offsets=self.target_offsets[rows], unadapted=self.unadapted[rows])


@dataclass(frozen=True)
class Decisions:
    """What the adapted model says of the target's rows."""

    probabilities: np.ndarray  # (m, K)
    labels: np.ndarray  # (m,), by position
    values: np.ndarray | None  # (m,), for a label that is a number


@dataclass(frozen=True)
class ClassifierOutputs:
    scores: Scores  # calibrated, from models that learned nothing from these target rows
    best_scores: Scores  # calibrated, from the best cross-fitted models
    inputs: Inputs | None
    source_prior: np.ndarray
    prior: np.ndarray  # what `logits` assume
    posterior: Posterior | None  # None for a job with no target
    logits: np.ndarray  # (m, K): the adapted classifier's
    unadapted: np.ndarray  # (m, K): the logits before any correction
    # Of `scores` and of `best_scores`. They become `ErrorParts.source` and `ErrorParts.model`.
    fingerprints: tuple[str | None, str | None]
    scale: LabelScale | None = None
    numbers: NumericOutputs | None = None
    transfer: Transfer | None = None

    @property
    def classes(self) -> list[str]:
        return self.scores.classes

    def probabilities(self, priors: np.ndarray) -> np.ndarray:
        """The target's probabilities under one prior, or under one for each row."""
        return softmax(self.logits + log_weights(priors.clip(LEAST_PRIOR), self.prior), axis=1)

    def decisions(self, probabilities: np.ndarray, costs: np.ndarray | None) -> Decisions:
        values = None
        if self.scale and self.numbers:
            values = predicted_values(self.scale, probabilities, self.numbers.target_offsets)
        return Decisions(probabilities, decide(probabilities, costs), values)


def fingerprint(scores: Scores) -> str:
    """A first round's held-out scores owe nothing to the target, so jobs from one source share their fingerprint."""
    return hashlib.sha256(scores.labels.tobytes() + scores.source.tobytes()).hexdigest()[:16]
