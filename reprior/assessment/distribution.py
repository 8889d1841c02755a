"""The mean and the quantiles of a label that has an order."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from reprior.assessment.outputs import ClassifierOutputs, NumericOutputs
from reprior.assessment.summaries import by_level, describe
from reprior.core.decisions import predicted_values
from reprior.core.ordered import LEVELS, Distribution, LabelScale, TargetDistribution, ValueErrors
from reprior.estimators.scores import Scores
from reprior.inference.figure import Figure
from reprior.inference.posterior import Posterior
from reprior.inference.shapes import smoothed
from reprior.numerics.weighted import reweighted_to, weighted_quantiles


def logistic_slope(deviation: float) -> float:
    """The slope of the logistic curve whose distribution has this standard deviation."""
    return np.pi / np.sqrt(3) / deviation


def smooth_weights(
    values: np.ndarray, scale: LabelScale, prior: np.ndarray, assumed: np.ndarray, rows: float
) -> np.ndarray:
    """An importance weight for each of a source's labels, with a mean of 1.

    They follow a smooth curve through the bins' ratios of `prior` to `assumed`. The target has this many `rows`.
    """
    known = assumed > 0
    positions = np.array(scale.positions)[known]
    prior = prior[known].clip(0.1 / rows)
    assumed = assumed[known]
    # Both sides' proportions are those of a sample.
    variances = 1 / (rows * prior + 1) + 1 / (len(values) * assumed + 1)
    log_ratios = smoothed(np.log(prior / assumed), variances, positions, assumed)
    weights = np.exp(np.interp(values, positions, log_ratios))
    return weights / weights.mean()


@dataclass(frozen=True)
class OrderedLabel:
    """A job's calibrated scores, read as values of its label."""

    scale: LabelScale
    scores: Scores
    numbers: NumericOutputs | None  # None for grades
    _sources: dict[bytes, "ShiftedSource"] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, outputs: ClassifierOutputs) -> Self | None:
        """None for classes that have no order."""
        return None if outputs.scale is None else cls(outputs.scale, outputs.best_scores, outputs.numbers)

    @cached_property
    def positions(self) -> np.ndarray:
        return np.array(self.scale.positions)

    @cached_property
    def labels(self) -> np.ndarray:
        """(n,): the source's labels, as numbers."""
        return self.numbers.labels if self.numbers else self.positions[self.scores.labels]

    @cached_property
    def unadapted_values(self) -> np.ndarray:
        """(n,): the source's held-out predictions before any correction."""
        assert self.numbers is not None
        probabilities = softmax(self.scores.source.astype(float), axis=1)
        return predicted_values(self.scale, probabilities, self.numbers.source_offsets)

    def under(self, prior: np.ndarray) -> "ShiftedSource":
        """Several figures ask for the same prior, and so share its weights and predictions."""
        return self._sources.setdefault(prior.tobytes(), ShiftedSource(self, prior))

    def estimated(self, posterior: Posterior) -> TargetDistribution:
        distribution = self.under(posterior.estimate).distribution
        mean = self._mean_number(posterior) if self.numbers else self._mean_grade(posterior)
        return TargetDistribution(
            **dict(distribution) | {"mean": mean.estimate},
            mean_interval=mean.interval.tolist(),
            quantile_intervals=by_level(self._quantile_intervals(posterior)),
        )

    def value_errors(self, posterior: Posterior) -> ValueErrors:
        """The errors to expect on the target, from the held-out source rows that stand for it."""
        source = self.under(posterior.estimate)
        adapted_values = self.under(posterior.model_prior).values
        return ValueErrors(adapted=source.error_of(adapted_values), unadapted=source.error_of(self.unadapted_values))

    def _mean_grade(self, posterior: Posterior) -> Figure:
        shares = posterior.shares
        margin = shares.margin * np.diff(self.positions).min()
        limits = (self.scale.lowest, self.scale.highest)
        return Figure(shares.estimate @ self.positions, shares.draws @ self.positions, shares.weights, margin, limits)

    def _mean_number(self, posterior: Posterior) -> Figure:
        """The mean prediction, plus the mean error that the reweighted source shows. Bins do not blur it."""
        assert self.numbers is not None
        prior = posterior.expected
        source = self.under(prior)
        target_probabilities = softmax(self.scores.target.mean(axis=0) + self.scores.log_weights(prior), axis=1)
        target_values = predicted_values(self.scale, target_probabilities, self.numbers.target_offsets)
        errors = self.labels - source.values
        estimate = self.scores.target_mean(target_values) + source.weights @ errors

        # The draws know a row's label only by its bin. They are rescaled to the error that the values really have.
        centred = self.positions - prior @ self.positions
        row_variances = source.probabilities @ centred**2 - (source.probabilities @ centred) ** 2
        binned_variance = source.weights @ row_variances + 1e-9 * prior @ centred**2
        factor = np.sqrt(source.weights @ errors**2 / binned_variance)
        shares = posterior.shares
        draws = estimate + factor * (shares.draws - shares.estimate) @ centred
        return Figure(estimate, draws, shares.weights, limits=(min(self.scale.floor, estimate), np.inf))

    def _quantile_intervals(self, posterior: Posterior) -> np.ndarray:
        """(levels, 2). A draw's quantile is the estimated distribution's, at the same place in the same class."""
        shares = posterior.shares
        levels = np.array(LEVELS)
        cumulative = shares.draws.cumsum(axis=1)
        # By draw and level: the class that holds the quantile, and the share of that class that lies above it.
        classes = (cumulative[:, None, :-1] < levels[:, None]).sum(axis=2)
        class_shares = np.take_along_axis(shares.draws, classes, axis=1) + 1e-12
        above = (np.take_along_axis(cumulative, classes, axis=1) - levels) / class_shares
        if self.numbers:  # Within its bin, a quantile is known from that bin's rows alone.
            variances = (1 / (class_shares * self.scores.target_size + 1) + 1 / self.scores.class_sizes[classes]) / 4
            above += posterior.noise("quantiles", len(levels)) * np.sqrt(variances)
        drawn_levels = shares.estimate.cumsum()[classes] - above * shares.estimate[classes]
        level_bounds = Figure(levels, drawn_levels, shares.weights).interval
        return weighted_quantiles(self.labels, self.under(posterior.estimate).weights, level_bounds)


@dataclass(frozen=True)
class ShiftedSource:
    """The held-out source rows, made to stand for a target with this prior."""

    label: OrderedLabel
    prior: np.ndarray

    @cached_property
    def weights(self) -> np.ndarray:
        """(n,), with a sum of 1. For a number they vary within each bin too."""
        label = self.label
        weights = label.scores.weights
        if label.numbers:
            rows = max(label.scores.population_sample_size, 1)
            weights = weights * smooth_weights(label.labels, label.scale, self.prior, label.scores.source_prior, rows)
        return reweighted_to(self.prior, label.scores.labels, weights)

    @cached_property
    def probabilities(self) -> np.ndarray:
        scores = self.label.scores
        return softmax(scores.source.astype(float) + scores.log_weights(self.prior), axis=1)

    @cached_property
    def values(self) -> np.ndarray:
        """(n,): the predictions of a model that assumes the prior."""
        assert self.label.numbers is not None
        return predicted_values(self.label.scale, self.probabilities, self.label.numbers.source_offsets)

    @property
    def distribution(self) -> Distribution:
        return describe(self.label.labels, self.weights)

    def error_of(self, values: np.ndarray) -> float:
        """The root mean squared error of these predictions."""
        return np.sqrt(self.weights @ (self.label.labels - values) ** 2)
