"""What a diagnosis is told of the inputs."""

from dataclasses import dataclass

import numpy as np

from reprior.diagnosis.profile import Profile
from reprior.estimators.scores import Scores
from reprior.inference.evidence import Columns


@dataclass(frozen=True)
class Inputs:
    target: np.ndarray  # (m, d)
    profile: Profile
    names: list[str] | None  # (d,): each feature's column
    source: np.ndarray | None = None  # (n, d)

    def columns(self, scores: Scores) -> Columns:
        is_whole = len(self.profile.features) == self.target.shape[1]
        return Columns(self.profile.moments(scores), self.target if is_whole else self.target[:, self.profile.features])
