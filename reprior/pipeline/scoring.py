"""What scoring a job's rows gives, whether by training, by a user's classifier, or by an earlier job's model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from reprior.artifact.model import Model
from reprior.assessment.outputs import ClassifierOutputs
from reprior.core.correction import Backtest
from reprior.core.errors import Notice
from reprior.core.results import Training


class PseudoLabelledRows(NamedTuple):
    rows: np.ndarray
    labels: list[str]
    weights: np.ndarray


@dataclass(frozen=True)
class Scoring:
    outputs: ClassifierOutputs
    # Gives the model that assumes a prior.
    package: Callable[[np.ndarray], Model]
    training: Training
    warnings: list[Notice]
    backtest: Backtest | None = None
    pseudo_labels: PseudoLabelledRows | None = None
    # For the source's labelled rows, from a method that weighs each by itself.
    row_weights: np.ndarray | None = None
    # For each labelled row in the scores: its place among the rows of the source and then of `target_labeled`.
    labelled_rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))
