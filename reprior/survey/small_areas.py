"""Segments borrow from one another as far as they agree, by Fay and Herriot's model for small areas.

A segment's mean differs from what the whole suggests for it by a random effect. The effects' size is learned from all
segments. They have a heavy tail, so a segment that plainly differs keeps its own estimate.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit, logsumexp, softmax

from reprior.numerics.weighted import Z_95, ratio
from reprior.survey.direct import TINY, Direct
from reprior.survey.estimate import Estimate

# The effects' standard deviation, in log-odds, or for a number in standard deviations of a row's error. Each is
# equally likely at first, so two or three segments borrow little.
SPREADS = np.geomspace(0.2, 3, 8)
# The heavy tail: some segments' effects are so many times larger, and some segments are unlike all the others.
TAIL_FACTOR = 3
OUTLIER_SPREAD = 5
TAIL_CHANCES = np.array([0.86, 0.07, 0.07])
# However well the others agree, a segment's interval holds its own labels' estimate and so many standard errors.
# They are more the further it was moved from that estimate.
OWN_ERRORS = 0.1
# A noisy judge understates the differences between segments, so the truth may stretch them by this share.
STRETCHES = np.linspace(-1, 1.5, 6)
STRETCH_SPREAD = 0.7
# An effect moves even a share near 0 or 1 as much as it would move one of this size.
LEAST_SHARE = 0.01
# A share near a half moves by half a row's standard deviation for an effect of 1, and so does a number's mean.
NUMBER_SCALE = 0.5
# Some of a direct estimate's variance always comes from the labelled rows.
MOST_SCATTER = 0.9
# Segments times outcomes that are worked on at once, which bounds the memory.
BATCH_CELLS = 10_000


@dataclass(frozen=True)
class Pooled:
    """`whole` has one domain, and `parts` has the segments. Arrays are (S, C), and about unlabelled rows."""

    whole: Direct
    parts: Direct
    # (1, C): the whole's estimate, to which the segments' add up.
    whole_value: np.ndarray

    @cached_property
    def estimate(self) -> Estimate:
        own = self.parts.estimate
        centre, deviation_variance = self._posterior
        kept = self._kept
        common = self._sensitivity * (1 - kept)
        whole = self.whole.estimate
        variance = kept**2 * own.variance + common**2 * whole.variance + 2 * kept * common * self._with_whole
        variance += (deviation_variance - kept**2 * self._deviation_variance).clip(0)
        pooled = replace(
            own,
            centre=centre,
            variance=variance.clip(0),
            growth_down=kept * own.growth_down + common * whole.growth_down,
            growth_up=kept * own.growth_up + common * whole.growth_up,
            curvature=kept * own.curvature,
        )
        errors = (OWN_ERRORS + ratio((own.value - pooled.value) ** 2, own.variance)).clip(max=Z_95)
        low, high = (np.where(self.parts.is_sampled, own.quantile(side * errors), pooled.value) for side in (-1, 1))
        return pooled.reaching(low, high)

    def correlation(self, first: int, second: int) -> np.ndarray:
        """(C,): between two segments' errors. Rows that were drawn together, such as one item's, make it positive."""
        errors = []
        for segment in (first, second):
            own = self.parts.influences * (self.parts.domains.of_sample == segment)[:, None]
            common = self._sensitivity[segment] * (1 - self._kept[segment])
            errors.append(self.parts.by_cluster(self._kept[segment] * own + common * self.whole.influences))
        # The model's part of a variance knows no clusters, so it must not dilute what the labels show.
        pair = [first, second]
        variances = self.estimate.variance[pair] - self._kept[pair] ** 2 * self.parts.modelled_variance[pair]
        return ((errors[0] * errors[1]).sum(axis=0) / np.sqrt(variances.prod(axis=0).clip(TINY**3))).clip(-0.9, 0.9)

    @cached_property
    def _shares(self) -> np.ndarray:
        """(S, 1): of the unlabelled weight."""
        unlabeled = self.parts.domains.unlabeled[:, None]
        return unlabeled / max(unlabeled.sum(), TINY)

    @cached_property
    def _sensitivity(self) -> np.ndarray:
        """How far a segment's mean moves when the whole's does."""
        scales = self._scales(self._suggested(0))
        return scales / (self._shares * scales).sum(axis=0).clip(TINY**2)

    @cached_property
    def _with_whole(self) -> np.ndarray:
        """The covariance of a segment's direct estimate and the whole's."""
        observed = self.parts.covariance(self.parts.influences, self.whole.by_cluster(self.whole.influences))
        return observed + self._shares * self.parts.modelled_variance

    @cached_property
    def _deviation_variance(self) -> np.ndarray:
        """Of a segment's direct estimate, less what it has in common with the whole's."""
        own = self.parts.estimate.variance
        sensitivity = self._sensitivity
        return (own - 2 * sensitivity * self._with_whole + sensitivity**2 * self.whole.estimate.variance).clip(0)

    @cached_property
    def _kept(self) -> np.ndarray:
        """The share of its own error that a segment's estimate keeps."""
        _, variance = self._posterior
        return np.sqrt(variance / self._deviation_variance.clip(TINY**2)).clip(max=1) * self.parts.is_sampled

    @cached_property
    def _posterior(self) -> tuple[np.ndarray, np.ndarray]:
        """Each segment's mean, and its variance given the whole's."""
        suggested = np.stack([self._suggested(stretch) for stretch in STRETCHES])
        _, segments, outcomes = suggested.shape
        if not outcomes:
            return suggested[0], suggested[0]
        batches = np.array_split(np.arange(outcomes), min(segments * outcomes // BATCH_CELLS + 1, outcomes))
        moments = [self._moments(suggested[..., columns][:, None, None], columns) for columns in batches]
        means, variances = np.concatenate(moments, axis=-1)
        # The segments add up to the whole.
        return means + self._sensitivity * (self.whole_value - (self._shares * means).sum(axis=0)), variances

    def _moments(self, suggested: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of some outcomes. The axes are those of the stretch, the spread, the tail, the segment and the outcome."""
        own = self.parts.estimate[:, columns]
        own_variance = self._deviation_variance[:, columns]
        is_sampled = self.parts.is_sampled
        domains = self.parts.domains
        spreads = np.array([(spread, TAIL_FACTOR * spread, OUTLIER_SPREAD) for spread in SPREADS])[..., None, None]
        effect = (spreads * self._scales(suggested)) ** 2 * (1 - self._shares)

        # The direct estimate's variance is taken where the model suggests that the truth lies.
        gap = own.centre - suggested
        growth = np.where(gap > 0, own.growth_down, own.growth_up)
        noise = own_variance + (growth * np.abs(gap) - own.curvature * gap**2).clip(-own_variance / 2)
        # Even with no effect, the unlabelled rows' own outcomes would scatter about their expectation.
        scatter = ratio(domains.squares, domains.unlabeled**2)[:, None] * self._row_variances(suggested)
        scatter = np.where(is_sampled, np.minimum(scatter, MOST_SCATTER * noise), scatter)
        gap_variance = (effect + noise - scatter).clip(TINY**2)

        trust = effect / gap_variance * is_sampled
        means = suggested + trust * gap
        variances = (1 - trust) * effect + scatter
        variances = np.where(is_sampled, variances * ratio(own_variance, noise), variances)
        chances = _chances(gap, gap_variance, is_sampled)
        mean = (chances * means).sum(axis=(0, 1, 2))
        return mean, (chances * (variances + (means - mean) ** 2)).sum(axis=(0, 1, 2))

    def _suggested(self, stretch: float) -> np.ndarray:
        """The model's mean for each segment, moved so that together they give the whole's estimate."""
        modelled = self.parts.domains.predicted
        whole = self.whole_value
        if not self.parts.outcomes.is_share:
            return whole + (1 + stretch) * (modelled - self.whole.domains.predicted)
        scores = (1 + stretch) * logit(modelled.clip(1e-4, 1 - 1e-4))
        wanted = logit(whole.clip(1e-4, 1 - 1e-4))
        for _ in range(5):
            scores = scores + wanted - logit((self._shares * expit(scores)).sum(axis=0).clip(1e-9, 1 - 1e-9))
        return expit(scores)

    def _scales(self, means: np.ndarray) -> np.ndarray:
        """How far an effect of 1 moves a mean."""
        if self.parts.outcomes.is_share:
            return means * (1 - means) + LEAST_SHARE
        return NUMBER_SCALE * np.sqrt(self._row_variances(means))

    def _row_variances(self, means: np.ndarray) -> np.ndarray:
        if self.parts.outcomes.is_share:
            return means * (1 - means)
        return np.broadcast_to(self.parts.row_variances.mean(axis=0), means.shape)


def _chances(gaps: np.ndarray, variances: np.ndarray, is_sampled: np.ndarray) -> np.ndarray:
    """The posterior of the stretch and the spread, which all segments share, and of each segment's tail."""
    log_likelihoods = np.where(is_sampled, -(gaps**2 / variances + np.log(variances)) / 2, 0)
    log_likelihoods += np.log(TAIL_CHANCES)[:, None, None]
    # The gaps sum to 0, so they hold one observation less than there are segments.
    count = max(is_sampled.sum(), 1)
    log_evidence = logsumexp(log_likelihoods, axis=2).sum(axis=2) * (count - 1) / count
    log_evidence -= (STRETCHES[:, None, None] / STRETCH_SPREAD) ** 2 / 2
    return softmax(log_evidence, axis=(0, 1))[:, :, None, None] * softmax(log_likelihoods, axis=2)
