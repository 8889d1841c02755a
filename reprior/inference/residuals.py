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
from reprior.numerics.thinning import subsample_by_class
from reprior.numerics.weighted import totals

# These shares of the mean variance are added to each, so that a feature that hardly varies cannot dominate.
COLUMN_RIDGE = 0.03
SCORE_RIDGE = 0.005
# These bound the time. The scores of the largest classes show a drift as well as all would.
MOST_ROWS = 20_000
MOST_CLASSES = 60
WAVES = 8


class Residual(NamedTuple):
    """In squared standard deviations within a class. With no drift, `square` is `chance` times a mean of χ²."""

    square: float  # the mean square of what is left unexplained
    chance: float  # what sampling noise alone would leave
    freedom: float  # the degrees of freedom


class Residuals(NamedTuple):
    scores: Residual
    columns: Residual | None = None  # None where only scores were given


@dataclass(frozen=True)
class ClassMoments:
    """The means and variances of the source's inputs, class by class."""

    means: np.ndarray  # (K, c)
    variances: np.ndarray  # (K, c)
    sizes: np.ndarray  # (K,): in independent rows
    prior: np.ndarray  # (K,)

    @classmethod
    def of_rows(cls, x: np.ndarray, labels: np.ndarray, classes: int) -> Self:
        counts = np.bincount(labels, minlength=classes)
        means = totals(x, labels, classes) / counts.clip(1)[:, None]
        mean_squares = totals(x**2, labels, classes) / counts.clip(1)[:, None]
        means[counts == 0] = x.mean(axis=0)
        variances = (mean_squares - means**2).clip(0)
        return cls(means, variances, counts.clip(1), counts / counts.sum())

    @cached_property
    def scales(self) -> np.ndarray:
        """(c,): the variance within a class."""
        within = self.prior @ self.variances
        return within + COLUMN_RIDGE * within.mean() + 1e-12

    @cached_property
    def separations(self) -> np.ndarray:
        """(c,): how far apart each feature puts the classes, in its standard deviations."""
        between = self.prior @ (self.means - self.prior @ self.means) ** 2
        return np.sqrt(between / self.scales + 1e-12)

    @cached_property
    def relevance(self) -> np.ndarray:
        """(c,): each feature's weight. Drift does more harm in a feature that tells the classes apart."""
        return normalised(self.separations)

    def residual(self, mean: np.ndarray, rows: float, prior: np.ndarray) -> Residual:
        """Compare a target that has this `mean` over so many `rows` with the source reweighted to `prior`."""
        weights = self.relevance / self.scales
        noise_share = 1 / rows + prior**2 @ (1 / self.sizes)
        return Residual(
            square=float(weights @ (mean - prior @ self.means) ** 2),
            chance=float(weights @ (prior @ self.variances) * noise_share),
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
    effective_rows = 1 / (shares**2 @ (1 / sizes))
    return _misfit(scores, answers, shares, effective_rows)


def answers_of(scores: Scores, logits: np.ndarray) -> np.ndarray:
    """The class that each row speaks for most, whatever the source's proportions."""
    return _log_likelihoods(scores, logits).argmax(axis=1)


def _log_likelihoods(scores: Scores, logits: np.ndarray) -> np.ndarray:
    return logits - np.log(scores.implied_prior)


def _class_statistics(scores: Scores, shares: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function that gives three statistics of each class's score: the score as it is, its high end, and its tails."""
    largest = np.argsort(-shares - scores.source_prior, kind="stable")[:MOST_CLASSES]

    def statistics(logits: np.ndarray) -> np.ndarray:
        log_likelihoods = _log_likelihoods(scores, logits)
        probabilities = softmax(log_likelihoods, axis=1)[:, largest]
        softened = softmax(log_likelihoods / 3, axis=1)[:, largest]
        return np.c_[probabilities, probabilities**2, softened]

    return statistics


def _ordered_statistics(scores: Scores) -> Callable[[np.ndarray], np.ndarray]:
    """A function that gives cosines of the rank of a row's expected class.

    The scores of the outermost bins would not do. They show how far out in such a bin the rows lie, and that changes
    with the label's distribution even where there is no drift.
    """

    def expected_class(logits: np.ndarray) -> np.ndarray:
        return softmax(logits.astype(float), axis=1) @ np.arange(len(scores.classes))

    levels = np.linspace(0.02, 0.98, 49)
    quantiles = np.quantile(expected_class(scores.source), levels)

    def statistics(logits: np.ndarray) -> np.ndarray:
        ranks = np.interp(expected_class(logits), quantiles, levels)
        return np.cos(np.pi * np.outer(ranks, np.arange(1, WAVES + 1)))

    return statistics


def _misfit(scores: Scores, strata: np.ndarray, shares: np.ndarray, source_size: float) -> Residual:
    """Compare the target's mean statistics with those of the source's `strata`, mixed in these `shares`."""
    statistics = _class_statistics(scores, shares) if scores.positions is None else _ordered_statistics(scores)
    rows, weights = subsample_by_class(strata, scores.weights, max(MOST_ROWS, 20 * len(shares)))
    source = statistics(scores.source[rows])
    deviations = source.std(axis=0)
    units = np.maximum(deviations, np.sqrt(np.mean(deviations**2)) / 4 + 1e-4)
    source /= units
    target_mean = statistics(at_most(scores.stacked_target, MOST_ROWS)).mean(axis=0) / units

    means, covariance = _moments_of_strata(source, strata[rows], weights, shares)
    whitening = np.linalg.cholesky(np.linalg.inv(covariance + SCORE_RIDGE * np.eye(len(covariance))))
    noise = whitening.T @ covariance @ whitening
    gap = (target_mean - shares @ means) @ whitening

    # The shares were fitted, which takes up the sampling noise in the directions in which they can move the mean.
    noise_share = 1 / min(scores.target_size, MOST_ROWS) + 1 / min(source_size, len(rows))
    directions = np.sqrt(shares)[:, None] * (means - shares @ means) @ whitening
    residual_maker = np.linalg.inv(np.eye(len(noise)) + directions.T @ directions / (4 * noise_share))
    remaining_noise = residual_maker @ noise @ residual_maker
    remaining_variance = max(np.trace(remaining_noise), 0)
    total_variance = max(np.trace(noise), 1)
    return Residual(
        square=float(np.square(gap @ residual_maker).sum() / total_variance),
        chance=float(noise_share * max(remaining_variance, 0.5) / total_variance),
        # This is Satterthwaite's approximation.
        freedom=float(remaining_variance**2 / (np.square(remaining_noise).sum() + 0.1)),
    )


def _moments_of_strata(
    x: np.ndarray, strata: np.ndarray, weights: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each stratum's mean, and the covariance within strata, pooled by their `shares`."""
    masses = np.bincount(strata, weights, len(shares)).clip(1e-12)
    means = totals(x * weights[:, None], strata, len(shares)) / masses[:, None]
    deviations = x - means[strata]
    # A stratum that is estimated at zero may still have some rows.
    padded_shares = 0.9 * shares + 0.1 * normalised(masses)
    row_shares = weights * (padded_shares / masses)[strata]
    return means, (deviations.T * row_shares) @ deviations
