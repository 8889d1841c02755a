"""The mean and the quantiles of a label that has an order. docs/ordered-labels.md explains the formulas."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax, stdtrit

from reprior.assessment.correction import CLEAR_DRIFT, Corrected
from reprior.assessment.outputs import NumericOutputs
from reprior.core.decisions import predicted_values
from reprior.core.ordered import LEVELS, Distribution, LabelScale, TargetDistribution, ValueErrors
from reprior.estimators.scores import Estimate, Scores
from reprior.estimators.shrinkage import multinomial
from reprior.estimators.smooth import sampling_variance, smoothed
from reprior.estimators.uncertainty import INFLATION, Z_95

# What drift adds to each side of the mean's interval: this share of the predictions' error on one row, and this share
# of how far the predictions have moved.
BY_ROW_ERROR, BY_MOVE = 0.6, 0.4
# The default reach counts as this many domains.
DEFAULT_SAY = 2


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
    positions, known = np.array(scale.positions)[assumed > 0], assumed > 0
    prior, assumed = prior[known].clip(0.1 / rows), assumed[known]
    variances = sampling_variance(prior, rows, assumed * len(values))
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

    def estimated(self, found: Estimate, corrected: Corrected) -> TargetDistribution:
        weights = self._weights(corrected.prior)
        described, reach = describe(self.labels, weights), np.full(2, self._sampling_reach(found, corrected))
        mean = self._mean(corrected.model_prior) if self.numbers else described.mean
        drift = self._drift_reach(found, corrected) if corrected.rule else np.zeros(2)
        return TargetDistribution(
            **dict(described) | {"mean": mean},
            mean_interval=tuple(self._bounded(mean + np.hypot(reach, drift) * [-1, 1], mean)),
            quantile_intervals=by_level(self._quantile_intervals(found, corrected, weights, drift)),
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
        scores, weights = self.scores, self.scores.weights
        if self.numbers:
            weights = weights * smooth_weights(
                self.labels, self.scale, prior, scores.source_prior, max(scores.draws, 1)
            )
        return weights * (prior / np.bincount(scores.labels, weights))[scores.labels]

    def _mean(self, model_prior: np.ndarray) -> float:
        """The mean prediction, plus the mean error that the reweighted source shows. Bins do not blur it."""
        errors = self.labels - self.source_values(model_prior)
        return float(self.target_values(model_prior).mean() + self._weights(model_prior) @ errors)

    def _sampling_reach(self, found: Estimate, corrected: Corrected) -> float:
        scores, prior = self.scores, corrected.prior
        errors = self.labels - self.source_values(corrected.model_prior)
        means, squares = scores.class_averager @ errors, scores.class_averager @ errors**2
        if corrected.summary.strength == 0:
            return float(Z_95 * np.sqrt(INFLATION * prior @ squares * self._per_row))
        covariance = self._covariance(found, corrected)
        if not self.numbers:
            return float(
                Z_95 * np.sqrt(max(self._positions @ covariance @ self._positions, 0) + scores.target_size**-2)
            )
        within = (prior / scores.target_size + prior**2 / scores.class_sizes) @ (squares - means**2).clip(0)
        # Chance among the predictions moves both parts the same way, so they add up in full.
        return float(Z_95 * (np.sqrt(max(means @ covariance @ means, 0)) + np.sqrt(INFLATION * within)))

    def _covariance(self, found: Estimate, corrected: Corrected) -> np.ndarray:
        """With no correction, no noise is magnified."""
        assert found.covariance is not None
        return found.covariance if corrected.summary.strength else multinomial(corrected.prior) * self._per_row

    @property
    def _per_row(self) -> float:
        return 1 / self.scores.target_size + 1 / self.scores.class_sizes.sum()

    def _drift_reach(self, found: Estimate, corrected: Corrected) -> np.ndarray:
        """Below and above the mean."""
        assert corrected.rule is not None
        before, unadapted = self.source_values(None), self.target_values(None).mean()
        row_error = np.sqrt(np.average((self.labels - before) ** 2, weights=self.scores.weights))
        move = abs(unadapted - np.average(before, weights=self.scores.weights))
        usual = (BY_ROW_ERROR * row_error + BY_MOVE * move) * np.clip(corrected.drift / CLEAR_DRIFT, 0.2, 1)
        if misses := corrected.rule.mean_errors:
            shown = stdtrit(len(misses) + DEFAULT_SAY, 0.975) ** 2 * np.square(misses).sum()
            usual = np.sqrt((shown + DEFAULT_SAY * usual**2) / (len(misses) + DEFAULT_SAY))
        # Either end of the correction may be the right one.
        ends = (
            np.array([found.prior, [*corrected.summary.unadapted_prior.values()]]) - corrected.prior
        ) @ self._positions
        return np.hypot(usual, [min(ends.min(), 0), max(ends.max(), 0)])

    def _quantile_intervals(
        self, found: Estimate, corrected: Corrected, weights: np.ndarray, drift: np.ndarray
    ) -> np.ndarray:
        """(levels, 2): where a band around the distribution function crosses each level."""
        prior, scores, levels = corrected.prior, self.scores, np.array(LEVELS)
        below = np.tril(np.ones((len(prior), len(prior))))
        at_edges = np.einsum("ij,jk,ik->i", below, self._covariance(found, corrected), below).clip(0)
        variances = np.interp(levels, prior.cumsum()[:-1], at_edges[:-1])
        if self.numbers:  # Within its bin, a quantile is known from that bin's rows alone.
            own = prior.cumsum().searchsorted(levels).clip(max=len(prior) - 1)
            variances += (prior / scores.target_size + prior**2 / scores.class_sizes)[own] / 4
        middles = weighted_quantiles(self.labels, weights, levels)[:, None]
        ends = weighted_quantiles(self.labels, weights, levels[:, None] + Z_95 * np.sqrt(variances)[:, None] * [-1, 1])
        ends = self._bounded(middles + np.hypot(ends - middles, drift) * [-1, 1], middles)
        return ends if self.numbers else ends.round()

    def _bounded(self, ends: np.ndarray, middle: np.ndarray | float) -> np.ndarray:
        """Grades end at the first and the last, and a label that was never negative at 0."""
        return ends.clip(np.minimum(self.scale.floor, middle), np.inf if self.numbers else self.scale.highest)


def weighted_quantiles(values: np.ndarray, weights: np.ndarray, levels: np.ndarray | tuple[float, ...]) -> np.ndarray:
    return np.quantile(values, np.clip(levels, 0, 1), weights=weights, method="inverted_cdf")
