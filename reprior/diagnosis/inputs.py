"""What a diagnosis is told of the inputs."""

from dataclasses import dataclass, field

import numpy as np

from reprior.diagnosis.profile import Profile
from reprior.estimators.scores import Scores


@dataclass(frozen=True)
class Inputs:
    target: np.ndarray  # (m, d)
    profile: dict[str, np.ndarray]
    names: list[str] | None  # (d,): each feature's column
    source: np.ndarray | None = None  # (n, d)
    # Columns whose mean and spread both changed by about this factor.
    rescaled: dict[str, float] = field(default_factory=dict)


def profile_inputs(features: np.ndarray, scores: Scores) -> dict[str, np.ndarray]:
    """A summary of the source's inputs, class by class, that holds none of its rows."""
    return vars(Profile.of(features, scores))
