"""The posterior, as seeded draws. Every figure of a result is a function of the same draws, so they agree."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from reprior.core.options import Assumption
from reprior.inference.evidence import Evidence
from reprior.inference.figure import Figure
from reprior.inference.mixture import Mixture
from reprior.inference.rows import Rows
from reprior.numerics.simplex import normalised
from reprior.numerics.weighted import covariance_root

DRAWS = 2000
# A hypothesis with less chance than this gets no draw.
LEAST_CHANCE = 2e-5
# The draws see this many rows. What that changes is measured at the estimate, and taken off.
MOST_ROWS = 2000
# A class's n source rows may miss a kind of row that makes up about 1 / (n + 1) of it, and that the model gets wrong.
# The factor was set by coverage on the demo's digits, whose small classes have ten rows.
UNSEEN = 1.15
MEDIAN_STEPS = 4
# In shares. Hypotheses whose answers are nearer than this are averaged.
MEDIAN_SOFTNESS = 0.015


def median_weights(chances: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The weights that make a mean of the hypotheses' `answers`, (H, K), nearly their median, by Weiszfeld's steps.

    A mean would let an unlikely large shift pull every estimate, and the exact median would jump.
    """
    weights = chances
    for _ in range(MEDIAN_STEPS):
        squares = np.square(answers - weights @ answers).mean(axis=1)
        weights = normalised(chances / np.sqrt(squares + MEDIAN_SOFTNESS**2))
    return weights


@dataclass(frozen=True)
class Posterior:
    evidence: Evidence
    assumption: Assumption
    rows: Rows  # the target's, scored by the mean of the folds
    mixture: Mixture
    chances: np.ndarray  # (H,)
    # (K,): a published estimator's answer, where that was asked for. It stands in for the model's own estimate.
    published: np.ndarray | None = None
    draw_count: int = DRAWS

    @cached_property
    def model_prior(self) -> np.ndarray:
        """(K,): what a classifier should assume. Drift, which moves the shares too, is no part of it."""
        if self.assumption == "label_shift":
            return self.estimate
        # The weights of grades and bins stay on their smooth curve.
        pure = self.pure_chance * self._trust * (self.evidence.scores.positions is None)
        return pure * self.estimate + (1 - pure) * self.expected

    @property
    def pure_chance(self) -> float:
        """That only the proportions changed."""
        return float(np.clip(self.chances @ self.mixture.hypotheses.is_pure, 0, 1))

    @cached_property
    def expected(self) -> np.ndarray:
        """(K,): the source's proportions times the estimated weights."""
        return self._reweighted(self.recalibration[:-1])

    @cached_property
    def estimate(self) -> np.ndarray:
        """(K,): the shares among the target's rows."""
        return self._shares_at(self.recalibration) if self.published is None else self.published

    @cached_property
    def unadapted(self) -> np.ndarray:
        """(K,): the mean of the probabilities as they are."""
        return self._shares_at(np.zeros(len(self.recalibration)))

    @cached_property
    def recalibration(self) -> np.ndarray:
        """(K + 1,): the one behind the estimate."""
        priors = self._reweighted(self.mixture.means[:, :-1])
        weights = median_weights(self.chances, priors)
        log_weights = np.log(weights @ priors / self.evidence.scores.implied_prior)
        return np.r_[self._trust * log_weights, weights @ self.mixture.means[:, -1]]

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(m, K): of each row's true class."""
        return self.rows.probabilities(self.recalibration)

    @cached_property
    def shares(self) -> Figure:
        """Among the target's rows."""
        _, sample = self._sample
        anchor = self._shares_at(self.recalibration) / sample.shares(self.recalibration)
        expected = normalised(sample.drawn_shares(self._recalibrations) * anchor)
        scores = self.evidence.scores
        lost = self._unseen_variances
        # What one class loses, any of the others may gain.
        moves = np.eye(len(lost)) - (1 - np.eye(len(lost))) / (len(lost) - 1)
        covariance = sample.information(self.recalibration)[:-1, :-1] / scores.target_size + (moves * lost) @ moves
        draws = normalised(expected + self.noise("shares") @ covariance_root(covariance))
        return Figure(self.estimate, draws, self.weights, margin=0.5 / scores.target_size)

    @cached_property
    def population(self) -> Figure:
        """The shares in the population that the rows came from. A count's square root has a deviation of a half."""
        size = self.evidence.scores.draws
        roots = np.sqrt(self.shares.draws * size) + self.noise("population") / 2
        return replace(self.shares, draws=normalised(roots.clip(0) ** 2 + 1e-12))

    @cached_property
    def source_variance(self) -> np.ndarray:
        """(K,): the part of the shares' variance that recurs for every target of this source and model."""
        deviations = self.shares.draws - self.weights @ self.shares.draws
        of_rows = self.rows.weights @ (self.probabilities * (1 - self.probabilities)) / self.evidence.scores.target_size
        shared = self.weights * self.mixture.from_source[self.drawn_hypotheses]
        return (shared @ (deviations**2 - of_rows)).clip(0)

    def hits(self, labels: np.ndarray, probabilities: np.ndarray) -> Figure:
        """(K,): the share of all rows that are given each class by these `labels`, and have it.

        The estimate goes by the `probabilities`, which are the posterior's own or those of its segments.
        """
        is_given = labels[:, None] == np.arange(len(self.estimate))
        given = is_given.mean(axis=0)
        right = probabilities * is_given
        estimate = right.mean(axis=0)
        kept, sample = self._sample
        sampled = sample.weights @ is_given[kept] + 1e-12
        precisions = sample.drawn_shares(self._recalibrations, is_given[kept]) / sampled
        at_estimate = sample.weights @ (self.probabilities * is_given)[kept] / sampled
        expected = estimate + given * (precisions - at_estimate)
        size = self.evidence.scores.target_size
        variances = (right * (1 - right)).mean(axis=0) / size + self._unseen_variances * (given > 0)
        draws = (expected + self.noise("hits") * np.sqrt(variances)).clip(0, given)
        return Figure(estimate, draws, self.weights, margin=0.5 / size)

    @cached_property
    def weights(self) -> np.ndarray:
        """(D,): of the draws."""
        return normalised((self.chances / self._counts.clip(1))[self.drawn_hypotheses])

    @cached_property
    def drawn_hypotheses(self) -> np.ndarray:
        """(D,), rising."""
        return np.repeat(np.arange(len(self.chances)), self._counts)

    def noise(self, purpose: str, width: int | None = None) -> np.ndarray:
        """(D, width), standard normal, with a column for each class unless a `width` is given.

        A hypothesis always gets the same numbers, so a small change in the chances makes a small change in a figure.
        """
        rng = np.random.default_rng(list(purpose.encode()))
        half = rng.standard_normal((self.draw_count, width or len(self.estimate)))
        pool = np.stack([half, -half], axis=1).reshape(2 * len(half), -1)
        places = np.concatenate([np.arange(count) for count in self._counts]) + 62 * self.drawn_hypotheses
        drawn = pool[places % len(pool)]
        return drawn if width else drawn[:, self._order_of_appearance]

    @property
    def _trust(self) -> float:
        """The draws still allow for the correction. Labels, and an assumption of the user's, overrule the backtest."""
        lessons = self.evidence.lessons
        return lessons.trust if lessons and self.assumption == "auto" and not self.evidence.labels else 1

    @cached_property
    def _counts(self) -> np.ndarray:
        """Draws come in pairs of opposite noise."""
        return 2 * np.ceil(self.chances * self.draw_count / 2).astype(int) * (self.chances > LEAST_CHANCE)

    @cached_property
    def _order_of_appearance(self) -> np.ndarray:
        """Noise goes to the classes in this order, so that renaming them changes no draw."""
        return np.unique(self.evidence.scores.labels, return_index=True)[1].argsort().argsort()

    @cached_property
    def _recalibrations(self) -> np.ndarray:
        """(D, K + 1)."""
        draws = np.c_[self.noise("log weights"), self.noise("slope", 1)]
        ends = self._counts.cumsum()
        for number in np.flatnonzero(self._counts):
            own = slice(ends[number] - self._counts[number], ends[number])
            draws[own] = self.mixture.means[number] + draws[own] @ covariance_root(self.mixture.covariances[number])
        return draws

    @cached_property
    def _sample(self) -> tuple[np.ndarray, Rows]:
        return self.rows.thinned(max(MOST_ROWS, 4 * len(self.recalibration)))

    @cached_property
    def _unseen_variances(self) -> np.ndarray:
        labelled = self.evidence.scores.class_sizes
        return (UNSEEN * self.estimate / (labelled + 1)) ** 2

    def _shares_at(self, recalibration: np.ndarray) -> np.ndarray:
        """Fold by fold. The mean of the folds' logits is sharper than any model that was calibrated."""
        folds = (self.rows.alike(logits, self.rows.weights) for logits in self.evidence.scores.target)
        return np.mean([fold.shares(recalibration) for fold in folds], axis=0)

    def _reweighted(self, log_weights: np.ndarray) -> np.ndarray:
        return softmax(np.log(self.evidence.scores.implied_prior) + log_weights, axis=-1)
