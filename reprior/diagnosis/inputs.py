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
        target = self.target
        # Taking columns makes a copy, which a large target is spared where all of them are kept.
        if len(self.profile.features) < target.shape[1]:
            target = target[:, self.profile.features]
        return Columns(self.profile.moments(scores), target)
