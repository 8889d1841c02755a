"""What a classifier gave for a job's rows, whether the job trained it or was given it."""

from dataclasses import dataclass, replace

import numpy as np

from reprior.core.correction import CorrectionRule
from reprior.core.errors import Notice
from reprior.core.ordered import LabelScale
from reprior.diagnosis.inputs import Inputs
from reprior.estimators.scores import Estimate, Scores


@dataclass(frozen=True)
class NumericOutputs:
    """For a label that is a number. A row's value is the mean over its bins' probabilities, plus its offset."""

    labels: np.ndarray  # (n,)
    source_offsets: np.ndarray  # (n,), held out
    target_offsets: np.ndarray  # (m,)
    unadapted: np.ndarray  # (m,): the target's values

    def of_target_rows(self, rows: np.ndarray) -> "NumericOutputs":
        return replace(self, target_offsets=self.target_offsets[rows], unadapted=self.unadapted[rows])


@dataclass(frozen=True)
class ClassifierOutputs:
    scores: Scores  # calibrated, from models that learned nothing from these target rows
    best_scores: Scores  # calibrated, from the best cross-fitted models
    inputs: Inputs | None
    source_prior: np.ndarray
    prior: np.ndarray  # what `logits` assume
    estimate: Estimate | None  # under label shift
    logits: np.ndarray  # (m, K): the adapted classifier's, with the full correction
    unadapted: np.ndarray  # (m, K)
    learners: list[str]
    warnings: list[Notice]
    learned_rule: CorrectionRule | None = None
    # `ErrorParts.source` and `model`, where an earlier job has set them.
    fingerprints: tuple[str | None, str | None] | None = None
    scale: LabelScale | None = None
    numbers: NumericOutputs | None = None
