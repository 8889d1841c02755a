"""How much of a target's difference from its source no new proportions explain. It is the evidence of drift."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from reprior.estimators.scores import Scores
from reprior.numerics.gram import at_most
from reprior.numerics.simplex import normalised
from reprior.numerics.thinning import thin_out
from reprior.numerics.weighted import totals

# Of the mean variance. They keep a feature that hardly varies within classes from ruling the sums.
COLUMN_RIDGE = 0.03
SCORE_RIDGE = 0.005
# They bound the time. The scores of the largest classes show a drift as well as all would.
MOST_ROWS = 20_000
MOST_CLASSES = 60
WAVES = 8


class Residual(NamedTuple):
    """In squared standard deviations within a class. With no drift, `square` is `chance` times a mean of χ²."""

    square: float
    chance: float
    freedom: float


class Residuals(NamedTuple):
    scores: Residual
    columns: Residual | None = None  # None where only scores were given


@dataclass(frozen=True)
class ClassMoments:
    """Of the inputs, in the source."""

    means: np.ndarray  # (K, c)
    variances: np.ndarray  # (K, c)
    sizes: np.ndarray  # (K,): in independent rows
    prior: np.ndarray  # (K,)

    @classmethod
    def of_rows(cls, x: np.ndarray, labels: np.ndarray, classes: int) -> Self:
        counts = np.bincount(labels, minlength=classes)
        means = totals(x, labels, classes) / counts.clip(1)[:, None]
        squares = totals(x**2, labels, classes) / counts.clip(1)[:, None]
        means[counts == 0] = x.mean(axis=0)
        return cls(means, (squares - means**2).clip(0), counts.clip(1), counts / counts.sum())

    @cached_property
    def scales(self) -> np.ndarray:
        """(c,): the variance within a class."""
        within = self.prior @ self.variances
        return within + COLUMN_RIDGE * within.mean() + 1e-12

    @cached_property
    def separations(self) -> np.ndarray:
        """(c,): how far apart each feature puts the classes, in its standard deviations."""
        return np.sqrt(self.prior @ (self.means - self.prior @ self.means) ** 2 / self.scales + 1e-12)

    @cached_property
    def relevance(self) -> np.ndarray:
        """(c,), as shares. Drift does the more harm the better a feature tells the classes apart."""
        return normalised(self.separations)

    def residual(self, mean: np.ndarray, rows: float, prior: np.ndarray) -> Residual:
        """Of a target with this `mean` over so many `rows`, beside the source weighted to `prior`."""
        weights = self.relevance / self.scales
        return Residual(
            square=float(weights @ (mean - prior @ self.means) ** 2),
            chance=float(weights @ (prior @ self.variances) * (1 / rows + prior**2 @ (1 / self.sizes))),
            freedom=float(1 / (self.relevance @ self.relevance)),
        )

    def explained(self, prior: np.ndarray) -> float:
        """How far these proportions move the means, in squared standard deviations."""
        return float(self.relevance / self.scales @ ((prior - self.prior) @ self.means) ** 2)


def score_residual(scores: Scores, prior: np.ndarray) -> Residual:
    """How badly a mixture of the classes, in these proportions, fits the whole distribution of the target's scores."""
    return _misfit(scores, scores.labels, prior, scores.source_size(prior))


def answer_residual(scores: Scores) -> Residual:
    """The same for a mixture of the rows with each answer, which is what picking rows by their answers gives."""
    size = len(scores.classes)
    answers = answers_of(scores, scores.source)
    shares = normalised(np.bincount(answers_of(scores, scores.stacked_target), minlength=size))
    sizes = np.bincount(answers, minlength=size).clip(1) * scores.class_sizes.sum() / len(answers)
    return _misfit(scores, answers, shares, 1 / (shares**2 @ (1 / sizes)))


def answers_of(scores: Scores, logits: np.ndarray) -> np.ndarray:
    """The class that each row speaks for most, whatever the source's proportions."""
    return _evidence_of(scores, logits).argmax(axis=1)


def _evidence_of(scores: Scores, logits: np.ndarray) -> np.ndarray:
    return logits - np.log(scores.implied_prior)


def _class_views(scores: Scores, shares: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Three of each class's score: as it is, its high end, and its tails."""
    largest = np.argsort(-shares - scores.source_prior, kind="stable")[:MOST_CLASSES]

    def views(logits: np.ndarray) -> np.ndarray:
        evidence = _evidence_of(scores, logits)
        probabilities = softmax(evidence, axis=1)[:, largest]
        return np.c_[probabilities, probabilities**2, softmax(evidence / 3, axis=1)[:, largest]]

    return views


def _ordered_views(scores: Scores, shares: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Waves over the rank of a row's expected class. Unlike the scores of the outermost bins, they do not tell how
    far out in such a bin the rows lie, which changes with the label's distribution."""

    def expected(logits: np.ndarray) -> np.ndarray:
        return softmax(logits.astype(float), axis=1) @ np.arange(len(shares))

    levels = np.linspace(0.02, 0.98, 49)
    marks = np.quantile(expected(scores.source), levels)

    def views(logits: np.ndarray) -> np.ndarray:
        return np.cos(np.pi * np.outer(np.interp(expected(logits), marks, levels), np.arange(1, WAVES + 1)))

    return views


def _misfit(scores: Scores, strata: np.ndarray, shares: np.ndarray, source_size: float) -> Residual:
    described = _class_views(scores, shares) if scores.positions is None else _ordered_views(scores, shares)
    rows, weights = thin_out(strata, scores.weights, max(MOST_ROWS, 20 * len(shares)))
    strata = strata[rows]
    source = described(scores.source[rows])
    deviations = source.std(axis=0)
    units = np.maximum(deviations, np.sqrt(np.mean(deviations**2)) / 4 + 1e-4)
    source /= units
    target_mean = described(at_most(scores.stacked_target, MOST_ROWS)).mean(axis=0) / units

    masses = np.bincount(strata, weights, len(shares)).clip(1e-12)
    means = totals(source * weights[:, None], strata, len(shares)) / masses[:, None]
    within = source - means[strata]
    # A class that is estimated at zero may still have some rows.
    row_shares = weights * ((0.9 * shares + 0.1 * normalised(masses)) / masses)[strata]
    covariance = (within.T * row_shares) @ within
    whitening = np.linalg.cholesky(np.linalg.inv(covariance + SCORE_RIDGE * np.eye(len(covariance))))
    noise = whitening.T @ covariance @ whitening
    gap = (target_mean - shares @ means) @ whitening

    # The proportions were fitted. That takes up the chance along those directions in which they can move the mean.
    chance = 1 / min(scores.target_size, MOST_ROWS) + 1 / min(source_size, len(rows))
    moves = np.sqrt(shares)[:, None] * (means - shares @ means) @ whitening
    leftover = np.linalg.inv(np.eye(len(noise)) + moves.T @ moves / (4 * chance))
    free_noise = leftover @ noise @ leftover
    free = max(np.trace(free_noise), 0)
    total = max(np.trace(noise), 1)
    return Residual(
        square=float(np.square(gap @ leftover).sum() / total),
        chance=float(chance * max(free, 0.5) / total),
        freedom=float(free**2 / (np.square(free_noise).sum() + 0.1)),
    )
