"""What a method gives back."""

from dataclasses import dataclass, field

import numpy as np

from reprior.core.errors import Notice
from reprior.estimators.scores import Estimate
from reprior.methods.alignment import Picked
from reprior.training.ensemble import Classifier, Pool


@dataclass(frozen=True)
class Attempt:
    """One round of `auto`."""

    ratio: float
    pool: Pool
    estimate: Estimate
    loss: float
    picked: Picked | None = None


@dataclass(frozen=True)
class History:
    attempts: list[Attempt]
    kept: int
    prior_from: int
    reason: str


@dataclass(frozen=True)
class Outcome:
    classifier: Classifier
    unadapted: Classifier
    # Calibrated on real source rows. It judges both classifiers' accuracy on the target.
    judge: Pool
    estimate: Estimate | None
    picked: Picked | None = None
    history: History | None = None
    # From a method that weighs each of `job.source`'s rows by itself, with what it chose by cross-validation.
    row_weights: np.ndarray | None = None
    chosen: dict[str, float] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
