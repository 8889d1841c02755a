"""The mean and the quantiles of a label that has an order. docs/ordered-labels.md explains the formulas."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from reprior.assessment.outputs import NumericOutputs
from reprior.core.decisions import predicted_values
from reprior.core.ordered import LEVELS, Distribution, LabelScale, TargetDistribution, ValueErrors
from reprior.estimators.scores import Scores
from reprior.inference.figure import Figure
from reprior.inference.posterior import Posterior
from reprior.inference.shapes import smoothed
from reprior.numerics.weighted import reweighted_to, weighted_quantiles


def describe(values: np.ndarray, weights: np.ndarray) -> Distribution:
    mean = np.average(values, weights=weights)
    deviation = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    return Distribution(
        mean=mean, standard_deviation=deviation, quantiles=by_level(weighted_quantiles(values, weights, LEVELS))
    )


def by_level(values: np.ndarray) -> dict:
    return dict(zip(map(str, LEVELS), values.tolist(), strict=True))


def smooth_weights(
    values: np.ndarray, scale: LabelScale, prior: np.ndarray, assumed: np.ndarray, rows: float
) -> np.ndarray:
    """An importance weight for each of a source's labels, with a mean of 1. The target has this many `rows`."""
    positions = np.array(scale.positions)[assumed > 0]
    known = assumed > 0
    prior = prior[known].clip(0.1 / rows)
    assumed = assumed[known]
    # Both sides' proportions are those of a sample.
    variances = 1 / (rows * prior + 1) + 1 / (len(values) * assumed + 1)
    weights = np.exp(np.interp(values, positions, smoothed(np.log(prior / assumed), variances, positions, assumed)))
    return weights / weights.mean()


@dataclass(frozen=True)
class OrderedLabel:
    """A job's calibrated scores, read as values of its label."""

    scale: LabelScale
    scores: Scores
    numbers: NumericOutputs | None

    @cached_property
    def labels(self) -> np.ndarray:
        return self.numbers.labels if self.numbers else self._positions[self.scores.labels]

    def under(self, prior: np.ndarray) -> Distribution:
        return describe(self.labels, self._weights(prior))

    def estimated(self, posterior: Posterior) -> TargetDistribution:
        weights = self._weights(posterior.estimate)
        described = describe(self.labels, weights)
        mean = self._mean(posterior) if self.numbers else self._mean_grade(posterior)
        return TargetDistribution(
            **dict(described) | {"mean": mean.estimate},
            mean_interval=mean.interval.tolist(),
            quantile_intervals=by_level(self._quantile_intervals(posterior, weights)),
        )

    def value_errors(self, model_prior: np.ndarray | None, prior: np.ndarray) -> ValueErrors:
        """On the held-out source rows, weighted to stand for the target."""
        weights = self._weights(prior)
        adapted, unadapted = (
            np.sqrt(weights @ (self.labels - self.source_values(assumed)) ** 2) for assumed in (model_prior, None)
        )
        return ValueErrors(adapted=adapted, unadapted=unadapted)

    def source_values(self, model_prior: np.ndarray | None) -> np.ndarray:
        return self._values(self.scores.source, self.numbers.source_offsets if self.numbers else 0, model_prior)

    def target_values(self, model_prior: np.ndarray | None) -> np.ndarray:
        logits = self.scores.target.mean(axis=0)
        return self._values(logits, self.numbers.target_offsets if self.numbers else 0, model_prior)

    @cached_property
    def _positions(self) -> np.ndarray:
        return np.array(self.scale.positions)

    def _values(self, logits: np.ndarray, offsets: np.ndarray | float, model_prior: np.ndarray | None) -> np.ndarray:
        move = 0 if model_prior is None else self.scores.log_weights(model_prior)
        return predicted_values(self.scale, softmax(logits.astype(float) + move, axis=1), np.asarray(offsets))

    def _weights(self, prior: np.ndarray) -> np.ndarray:
        """They make the source's rows a sample of a target with these proportions, also within each bin."""
        scores = self.scores
        weights = scores.weights
        if self.numbers:
            weights = weights * smooth_weights(
                self.labels, self.scale, prior, scores.source_prior, max(scores.draws, 1)
            )
        return reweighted_to(prior, scores.labels, weights)

    def _mean_grade(self, posterior: Posterior) -> Figure:
        shares = posterior.shares
        step = np.diff(self._positions).min()
        limits = self.scale.lowest, self.scale.highest
        estimate = shares.estimate @ self._positions
        return Figure(estimate, shares.draws @ self._positions, shares.weights, shares.margin * step, limits)

    def _mean(self, posterior: Posterior) -> Figure:
        """The mean prediction, plus the mean error that the reweighted source shows. Bins do not blur it."""
        prior = posterior.expected
        weights = self._weights(prior)
        errors = self.labels - self.source_values(prior)
        estimate = self.target_values(prior).mean() + weights @ errors

        # The draws know a row's label by its bin. They are rescaled to the error that the values really have.
        centred = self._positions - prior @ self._positions
        probabilities = softmax(self.scores.source + self.scores.log_weights(prior), axis=1)
        by_bins = weights @ (probabilities @ centred**2 - (probabilities @ centred) ** 2)
        factor = np.sqrt(weights @ errors**2 / (by_bins + 1e-9 * prior @ centred**2))
        shares = posterior.shares
        draws = estimate + factor * (shares.draws - shares.estimate) @ centred
        return Figure(estimate, draws, shares.weights, limits=(min(self.scale.floor, estimate), np.inf))

    def _quantile_intervals(self, posterior: Posterior, weights: np.ndarray) -> np.ndarray:
        """(levels, 2). A draw's quantile is the estimated distribution's, at the same place in the same class."""
        shares = posterior.shares
        levels = np.array(LEVELS)
        reached = shares.draws.cumsum(axis=1)
        classes = (reached[:, None, :-1] < levels[:, None]).sum(axis=2)
        own_shares = np.take_along_axis(shares.draws, classes, axis=1) + 1e-12
        from_top = (np.take_along_axis(reached, classes, axis=1) - levels) / own_shares
        if self.numbers:  # Within its bin, a quantile is known from that bin's rows alone.
            variances = (1 / (own_shares * self.scores.target_size + 1) + 1 / self.scores.class_sizes[classes]) / 4
            from_top += posterior.noise("quantiles", len(levels)) * np.sqrt(variances)
        places = shares.estimate.cumsum()[classes] - from_top * shares.estimate[classes]
        return weighted_quantiles(self.labels, weights, Figure(levels, places, shares.weights).interval)
