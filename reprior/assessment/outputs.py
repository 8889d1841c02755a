"""What a classifier gave for a job's rows, whether the job trained it or was given it."""

from dataclasses import dataclass

import numpy as np

from reprior.core.correction import CorrectionRule
from reprior.core.errors import Notice
from reprior.diagnosis.inputs import Inputs
from reprior.estimators.scores import Estimate, Scores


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
