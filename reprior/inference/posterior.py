"""The posterior, as seeded draws. Every figure of a result is a function of the same draws, so they agree."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from reprior.core.options import Assumption
from reprior.estimators.row_weights import drawn_by_weight
from reprior.inference.constants import FITTED, Constants
from reprior.inference.decision import cautious_chances, expected_misses, median_weights
from reprior.inference.evidence import Evidence
from reprior.inference.figure import Figure
from reprior.inference.mixture import Mixture
from reprior.inference.rows import Rows
from reprior.numerics.simplex import normalised
from reprior.numerics.weighted import covariance_root

DRAWS = 2000
# A hypothesis with less chance than this gets no draw.
LEAST_CHANCE = 2e-5
# The draws are computed on this many rows. The error of that sample is measured at the estimate, and taken off.
MOST_ROWS = 2000
# A class's n source rows may miss a kind of row that makes up about 1 / (n + 1) of it, and that the model gets wrong.
# The factor was set by coverage on the demo's digits, whose small classes have ten rows.
UNSEEN = 1.15
# Each hypothesis starts this much further on in the pool of random numbers. It is even, which keeps pairs together.
NOISE_OFFSET = 62


def _skewed(deviations: np.ndarray, priors: np.ndarray, skews: np.ndarray) -> np.ndarray:
    """Shorten the upper tails of the log weights' normal `deviations`. At a skew of 1, d becomes log(1 + d)."""
    rises = (deviations - np.vecdot(deviations, priors)[:, None]).clip(0)
    skews = skews.clip(1e-6)
    return deviations - rises + np.log1p(skews * rises) / skews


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
    constants: Constants = FITTED

    @cached_property
    def model_prior(self) -> np.ndarray:
        """(K,): the prior that a classifier should assume. Drift, which moves the shares too, is no part of it."""
        if self.assumption == "label_shift":
            return self.estimate
        if self.evidence.scores.positions is not None or self.evidence.untilted:
            # The weights of grades and bins stay on their smooth curve. A tilt moves the shares as drift does.
            return self.expected
        pure = self.pure_chance * self._trust
        return pure * self.estimate + (1 - pure) * self.expected

    @property
    def under_label_shift(self) -> "Posterior":
        """What the same evidence says if only the proportions changed."""
        return self if self.assumption == "label_shift" else self._with_label_shift_assumed

    @property
    def pure_chance(self) -> float:
        """The chance that only the proportions changed."""
        return float(np.clip(self.chances @ self.mixture.hypotheses.is_pure, 0, 1))

    @cached_property
    def expected(self) -> np.ndarray:
        """(K,): the source's proportions times the estimated weights."""
        return self._reweighted(self.recalibration[:-1])

    @cached_property
    def estimate(self) -> np.ndarray:
        """(K,): the shares among the target's rows."""
        return self._own_estimate if self.published is None else self.published

    @cached_property
    def unadapted(self) -> np.ndarray:
        """(K,): the mean of the probabilities as they are."""
        return self._shares_at(np.zeros(len(self.recalibration)))

    @cached_property
    def recalibration(self) -> np.ndarray:
        """(K + 1,): the log weights and the slope that give the estimate."""
        say = cautious_chances(self.chances, self.misses, self.constants.tolerable_miss)
        weights = median_weights(say, self._priors)
        log_weights = np.log(weights @ self._priors / self.evidence.scores.implied_prior)
        slope = weights @ self.mixture.means[:, -1]
        return np.r_[self._trust * log_weights, slope]

    @cached_property
    def misses(self) -> np.ndarray:
        """(H,): how far each hypothesis with drift expects its shares to be off. Pure label shift needs no caution."""
        _, sample = self._sample
        covariances = self.mixture.covariances[:, :-1, :-1]
        misses = expected_misses(sample, self.evidence.scores.implied_prior, self._priors, covariances)
        return np.where(self.mixture.hypotheses.is_pure, 0, misses)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(m, K): of each row's true class."""
        return self.rows.probabilities(self.recalibration)

    @cached_property
    def shares(self) -> Figure:
        """The shares among the target's rows."""
        _, sample = self._sample
        target_size = self.evidence.scores.target_size
        sample_correction = self._own_estimate / sample.shares(self.recalibration)
        means = normalised(sample.drawn_shares(self._recalibrations) * sample_correction)
        # Even with known probabilities, each row's class is a matter of chance.
        label_covariance = sample.information(self.recalibration)[:-1, :-1] / target_size
        noise = self.noise("shares") @ covariance_root(label_covariance + self._unseen_covariance)
        return Figure(self.estimate, normalised(means + noise), self.weights, margin=0.5 / target_size)

    @cached_property
    def population(self) -> Figure:
        """The shares in the population that the rows came from."""
        counts = self.shares.draws * self.evidence.scores.population_sample_size
        # The square root of a count has a standard deviation of a half.
        roots = np.sqrt(counts) + self.noise("population") / 2
        return replace(self.shares, draws=normalised(roots.clip(0) ** 2 + 1e-12))

    @cached_property
    def source_variance(self) -> np.ndarray:
        """(K,): the part of the shares' variance that recurs for every target of this source and model."""
        deviations = self.shares.draws - self.weights @ self.shares.draws
        row_variance = self.rows.weights @ (self.probabilities * (1 - self.probabilities))
        label_variance = row_variance / self.evidence.scores.target_size
        source_weights = self.weights * self.mixture.from_source[self.drawn_hypotheses]
        return (source_weights @ (deviations**2 - label_variance)).clip(0)

    def hits(self, labels: np.ndarray, probabilities: np.ndarray) -> Figure:
        """(K,): each class's true positives under these predicted `labels`, as a share of all rows.

        The estimate goes by the `probabilities`, which are the posterior's own or those of its segments.
        """
        scores = self.evidence.scores
        is_predicted = labels[:, None] == np.arange(len(self.estimate))
        predicted_shares = scores.target_mean(is_predicted)
        hit_chances = probabilities * is_predicted
        estimate = scores.target_mean(hit_chances)
        means = estimate + predicted_shares * self._precision_errors(is_predicted)

        target_size = scores.target_size
        label_variances = scores.target_mean(hit_chances * (1 - hit_chances)) / target_size
        unseen_variances = np.where(predicted_shares > 0, self._unseen_variances, 0)
        draws = means + self.noise("hits") * np.sqrt(label_variances + unseen_variances)
        return Figure(estimate, draws.clip(0, predicted_shares), self.weights, margin=0.5 / target_size)

    def drawn_probabilities(self, count: int) -> tuple[np.ndarray, np.ndarray, Iterator[np.ndarray]]:
        """A sample of the target's rows, their weights, and their probabilities under `count` equally likely draws."""
        kept, sample = self._sample
        draws = np.searchsorted(self.weights.cumsum(), (np.arange(count) + 0.5) / count)
        return kept, sample.weights, map(sample.probabilities, self._recalibrations[draws])

    @cached_property
    def weights(self) -> np.ndarray:
        """(D,): the weight of each draw. A hypothesis's draws share its chance."""
        return normalised((self.chances / self._draw_counts.clip(1))[self.drawn_hypotheses])

    @cached_property
    def drawn_hypotheses(self) -> np.ndarray:
        """(D,): the hypothesis of each draw, in rising order."""
        return np.repeat(np.arange(len(self.chances)), self._draw_counts)

    def noise(self, purpose: str, width: int | None = None) -> np.ndarray:
        """(D, width), standard normal, with a column for each class unless a `width` is given.

        A hypothesis always gets the same numbers, so a small change in the chances makes a small change in a figure.
        """
        rng = np.random.default_rng(list(purpose.encode()))
        half = rng.standard_normal((self.draw_count, width or len(self.estimate)))
        pool = np.stack([half, -half], axis=1).reshape(2 * len(half), -1)
        ranks = np.concatenate([np.arange(count) for count in self._draw_counts])
        drawn = pool[(ranks + NOISE_OFFSET * self.drawn_hypotheses) % len(pool)]
        return drawn if width else drawn[:, self._order_of_appearance]

    @cached_property
    def _with_label_shift_assumed(self) -> "Posterior":
        chances = softmax(self.mixture.hypotheses.log_chances_of_label_shift() + self.mixture.log_evidence)
        return replace(self, assumption="label_shift", chances=chances, published=self.evidence.published_prior)

    @cached_property
    def _own_estimate(self) -> np.ndarray:
        return self._shares_at(self.recalibration)

    @cached_property
    def _priors(self) -> np.ndarray:
        """(H, K): the proportions under each hypothesis."""
        return self._reweighted(self.mixture.means[:, :-1])

    @property
    def _trust(self) -> float:
        """The share of the correction that a backtest lets the estimate take. The draws allow for all of it."""
        # Labels, and an assumption of the user's, overrule the backtest.
        if self.evidence.lessons is None or self.evidence.labels or self.assumption != "auto":
            return 1
        return self.evidence.lessons.trust

    @cached_property
    def _draw_counts(self) -> np.ndarray:
        """(H,): how many draws each hypothesis gets. They come in antithetic pairs, which have opposite noise."""
        pairs = np.ceil(self.chances * self.draw_count / 2).astype(int)
        return np.where(self.chances > LEAST_CHANCE, 2 * pairs, 0)

    @cached_property
    def _order_of_appearance(self) -> np.ndarray:
        """Noise goes to the classes in this order, so that renaming them changes no draw."""
        _, first_rows = np.unique(self.evidence.scores.labels, return_index=True)
        return first_rows.argsort().argsort()

    @cached_property
    def _recalibrations(self) -> np.ndarray:
        """(D, K + 1): the draws of the log weights and the slope."""
        draws = np.c_[self.noise("log weights"), self.noise("slope", 1)]
        ends = self._draw_counts.cumsum()
        starts = ends - self._draw_counts
        for hypothesis in np.flatnonzero(self._draw_counts):
            own = slice(starts[hypothesis], ends[hypothesis])
            root = covariance_root(self.mixture.covariances[hypothesis])
            draws[own] = draws[own] @ root
        drawn = self.drawn_hypotheses
        draws[:, :-1] = _skewed(draws[:, :-1], self._priors[drawn], self.mixture.skews[drawn])
        return self.mixture.means[drawn] + draws

    @cached_property
    def _sample(self) -> tuple[np.ndarray, Rows]:
        most = max(MOST_ROWS, 4 * self.mixture.means.shape[1])
        size = len(self.rows.logs)
        if self.evidence.scores.target_weights is None or size <= most:
            return self.rows.thinned(most)
        # Thinning takes no heed of weights, and would miss most of the heavy rows.
        drawn = drawn_by_weight(self.rows.weights, size)
        kept, sample = Rows(self.rows.logs[drawn], np.full(size, 1 / size), self.rows.lever).thinned(most)
        return drawn[kept], sample

    @cached_property
    def _unseen_variances(self) -> np.ndarray:
        """(K,): what each share may lose through mistakes that the class's source rows never showed."""
        return (UNSEEN * self.estimate / (self.evidence.scores.class_sizes + 1)) ** 2

    @property
    def _unseen_covariance(self) -> np.ndarray:
        """(K, K): what one class loses in that way, the others gain in equal parts."""
        identity = np.eye(len(self.estimate))
        transfers = identity - (1 - identity) / (len(identity) - 1)
        return (transfers * self._unseen_variances) @ transfers

    def _precision_errors(self, is_predicted: np.ndarray) -> np.ndarray:
        """(D, K): how far each draw's precisions are from those at the estimate."""
        kept, sample = self._sample
        predicted_shares = sample.weights @ is_predicted[kept] + 1e-12
        drawn = sample.drawn_shares(self._recalibrations, is_predicted[kept]) / predicted_shares
        at_estimate = sample.weights @ (self.probabilities * is_predicted)[kept] / predicted_shares
        return drawn - at_estimate

    def _shares_at(self, recalibration: np.ndarray) -> np.ndarray:
        """The folds' shares are averaged, since the mean of their logits is sharper than any calibrated model."""
        folds = (self.rows.with_logits(logits, self.rows.weights) for logits in self.evidence.scores.target)
        return np.mean([fold.shares(recalibration) for fold in folds], axis=0)

    def _reweighted(self, log_weights: np.ndarray) -> np.ndarray:
        return softmax(np.log(self.evidence.scores.implied_prior) + log_weights, axis=-1)
