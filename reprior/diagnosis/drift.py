"""How large a shift is, and how much of it new class proportions leave unexplained."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from reprior.core.correction import Move
from reprior.diagnosis.comparison import totals
from reprior.diagnosis.inputs import Inputs
from reprior.diagnosis.profile import Profile
from reprior.estimators.calibration import implied_prior
from reprior.estimators.scores import Scores
from reprior.estimators.tempering import tempered_prior
from reprior.numerics.simplex import normalised

# Of the mean variance. It keeps a feature that hardly varies within classes from ruling the sums.
RIDGE = 0.03
# What stands in for a drift that cannot be measured, since only scores were given: the median on real shifts.
USUAL_DRIFT = 0.3


@dataclass(frozen=True)
class ClassMoments:
    means: np.ndarray  # (K, c)
    variances: np.ndarray  # (K, c)
    sizes: np.ndarray  # (K,): in independent rows
    prior: np.ndarray  # (K,)

    @classmethod
    def of_rows(cls, x: np.ndarray, labels: np.ndarray, classes: int) -> Self:
        counts = np.bincount(labels, minlength=classes)
        means, squares = (totals(part, labels, classes) / counts.clip(1)[:, None] for part in (x, x**2))
        means[counts == 0] = x.mean(axis=0)
        return cls(means, (squares - means**2).clip(0), counts.clip(1), counts / counts.sum())

    @classmethod
    def of_profile(cls, profile: Profile, scores: Scores) -> Self:
        return cls(
            profile.means.astype(float), profile.variances.astype(float), scores.class_sizes, scores.source_prior
        )

    @cached_property
    def relevance(self) -> np.ndarray:
        """(c,): how well each feature tells the classes apart, as shares. Drift in the others does no harm."""
        return normalised(self.prior @ (self.means - self.prior @ self.means) ** 2 / self._scales + 1e-12)

    @cached_property
    def _scales(self) -> np.ndarray:
        within = self.prior @ self.variances
        return within + RIDGE * within.mean() + 1e-12

    def split_move(self, mean: np.ndarray, rows: float, prior: np.ndarray) -> tuple[float, float]:
        """The move of the features' `mean` that `prior` explains, and the rest, less what chance would give.

        Both are in standard deviations within a class. Features count by their relevance.
        """
        within, before, relevance = self.prior @ self.variances, self.prior @ self.means, self.relevance / self._scales
        expected, chance = prior @ self.means, within * (1 / rows + prior**2 @ (1 / self.sizes))
        rest = relevance @ ((mean - expected) ** 2 - chance)
        return float(np.sqrt(relevance @ (expected - before) ** 2)), float(np.sqrt(max(rest, 0)))


@dataclass(frozen=True)
class Shift:
    logits: np.ndarray  # (m, K): the unadapted model's, for the target
    assumed: np.ndarray  # (K,): the prior that they are calibrated for
    unadapted_prior: np.ndarray  # (K,)
    full_prior: np.ndarray  # (K,): by EM
    move: Move


def measure_shift(scores: Scores, inputs: Inputs | None) -> Shift:
    logits = scores.target.mean(axis=0)
    if inputs is None:
        return shift_of(logits, scores.source, scores.weights, None, scores.target_size)
    profile = Profile.checked(inputs.profile, len(scores.classes), inputs.target.shape[1])
    features = ClassMoments.of_profile(profile, scores), inputs.target.mean(axis=0, dtype=float)[profile.features]
    return shift_of(logits, scores.source, scores.weights, features, scores.target_size)


def shift_of(
    logits: np.ndarray,
    held_out: np.ndarray,
    weights: np.ndarray,
    features: tuple[ClassMoments, np.ndarray] | None,
    rows: float,
) -> Shift:
    """`held_out` are source rows' logits, with `weights`. `features` are the source's moments and the target's mean."""
    assumed, size = implied_prior(held_out, weights), logits.shape[1]
    unadapted, full = (tempered_prior(logits, assumed, strength) for strength in (0, 1))
    spread = np.cov(softmax(held_out.astype(float), axis=1).T, aweights=weights, ddof=0) + 1e-5 * np.eye(size)
    in_scores = float(np.sqrt((unadapted - assumed) @ np.linalg.solve(spread, unadapted - assumed) / (size - 1)))
    explained, drift = features[0].split_move(features[1], rows, full) if features else (in_scores, USUAL_DRIFT)
    return Shift(logits, assumed, unadapted, full, Move(in_scores, explained, drift))
