"""The ways in which a target may differ from its source, as a grid of sizes, and the chance of each."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np

from reprior.inference.constants import Constants
from reprior.inference.residuals import Residual, Residuals

Numbers = np.ndarray | float

# The deviation of the log weights: none, little, moderate, much, and any proportions at all.
SHIFTS = np.array([0, 0.1, 0.3, 1, 3])
# Their chances where only the proportions changed, and under drift given that the shift is small, or large.
PURE_SHIFT_CHANCES = np.array([0.25, 0.1, 0.15, 0.2, 0.3])
SMALL_SHIFT_CHANCES = np.array([0.1, 0.7, 0.2, 0, 0])
LARGE_SHIFT_CHANCES = np.array([0, 0, 0, 0.15, 0.85])
DRIFTS = 0.015 * 2.0 ** np.arange(8)
CONCEPTS = 0.04 * 2.0 ** np.arange(6)
# The deviations of the logarithms of the drift, and of the residual that it leaves.
DRIFT_SPREAD = 0.4
RESIDUAL_SPREAD = 0.8
# The chances that the drift, or the change of concept, is an exception: larger as a rule, and of almost any size.
DRIFT_EXCEPTIONS = 0.25
CONCEPT_EXCEPTIONS = 0.07
# Columns and views of a score go together, so no residual counts for more degrees of freedom than these.
MOST_FREEDOM = 8
# Past this many classes a hypothesis is costly, so every other drift and concept is left out, as is the rarer shape.
MOST_CLASSES_IN_FULL = 100


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """Every array has an entry for each. With no drift and no change of concept, a hypothesis is pure label shift."""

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
    def is_real(self) -> np.ndarray:
        """Everything moves a little, as it does from one site or period to another."""
        return self.concept > 0

    @cached_property
    def is_covariate(self) -> np.ndarray:
        """The inputs moved, and each still means what it did."""
        return ~self.is_pure & ~self.is_real

    @cached_property
    def log_shape_chances(self) -> np.ndarray:
        return np.log(self.shape_chances)[self.shape]

    def log_chances(self, residuals: Residuals, factors: np.ndarray, constants: Constants) -> np.ndarray:
        """Before the target's mean signals and labels are seen.

        `factors` are those of `DomainLessons`. A stack of them, or of residuals, gives a row of chances for each.
        """
        on_pure_odds, on_large_odds, on_drift, on_concept = factors.T[..., None]
        log_odds = np.log(constants.pure_odds * on_pure_odds)
        for residual, usual in _with_usual_sizes(residuals, constants):
            log_odds = log_odds + log_fit(residual, 0) - log_fit_under_drift(residual, usual)
        pure = np.log(PURE_SHIFT_CHANCES)[self.shift_level] - np.logaddexp(0, -log_odds)

        drift = expected_drift(residuals, constants)
        concept = np.hypot(constants.least_concept, constants.concept_per_drift * drift)
        large = constants.large_odds * on_large_odds * LARGE_SHIFT_CHANCES
        real = (
            np.log(SMALL_SHIFT_CHANCES + large)[..., self.shift_level]
            + _heavy_tailed(self.drift, drift * on_drift, DRIFT_SPREAD, DRIFT_EXCEPTIONS)
            + _heavy_tailed(self.concept, concept * on_concept, constants.concept_spread, CONCEPT_EXCEPTIONS)
        )
        real = self.only(self.is_real, real + self.log_shape_chances) - np.logaddexp(0, log_odds)
        return np.where(self.is_pure, pure + self.log_shape_chances, real)

    def log_chances_of_label_shift(self) -> np.ndarray:
        return self.only(self.is_pure, np.log(PURE_SHIFT_CHANCES)[self.shift_level] + self.log_shape_chances)

    def log_chances_of_covariate_shift(self) -> np.ndarray:
        """Picking rows can move the mean scores by anything up to a few standard deviations."""
        return self.only(self.is_covariate, _log_normal(self.drift, 0.5, 1))

    @staticmethod
    def only(chosen: np.ndarray, log_chances: np.ndarray) -> np.ndarray:
        """Given that one of the chosen hypotheses holds."""
        log_chances = np.where(chosen, log_chances, -np.inf)
        log_chances -= log_chances.max(axis=-1, keepdims=True)
        return log_chances - np.log(np.exp(log_chances).sum(axis=-1, keepdims=True))


@cache
def hypotheses_for(classes: int, shape_chances: tuple[float, ...]) -> Hypotheses:
    stride = 1 if classes <= MOST_CLASSES_IN_FULL else 2
    drifts = DRIFTS[stride - 1 :: stride]
    levels = range(len(SHIFTS))
    shapes = range(len(shape_chances))
    pure = product([0], levels, shapes, [0])
    real = product(drifts, levels, shapes, CONCEPTS[::stride])
    covariate = product(drifts, [0], [0], [0])
    drift, level, shape, concept = np.array([*pure, *real, *covariate]).T
    return Hypotheses(drift, level.astype(int), shape.astype(int), concept, np.array(shape_chances))


def expected_drift(residuals: Residuals, constants: Constants) -> Numbers:
    """The median, if there is any. With scores alone, their residual stands for the columns' too."""
    sizes = [_relative_size(*pair, constants.usual_freedom) for pair in _with_usual_sizes(residuals, constants)]
    return constants.usual_drift * sizes[0] ** constants.score_power * sizes[-1] ** constants.column_power


def log_fit(residual: Residual, size: float) -> Numbers:
    """The log likelihood of a residual under a drift of this size, but for a constant."""
    variance = residual.chance + size**2 + 1e-6
    return -_freedom(residual) / 2 * (np.log(variance) + residual.square / variance)


def log_fit_under_drift(residual: Residual, usual: float) -> Numbers:
    steps = np.arange(-2, 3)
    log_chances = -(steps**2) / 2 - np.logaddexp.reduce(-(steps**2) / 2)
    sizes = usual * np.exp(RESIDUAL_SPREAD * steps)
    return np.logaddexp.reduce([log_fit(residual, size) + own for size, own in zip(sizes, log_chances, strict=True)])


def _with_usual_sizes(residuals: Residuals, constants: Constants) -> list[tuple[Residual, float]]:
    in_scores = [(residuals.scores, constants.usual_score_residual)]
    return [*in_scores, (residuals.columns, constants.usual_column_residual)] if residuals.columns else in_scores


def _relative_size(residual: Residual, usual: float, usual_freedom: float) -> Numbers:
    """Beside the usual one, which it is taken to be as far as the rows are too few to show it."""
    weight = _freedom(residual) * (usual**2 / (usual**2 + residual.chance)) ** 2
    excess = np.maximum(residual.square - residual.chance, 0) / usual**2
    return np.sqrt((weight * excess + usual_freedom) / (weight + usual_freedom))


def _freedom(residual: Residual) -> Numbers:
    return residual.freedom * MOST_FREEDOM / (residual.freedom + MOST_FREEDOM)


def _heavy_tailed(sizes: np.ndarray, median: Numbers, spread: float, exceptions: float) -> np.ndarray:
    usual = np.log(1 - exceptions) + _log_normal(sizes, median, spread)
    return np.logaddexp(usual, np.log(exceptions) + _log_normal(sizes, 1.5 * median, 1.2))


def _log_normal(sizes: np.ndarray, median: Numbers, spread: float) -> np.ndarray:
    return -((np.log(sizes.clip(1e-9) / median) / spread) ** 2) / 2 - np.log(spread)
