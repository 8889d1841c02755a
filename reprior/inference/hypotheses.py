"""The ways in which a target may differ from its source, as a grid of sizes, and the chance of each."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np
from scipy.special import log_softmax

from reprior.inference.constants import Constants
from reprior.inference.residuals import Residual, Residuals

Numbers = np.ndarray | float

# The standard deviations of the log weights: none, small, moderate, large, and any proportions at all.
SHIFTS = np.array([0, 0.1, 0.3, 1, 3])
# The chances of those sizes under pure label shift, under drift with a small shift, and under drift with a large one.
PURE_SHIFT_CHANCES = np.array([0.25, 0.1, 0.15, 0.2, 0.3])
SMALL_SHIFT_CHANCES = np.array([0.1, 0.7, 0.2, 0, 0])
LARGE_SHIFT_CHANCES = np.array([0, 0, 0, 0.15, 0.85])
DRIFTS = 0.015 * 2.0 ** np.arange(8)
CONCEPTS = 0.04 * 2.0 ** np.arange(6)
# The standard deviations of the logarithms of the drift, and of the residual that it leaves.
DRIFT_SPREAD = 0.4
RESIDUAL_SPREAD = 0.8
# The chances that the drift, or the change of concept, is an outlier, which may have almost any size.
DRIFT_OUTLIERS = 0.25
CONCEPT_OUTLIERS = 0.07
# Columns are correlated, as are the statistics of one score, so a residual counts for at most this much freedom.
MOST_FREEDOM = 8
# Past this many classes a hypothesis is costly, so every other drift and concept is left out, as is the rarer shape.
MOST_CLASSES_IN_FULL = 100


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """The grid, with an entry for each hypothesis. One with no drift and no change of concept is pure label shift."""

    drift: np.ndarray
    shift_level: np.ndarray  # its place in `SHIFTS`
    shape: np.ndarray  # its place among the shapes that the log weights may have
    concept: np.ndarray
    shape_chances: np.ndarray  # (shapes,)

    @property
    def shift(self) -> np.ndarray:
        return SHIFTS[self.shift_level]

    @cached_property
    def is_pure(self) -> np.ndarray:
        return self.drift == 0

    @cached_property
    def is_natural(self) -> np.ndarray:
        """Everything moves a little, as it does from one site or period to another."""
        return self.concept > 0

    @cached_property
    def is_covariate(self) -> np.ndarray:
        """The inputs moved, and each still means what it did."""
        return ~self.is_pure & ~self.is_natural

    @cached_property
    def log_shape_chances(self) -> np.ndarray:
        return np.log(self.shape_chances)[self.shape]

    def log_chances(self, residuals: Residuals, factors: np.ndarray, constants: Constants) -> np.ndarray:
        """The log prior of each hypothesis, given the residuals but not the target's mean signals or its labels.

        `factors` are those of `DomainLessons`. A stack of them, or of residuals, gives a row of chances for each.
        """
        pure_factor, large_factor, drift_factor, concept_factor = factors.T[..., None]
        pure_log_odds = np.log(constants.pure_odds * pure_factor)
        for residual, usual in _with_usual_sizes(residuals, constants):
            pure_log_odds = pure_log_odds + log_fit(residual, 0) - log_fit_under_drift(residual, usual)
        pure = np.log(PURE_SHIFT_CHANCES)[self.shift_level] - np.logaddexp(0, -pure_log_odds)

        drift = _median_drift(residuals, constants)
        concept = np.hypot(constants.least_concept, constants.concept_per_drift * drift)
        shift_odds = SMALL_SHIFT_CHANCES + constants.large_odds * large_factor * LARGE_SHIFT_CHANCES
        log_densities = (
            np.log(shift_odds)[..., self.shift_level]
            + _log_heavy_tailed(self.drift, drift * drift_factor, DRIFT_SPREAD, DRIFT_OUTLIERS)
            + _log_heavy_tailed(self.concept, concept * concept_factor, constants.concept_spread, CONCEPT_OUTLIERS)
            + self.log_shape_chances
        )
        natural = _conditioned_on(self.is_natural, log_densities) - np.logaddexp(0, pure_log_odds)
        return np.where(self.is_pure, pure + self.log_shape_chances, natural)

    def log_chances_of_no_shift(self) -> np.ndarray:
        return _conditioned_on(self.is_pure & (self.shift == 0), self.log_shape_chances)

    def log_chances_of_label_shift(self) -> np.ndarray:
        return _conditioned_on(self.is_pure, np.log(PURE_SHIFT_CHANCES)[self.shift_level] + self.log_shape_chances)

    def log_chances_of_covariate_shift(self) -> np.ndarray:
        """Picking rows can move the mean scores by anything up to a few standard deviations."""
        return _conditioned_on(self.is_covariate, _log_normal(self.drift, median=0.5, spread=1))


@cache
def hypotheses_for(classes: int, shape_chances: tuple[float, ...]) -> Hypotheses:
    stride = 1 if classes <= MOST_CLASSES_IN_FULL else 2
    drifts = DRIFTS[stride - 1 :: stride]
    levels = range(len(SHIFTS))
    shapes = range(len(shape_chances))
    pure = product([0], levels, shapes, [0])
    natural = product(drifts, levels, shapes, CONCEPTS[::stride])
    covariate = product(drifts, [0], [0], [0])
    drift, level, shape, concept = np.array([*pure, *natural, *covariate]).T
    return Hypotheses(drift, level.astype(int), shape.astype(int), concept, np.array(shape_chances))


def log_fit(residual: Residual, size: float) -> Numbers:
    """The log likelihood of a residual under a drift of this size, up to a constant."""
    variance = residual.chance + size**2 + 1e-6
    return -_capped_freedom(residual) / 2 * (np.log(variance) + residual.square / variance)


def log_fit_under_drift(residual: Residual, usual: float) -> Numbers:
    """The same, averaged over five sizes that stand for a log-normal distribution about the `usual` one."""
    z_scores = np.arange(-2, 3)
    sizes = usual * np.exp(RESIDUAL_SPREAD * z_scores)
    log_densities = -(z_scores**2) / 2
    log_weights = log_densities - np.logaddexp.reduce(log_densities)
    terms = [log_fit(residual, size) + log_weight for size, log_weight in zip(sizes, log_weights, strict=True)]
    return np.logaddexp.reduce(terms)


def _conditioned_on(chosen: np.ndarray, log_chances: np.ndarray) -> np.ndarray:
    """The log chances, given that one of the chosen hypotheses holds."""
    return log_softmax(np.where(chosen, log_chances, -np.inf), axis=-1)


def _median_drift(residuals: Residuals, constants: Constants) -> Numbers:
    """Given that there is any drift. With scores alone, their residual stands for the columns' too."""
    score_size = _relative_size(residuals.scores, constants.usual_score_residual, constants.usual_freedom)
    column_size = score_size
    if residuals.columns:
        column_size = _relative_size(residuals.columns, constants.usual_column_residual, constants.usual_freedom)
    return constants.usual_drift * score_size**constants.score_power * column_size**constants.column_power


def _with_usual_sizes(residuals: Residuals, constants: Constants) -> list[tuple[Residual, float]]:
    pairs = [(residuals.scores, constants.usual_score_residual)]
    if residuals.columns:
        pairs.append((residuals.columns, constants.usual_column_residual))
    return pairs


def _relative_size(residual: Residual, usual: float, usual_freedom: float) -> Numbers:
    """The residual's size as a multiple of the `usual` one. The fewer the rows, the more it is shrunk towards 1."""
    reliability = usual**2 / (usual**2 + residual.chance)
    weight = _capped_freedom(residual) * reliability**2
    excess = np.maximum(residual.square - residual.chance, 0) / usual**2
    return np.sqrt((weight * excess + usual_freedom) / (weight + usual_freedom))


def _capped_freedom(residual: Residual) -> Numbers:
    return residual.freedom * MOST_FREEDOM / (residual.freedom + MOST_FREEDOM)


def _log_heavy_tailed(sizes: np.ndarray, median: Numbers, spread: float, outlier_chance: float) -> np.ndarray:
    """The log density of a mixture of two log-normals: the usual one, and a wider one for outliers."""
    usual = np.log(1 - outlier_chance) + _log_normal(sizes, median, spread)
    outlying = np.log(outlier_chance) + _log_normal(sizes, 1.5 * median, spread=1.2)
    return np.logaddexp(usual, outlying)


def _log_normal(sizes: np.ndarray, median: Numbers, spread: float) -> np.ndarray:
    """The log density of the sizes' logarithms under a log-normal, up to a constant."""
    z_scores = np.log(sizes.clip(1e-9) / median) / spread
    return -(z_scores**2) / 2 - np.log(spread)
