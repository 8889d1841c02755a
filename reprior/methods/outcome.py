"""What a method gives back."""

from dataclasses import dataclass, field

import numpy as np

from reprior.core.errors import Notice
from reprior.core.ordered import Transfer
from reprior.inference.posterior import Posterior
from reprior.methods.alignment import PseudoLabeled
from reprior.training.ensemble import Classifier, Ensemble


@dataclass(frozen=True)
class TrainedRound:
    """One round of `auto`."""

    ratio: float
    ensemble: Ensemble
    posterior: Posterior
    loss: float
    pseudo_labeled: PseudoLabeled | None = None


@dataclass(frozen=True)
class RoundLog:
    rounds: list[TrainedRound]
    kept: int  # the round whose ensemble is served
    prior_from: int  # the round whose estimate is used
    reason: str


@dataclass(frozen=True)
class Outcome:
    classifier: Classifier
    unadapted: Classifier
    # Calibrated on real source rows. It judges both classifiers' accuracy on the target.
    ensemble: Ensemble
    # Set by a method that estimates the proportions. `classifier` is then adapted to its `model_prior`.
    posterior: Posterior | None
    pseudo_labeled: PseudoLabeled | None = None
    round_log: RoundLog | None = None
    # Set by a method that gives each row of `run.source` its own weight, as are the settings that it chose.
    row_weights: np.ndarray | None = None
    chosen: dict[str, float] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
    transfer: Transfer | None = None
