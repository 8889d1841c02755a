"""The difference estimator: the model's mean on the unlabelled rows, plus its mean error on the labelled ones.

Each error is weighted by the rows that it stands for. That is right on average however wrong the model is, and the
interval rests on how the rows were drawn. Survey statistics calls this a direct estimate.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reprior.numerics.weighted import ratio, totals
from reprior.survey.estimate import Estimate

# How much of Wilson's allowance is made for mistakes that were not drawn. A class with no labelled row gets the second
# figure on top, which makes its upper end the rule of three.
UNSEEN_MISTAKES = 0.55
UNSEEN_CLASS = 0.3
# Among many classes those mistakes are shared out, so each class gets less of the allowance, down to this share.
LEAST_OF_ALLOWANCE = 0.5
# The model's own idea of its errors counts as this many labels, since a few can agree by luck.
MODEL_LABELS = 4
# A sample that lacks a number's largest values looks surer than it is, and less skewed too.
SKEW_ALLOWANCE = 3.0
# A heavy row with no label has at least this chance of being of any class.
LEAST_CHANCE = 0.05
# Where no label speaks for a domain, its interval is all that a share can be.
UNKNOWN_VARIANCE = 1e6
TINY = 1e-12


@dataclass(frozen=True)
class Sample:
    """The n labelled rows."""

    weights: np.ndarray  # (n,): what each counts for
    chances: np.ndarray  # (n,): that it would be labelled
    clusters: np.ndarray  # (n,): rows with the same number were drawn together

    @property
    def represented(self) -> np.ndarray:
        """(n,): the weight of the unlabelled rows that each stands for."""
        return self.weights * (1 / self.chances - 1)


@dataclass(frozen=True)
class Outcomes:
    """C quantities whose means are wanted, such as whether a row has each class."""

    observed: np.ndarray  # (n, C)
    held_out: np.ndarray  # (n, C): the model's prediction for a labelled row, had it not seen that row
    is_share: bool = True
    # For shares: how many classes a row chooses among.
    classes: int = 2
    # For a number: the least that it can be, and (n, 1) the variance of each row's error if a model states one.
    least: float = 0
    stated_variances: np.ndarray | None = None

    @property
    def most(self) -> float:
        return 1 if self.is_share else np.inf


@dataclass(frozen=True)
class Domains:
    """S parts of the rows, such as segments. A row is in one of them."""

    of_sample: np.ndarray  # (n,)
    weights: np.ndarray  # (S,): of all their rows
    unlabeled: np.ndarray  # (S,): the weight of those without a label
    squares: np.ndarray  # (S,): the sum of those rows' squared weights
    predicted: np.ndarray  # (S, C): the model's mean over those rows


@dataclass(frozen=True)
class Direct:
    """Arrays are (S, C), and about each domain's unlabelled rows, unless they say otherwise."""

    sample: Sample
    outcomes: Outcomes
    domains: Domains

    @cached_property
    def estimate(self) -> Estimate:
        shape = self.domains.predicted.shape
        is_share = self.outcomes.is_share
        growth_down, growth_up = self._share_growths() if is_share else self._number_growths()
        variance = self.covariance(self.influences) + self.modelled_variance
        if is_share:
            # One heavy row is of the class or it is not, which moves the share by all of that row's weight.
            step = np.sqrt(self._heavy_rows) * ratio(self._heavy_rows * self._outcome_variances, variance) ** 2
            growth_down = growth_down + step * self.domains.predicted
            growth_up = growth_up + step * (1 - self.domains.predicted)
        return Estimate(
            centre=self.domains.predicted + self.bias,
            variance=np.where(self.is_sampled, variance, UNKNOWN_VARIANCE),
            growth_down=growth_down,
            growth_up=growth_up,
            curvature=np.broadcast_to(UNSEEN_MISTAKES * self.noise_factor if is_share else 0, shape),
            freedom=np.broadcast_to(self._freedom, shape),
            least=np.full(shape, self.outcomes.least),
            most=np.full(shape, self.outcomes.most),
        )

    def of_all_rows(self, unlabeled: Estimate) -> Estimate:
        """From the mean of the unlabelled rows to that of all."""
        weights = self.domains.weights[:, None]
        known = self.sums(self.sample.weights[:, None] * self.outcomes.observed)
        # Where all the weight is 0, nothing is known.
        unknown_share = np.where(weights > 0, ratio(self.domains.unlabeled[:, None], weights), 1)
        return unlabeled.scaled(unknown_share, ratio(known, weights))

    @cached_property
    def bias(self) -> np.ndarray:
        return self.sums(self._shares[:, None] * self._errors)

    @cached_property
    def influences(self) -> np.ndarray:
        """(n, C): each labelled row's part in its domain's error, scaled so that their squares sum to a variance."""
        of_sample = self.domains.of_sample
        clusters = self.cluster_counts
        factors = (1 - self.modelled_share) * clusters / (clusters - 1).clip(1)
        scales = np.sqrt(self._exposures[:, None] * factors[of_sample])
        return scales * (self._errors - self.bias[of_sample])

    @cached_property
    def modelled_variance(self) -> np.ndarray:
        """The part of the variance that is taken from the model."""
        of_sample = self.modelled_share * self.sums(self._exposures[:, None] * self.row_variances)
        return of_sample + self._heavy_rows * self._outcome_variances

    @cached_property
    def modelled_share(self) -> np.ndarray:
        """(S, 1). One cluster alone shows no spread."""
        return np.where(self.cluster_counts > 1, MODEL_LABELS / (self._row_counts - 1 + MODEL_LABELS), 1)

    @cached_property
    def row_variances(self) -> np.ndarray:
        """(n, C): of a labelled row's error, if the model is right."""
        if self.outcomes.is_share:
            return self.outcomes.held_out * (1 - self.outcomes.held_out)
        if self.outcomes.stated_variances is not None:
            return self.outcomes.stated_variances
        return np.broadcast_to(np.mean(self._errors**2, axis=0), self._errors.shape)

    @cached_property
    def noise_factor(self) -> np.ndarray:
        """(S, 1): the variance of the estimate, if each row's error had a variance of 1."""
        return self.sums(self._exposures[:, None])

    @cached_property
    def is_sampled(self) -> np.ndarray:
        """(S, 1): whether any labelled row speaks for the unlabelled ones."""
        return self.sums(self._shares[:, None]) > 0

    @cached_property
    def cluster_counts(self) -> np.ndarray:
        """(S, 1)."""
        domains, _, cells = self._cells
        is_used = np.bincount(cells, self._shares, len(domains)) > 0
        return np.bincount(domains, is_used, len(self.domains.weights))[:, None]

    def covariance(self, influences: np.ndarray, of_clusters: np.ndarray | None = None) -> np.ndarray:
        """Of each domain's error with itself, or with another error that has these parts from the clusters."""
        domains, clusters, cells = self._cells
        own = totals(influences, cells, len(domains))
        return totals(own * (own if of_clusters is None else of_clusters[clusters]), domains, len(self.domains.weights))

    def by_cluster(self, influences: np.ndarray) -> np.ndarray:
        """(clusters, C)."""
        return totals(influences, self.sample.clusters, self.sample.clusters.max() + 1)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Over each domain's labelled rows."""
        return totals(values, self.domains.of_sample, len(self.domains.weights))

    @cached_property
    def _heavy_rows(self) -> np.ndarray:
        """(S, 1): the variance that comes from unlabelled rows which are heavier than any that stand for them.

        It is for rows whose outcomes have a variance of 1.
        """
        domains = self.domains
        foreseen = self.sums((self._exposures - self._shares**2)[:, None])
        return (ratio(domains.squares, domains.unlabeled**2)[:, None] - foreseen).clip(0)

    @cached_property
    def _outcome_variances(self) -> np.ndarray:
        """The model is not trusted with a single heavy row, so this is the variance of the labels themselves."""
        if not self.outcomes.is_share:
            return self.outcomes.observed.var(axis=0)
        shares = (self.domains.predicted + self.bias).clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
        return shares * (1 - shares)

    @cached_property
    def _row_counts(self) -> np.ndarray:
        """(S, 1): how many equally weighted rows the labelled ones are worth."""
        return ratio(np.ones(1), self.sums(self._shares[:, None] ** 2)).clip(1)

    @cached_property
    def _freedom(self) -> np.ndarray:
        """(S, 1). A share's variance follows from the share itself, unless the rows were drawn in clusters."""
        clustered = np.where(self._row_counts > 1.5 * self.cluster_counts, self.cluster_counts - 1, np.inf)
        return clustered if self.outcomes.is_share else np.minimum(clustered, self._row_counts - 1 + MODEL_LABELS)

    @cached_property
    def _errors(self) -> np.ndarray:
        return self.outcomes.observed - self.outcomes.held_out

    @cached_property
    def _shares(self) -> np.ndarray:
        """(n,): the share of its domain's unlabelled weight that each labelled row stands for."""
        represented = self.sample.represented * (self.domains.unlabeled > 0)[self.domains.of_sample]
        return ratio(represented, self.sums(represented[:, None])[self.domains.of_sample, 0])

    @cached_property
    def _exposures(self) -> np.ndarray:
        """(n,): what a row's squared error adds to the variance. It counts for its own chance and the unseen rows'."""
        own_share = ratio(self.sample.weights, self.domains.unlabeled[self.domains.of_sample])
        return self._shares * (self._shares + own_share)

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The domain and the cluster of each pair of them that has a labelled row, and each row's pair."""
        count = self.sample.clusters.max() + 1
        keys, cells = np.unique(self.domains.of_sample * count + self.sample.clusters, return_inverse=True)
        return keys // count, keys % count, cells

    def _share_growths(self) -> tuple[np.ndarray, np.ndarray]:
        """How fast the variance would grow with the distance, if the truth lay below the estimate, and above it."""
        observed = self.outcomes.observed
        shares = self._shares[:, None]
        exposures = self._exposures[:, None]
        expected = (self.outcomes.held_out + self.bias[self.domains.of_sample]).clip(0, 1)
        # Were a row's 0 a 1, its part of the variance would grow by this much.
        change = exposures * (1 - 2 * expected)
        down = ratio(self.sums(-change * observed), self.sums(shares * observed))
        up = ratio(self.sums(change * (1 - observed)), self.sums(shares * (1 - observed)))
        among_classes = max(np.sqrt(2 / max(self.outcomes.classes, 2)), LEAST_OF_ALLOWANCE)
        down *= among_classes * (UNSEEN_MISTAKES + UNSEEN_CLASS / (1 + self.sums(1 - observed)))
        up *= among_classes * (UNSEEN_MISTAKES + UNSEEN_CLASS / (1 + self.sums(observed)))

        # The mistakes that were drawn get Wilson's allowance in full, as far as they lean one way.
        deviations = self._errors - self.bias[self.domains.of_sample]
        squares = exposures * deviations**2
        skew = ratio(self.sums(squares * deviations * shares), self.sums(squares) + self.noise_factor**2 / 2)
        return np.maximum(down, -skew), np.maximum(up, skew)

    def _number_growths(self) -> tuple[np.ndarray, np.ndarray]:
        observed = self.outcomes.observed
        # Where most labels are 0, a model that found the few others may still have missed more of their size.
        usual_share = np.unique(observed, return_counts=True)[1].max() / len(observed)
        skews = np.stack([SKEW_ALLOWANCE * self._skew(self._errors), usual_share**2 * self._skew(observed)])
        return -self.noise_factor * skews.min(axis=0).clip(max=0), self.noise_factor * skews.max(axis=0).clip(0)

    def _skew(self, values: np.ndarray) -> np.ndarray:
        """(C,): the third moment over the second, among all labelled rows."""
        weights = self.sample.represented + TINY
        deviations = values - np.average(values, axis=0, weights=weights)
        return ratio(weights**2 @ deviations**3, weights**2 @ deviations**2)
