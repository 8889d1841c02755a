"""What a job concludes, whichever evidence it has."""

from dataclasses import dataclass

import numpy as np

from reprior.assessment.outputs import Decisions
from reprior.core.results import Answer


@dataclass(frozen=True)
class Conclusion:
    answer: Answer
    model_prior: np.ndarray  # (K,): the proportions that the model is to assume
    decisions: Decisions | None  # None for a job with no target
    # What an audit's labels do to the model: they make it less sure, and move a number's values.
    temperature: float = 1
    offset: float = 0
