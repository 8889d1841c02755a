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


class PseudoLabelColumns(NamedTuple):
    """The target rows that got a pseudo-label, for the table of predictions."""

    rows: np.ndarray
    labels: list[str]
    weights: np.ndarray


@dataclass(frozen=True)
class Scoring:
    outputs: ClassifierOutputs
    # Given a prior, it returns the model that assumes it.
    package: Callable[[np.ndarray], Model]
    training: Training
    warnings: list[Notice]
    backtest: Backtest | None = None
    pseudo_labels: PseudoLabelColumns | None = None
    # For the source's labelled rows, if the method gave each its own weight.
    row_weights: np.ndarray | None = None
    # For each labelled row in the scores: its place among the rows of the source and then of `target_labeled`.
    labelled_rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))
