"""Learn a model's error from the labels, period by period, with a Kalman filter for each of a few hypotheses.

A figure's truth is the model's claim, plus a level, plus a slope times the claim's move, plus noise. The level wanders,
and now and then it jumps. The hypotheses say how large the error is, and how much of it lasts. The labels weigh them.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

from reprior.numerics.weighted import ratio
from reprior.series.scales import Scale

# The error's size, as a multiple of what the job allows for, and the share of its variance that lasts.
SIZES = {0.35: 0.5, 0.8: 0.37, 2: 0.11, 5: 0.02}
LASTING_SHARES = (0.35, 0.75, 0.98)
# What a job allows for is drawn this far towards the usual error, since it is a guess too.
USUAL_ERROR = 0.15
TEMPERING = 0.4
# The level moves by this share of the noise's variance in each period.
WANDERING = 0.15
JUMP_CHANCE = 0.03
JUMP_SIZE = 0.35
SLOPE_SPREAD = 0.5
# Where a model is sure of every row, a bias in its log-odds moves no share. This much of the level still counts.
LEAST_SENSITIVITY = 0.1
# What labels have shown of the hypotheses, and of their own noise, fades by these factors in each period.
EVIDENCE_KEPT = 0.97
NOISE_KEPT = 0.85
# The first guess at the labels' noise, and the earlier periods' figure for it, count as this much label variance. A
# label with even odds has a quarter.
FIRST_NOISE_WEIGHT = 0.25
EARLIER_NOISE_WEIGHT = 6
# Labels that speak for no other row have an endless variance, which says nothing of the next period's.
MOST_NOISE = 100
LEAST_VARIANCE = 1e-7
BISECTIONS = 14
RESUMABLE_PERIODS = 4

_SIZES = np.repeat(list(SIZES), len(LASTING_SHARES))[:, None]
_LASTING = np.tile(LASTING_SHARES, len(SIZES))[:, None]
_LOG_PRIORS = np.log(np.repeat(list(SIZES.values()), len(LASTING_SHARES)) / len(LASTING_SHARES))[:, None]
_JUMP_VARIANCES = np.array([0, JUMP_SIZE**2])[:, None, None]
_LOG_JUMP_PRIORS = np.log([1 - JUMP_CHANCE, JUMP_CHANCE])[:, None, None]
# The state holds the level, the slope, and then the figures of the periods that are remembered.
_LEVEL = 0
_SLOPE = 1


class Step(NamedTuple):
    """One period's evidence on F figures. Each array is (F,)."""

    claims: np.ndarray
    # The standard error that the job allows for, on the scale. It is NaN for the claim of judges, who allow for none.
    errors: np.ndarray
    # How far the figure moves with the model's log-odds, on the scale.
    sensitivities: np.ndarray
    # The variance that comes from which labels the rows happen to have, on the scale.
    row_noise: np.ndarray
    # The share of its error's variance that the model has in common with the period before. 0 starts afresh.
    kinship: np.ndarray
    # The labels' direct estimate, its variance, and what that would be for labels with a variance of 1.
    observed: np.ndarray
    variances: np.ndarray
    noise_factors: np.ndarray
    labels: np.ndarray


class Mixture(NamedTuple):
    """Arrays are (components, F). A component is worth so many random `labels` with this mean."""

    chances: np.ndarray
    values: np.ndarray
    labels: np.ndarray

    def summary(self, scale: Scale) -> np.ndarray:
        """(3, F): the median, and the ends of the 95% interval."""
        padding = scale.padding(self.values, self.labels)
        centres = scale.position(np.stack([self.values, self.values - padding, self.values + padding]))
        precisions = np.sqrt(self.labels)
        levels = np.array([0.5, 0.025, 0.975])[:, None]
        low = (centres - 2 / precisions).min(axis=1)
        span = (centres + 2 / precisions).max(axis=1) - low
        for _ in range(BISECTIONS):
            span = span / 2
            below = (self.chances * ndtr(((low + span)[:, None] - centres) * precisions)).sum(axis=1)
            low = low + span * (below < levels)
        median, lowest, highest = scale.value(low + span / 2)
        return np.stack([median, np.minimum(lowest, median), np.maximum(highest, median)])


@dataclass(frozen=True)
class Belief:
    """What is known after one period."""

    before_labels: Mixture
    after_labels: Mixture
    # (F,), from 0 to 1: how far the earlier labels overrule the period's own figures, without its labels and with them.
    trust_before: np.ndarray
    trust: np.ndarray
    # (F,): the variance of one label about the model, as a share of its whole variance.
    noise_shares: np.ndarray
    # The periods that are remembered, this one last, and the moments of their positions.
    periods: list[int]
    means: np.ndarray  # (F, periods)
    covariances: np.ndarray  # (F, periods, periods)
    # For the last few periods: the filter as it then was, to go on from.
    state: "_Filter | None" = None

    def revised(self, period: int) -> np.ndarray:
        """(F,): a period's position, in the light of all labels so far."""
        return self.means[:, self.periods.index(period)]

    def correlation(self, period: int) -> np.ndarray:
        """(F,): of that period's error with this one's."""
        other = self.periods.index(period)
        spreads = np.sqrt(self.covariances[:, other, other] * self.covariances[:, -1, -1])
        return ratio(self.covariances[:, other, -1], spreads)


def beliefs(
    steps: list[Step], scale: Scale, remembered: range = range(0), after: Belief | None = None
) -> Iterator[Belief]:
    """One for each period. It knows of that period, of the one before, and of those that are `remembered`.

    The steps are those of all the periods, or of those `after` a belief that has its state.
    """
    state = copy(after.state) if after and after.state else _Filter(scale, len(steps[0].claims))
    start = state.periods[-1] + 1 if state.periods else 0
    for period, step in enumerate(steps, start):
        state.forget_all_but([earlier for earlier in state.periods if earlier in remembered or earlier == period - 1])
        belief = state.advance(period, step)
        is_recent = period >= start + len(steps) - RESUMABLE_PERIODS
        yield replace(belief, state=copy(state)) if is_recent else belief


class _Filter:
    """Arrays are (F,), or (H, F) and then the state's axes. Each step makes new ones, so a `Belief` stays as it is."""

    def __init__(self, scale: Scale, figures: int) -> None:
        self.scale = scale
        self.periods: list[int] = []
        self.means = np.zeros((len(_SIZES), figures, 2))
        self.covariances = np.zeros((len(_SIZES), figures, 2, 2))
        self.log_evidence = np.zeros((len(_SIZES), figures))
        # How many random labels the earlier ones are worth, and how much better than the jobs they were foreseen.
        self.labels = np.zeros(figures)
        self.log_gain = np.zeros(figures)
        # The sums of the labels' variance about the model, and of their whole variance.
        self.noise_sums = np.zeros((2, figures))
        # Since the last fresh start: the first claim's position, and the largest error and sensitivity.
        self.origin = np.zeros(figures)
        self.largest_error = np.zeros(figures)
        self.largest_sensitivity = np.zeros(figures)

    def forget_all_but(self, periods: list[int]) -> None:
        kept = [_LEVEL, _SLOPE, *(2 + self.periods.index(period) for period in periods)]
        self.means = self.means[..., kept]
        self.covariances = self.covariances[..., kept, :][..., kept]
        self.periods = periods

    def advance(self, period: int, step: Step) -> Belief:
        is_judged = np.isnan(step.errors)
        stated = np.where(is_judged, USUAL_ERROR, step.errors).clip(np.sqrt(LEAST_VARIANCE))
        errors = stated ** (1 - TEMPERING) * USUAL_ERROR**TEMPERING
        self._pass_time(step, errors, is_judged)
        means, covariances = self._with_period(step, errors, is_judged)
        self.periods = [*self.periods, period]
        trust_before = self._trust(stated)

        noise_shares = self._noise_shares(step)
        label_worth = (step.labels > 0) / (step.noise_factors * noise_shares).clip(LEAST_VARIANCE)
        log_priors = _LOG_JUMP_PRIORS + _LOG_PRIORS + self.log_evidence
        prior = self._mixture(log_priors, self.scale.value(means[..., -1]), 1 / covariances[..., -1, -1])
        values, log_likelihoods = self._pool(prior.values, prior.labels, step.observed, label_worth)
        _, log_likelihood_of_job = self._pool(step.claims, 1 / stated**2, step.observed, label_worth)
        gain = np.log((prior.chances * np.exp(log_likelihoods - log_likelihood_of_job.clip(-300))).sum(axis=0) + 1e-300)
        self.log_gain = self.log_gain + np.where(is_judged, 0, gain)

        log_likelihoods = log_likelihoods.reshape(log_priors.shape)
        values = values.reshape(log_priors.shape)
        posterior = self._mixture(log_priors + log_likelihoods, values, 1 / covariances[..., -1, -1] + label_worth)
        self._learn(means, covariances, self.scale.position(values), label_worth, _LOG_JUMP_PRIORS + log_likelihoods)
        trust = self._trust(stated)
        self.labels = self.labels + label_worth
        chances = softmax(_LOG_PRIORS + self.log_evidence, axis=0)
        mean, covariance = _merged(chances, self.means[..., 2:], self.covariances[..., 2:, 2:])
        return Belief(
            before_labels=prior,
            after_labels=posterior,
            trust_before=trust_before,
            trust=trust,
            noise_shares=noise_shares,
            periods=self.periods,
            means=mean,
            covariances=covariance,
        )

    def _pass_time(self, step: Step, errors: np.ndarray, is_judged: np.ndarray) -> None:
        """Let the level wander. Until there are labels, each period starts afresh from its own job."""
        kinship = np.where(self.labels > 0, step.kinship, 0)
        goes_on = kinship > 0
        self.origin = np.where(goes_on, self.origin, self.scale.position(step.claims))
        self.largest_sensitivity = np.maximum(goes_on * self.largest_sensitivity, step.sensitivities)
        self.labels = self.labels * kinship * EVIDENCE_KEPT
        self.log_gain = self.log_gain * kinship * EVIDENCE_KEPT
        self.log_evidence = self.log_evidence * kinship * EVIDENCE_KEPT
        self.noise_sums = self.noise_sums * kinship * NOISE_KEPT

        # A job that allows for more error than any before it has met a drift that the labels know nothing of.
        largest_error = np.maximum(goes_on * self.largest_error, errors)
        fresh = _LASTING * _SIZES**2 * (largest_error**2 - kinship * self.largest_error**2)
        wandered = goes_on * WANDERING * (1 - _LASTING) * (_SIZES * errors) ** 2
        self.largest_error = largest_error
        factors = np.ones(self.means.shape)
        factors[..., :2] = np.sqrt(kinship)[:, None]
        self.means = self.means * factors
        self.covariances = self.covariances * factors[..., None] * factors[..., None, :]
        # Judges say how a figure moves, and nothing of where it stands.
        self.covariances[..., _LEVEL, _LEVEL] += fresh + wandered + is_judged * (1 - kinship)
        self.covariances[..., _SLOPE, _SLOPE] += (1 - kinship) * SLOPE_SPREAD**2

    def _with_period(self, step: Step, errors: np.ndarray, is_judged: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The state with this period's position at its end, without a jump and with one: (2, H, F, ...)."""
        claims = self.scale.position(step.claims)
        reach = ratio(step.sensitivities, self.largest_sensitivity).clip(LEAST_SENSITIVITY)
        moves = reach * (claims - self.origin)
        # A job has allowed for the error of its own move, so the slope may not add much more than that.
        moves = moves / np.hypot(1, ~is_judged * moves / (2 * _SIZES * errors))
        loadings = np.zeros(self.means.shape)
        loadings[..., _LEVEL] = reach
        loadings[..., _SLOPE] = moves
        with_state = np.einsum("hfab,hfb->hfa", self.covariances, loadings)
        noise = np.maximum((1 - _LASTING) * (_SIZES * errors) ** 2, step.row_noise) + LEAST_VARIANCE

        size = self.means.shape[-1] + 1
        means = np.empty((2, *moves.shape, size))
        means[..., :-1] = self.means
        means[..., -1] = claims + (loadings * self.means).sum(axis=-1)
        covariances = np.empty((*means.shape, size))
        covariances[..., :-1, :-1] = self.covariances
        covariances[..., -1, :-1] = with_state
        covariances[..., :-1, -1] = with_state
        covariances[..., -1, -1] = (loadings * with_state).sum(axis=-1) + noise + _JUMP_VARIANCES
        covariances[..., _LEVEL, _LEVEL] += reach**2 * _JUMP_VARIANCES
        covariances[..., _LEVEL, -1] += reach * _JUMP_VARIANCES
        covariances[..., -1, _LEVEL] += reach * _JUMP_VARIANCES
        return means, covariances

    def _noise_shares(self, step: Step) -> np.ndarray:
        """A few labels cannot show their own noise. Weighing them by it would favour those that found no mistake."""
        about_model = ratio(step.variances, step.noise_factors).clip(max=MOST_NOISE * self.scale.largest_variance)
        own = step.labels * np.stack([about_model, self.scale.label_variance(step.observed)])
        own = (step.noise_factors > 0) * own / (4 * self.scale.largest_variance)
        self.noise_sums = self.noise_sums + own
        pooled = (self.noise_sums[0] + FIRST_NOISE_WEIGHT) / (self.noise_sums[1] + FIRST_NOISE_WEIGHT)
        return (own[0] + EARLIER_NOISE_WEIGHT * pooled) / (own[1] + EARLIER_NOISE_WEIGHT)

    def _pool(
        self, values: np.ndarray, worth: np.ndarray, observed: np.ndarray, label_worth: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A belief and the labels as one sample, and the log likelihood of the labels, up to a constant."""
        pooled = self.scale.bounded((worth * values + label_worth * observed) / (worth + label_worth))
        misfit = worth * self.scale.deviance(values, pooled) + label_worth * self.scale.deviance(observed, pooled)
        return pooled, (label_worth > 0) * (-misfit - np.log1p(label_worth / worth) / 2)

    def _learn(
        self,
        means: np.ndarray,
        covariances: np.ndarray,
        positions: np.ndarray,
        label_worth: np.ndarray,
        log_evidence: np.ndarray,
    ) -> None:
        """Kalman's update, after which the states with and without a jump become one."""
        variances = covariances[..., -1, -1]
        gains = covariances[..., -1] / variances[..., None]
        means = means + gains * ((label_worth > 0) * (positions - means[..., -1]))[..., None]
        explained = variances * (1 - 1 / (1 + variances * label_worth))
        covariances = covariances - explained[..., None, None] * gains[..., None] * gains[..., None, :]
        total = np.logaddexp(*log_evidence)
        self.means, self.covariances = _merged(np.exp(log_evidence - total), means, covariances)
        self.log_evidence = self.log_evidence + total

    def _trust(self, stated_errors: np.ndarray) -> np.ndarray:
        """It grows as earlier labels outweigh the job, and as the filter foresees labels better than the jobs do."""
        outweighed = np.log1p(self.labels * stated_errors**2)
        return (self.labels > 0) * -np.expm1(-2 * (outweighed + self.log_gain.clip(0)))

    @staticmethod
    def _mixture(log_chances: np.ndarray, values: np.ndarray, labels: np.ndarray) -> Mixture:
        shape = (-1, log_chances.shape[-1])
        return Mixture(softmax(log_chances.reshape(shape), axis=0), values.reshape(shape), labels.reshape(shape))


def _merged(chances: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The moments of a mixture, whose components lie along the first axis."""
    mean = (chances[..., None] * means).sum(axis=0)
    gaps = means - mean
    return mean, (chances[..., None, None] * (covariances + gaps[..., None] * gaps[..., None, :])).sum(axis=0)
