"""The mean of some outcomes over all the audited rows, and over each segment."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reprior.audit.frame import Split
from reprior.numerics.weighted import Z_95, ratio
from reprior.survey.direct import Direct, Outcomes, Sample
from reprior.survey.estimate import Estimate, difference_interval
from reprior.survey.small_areas import Pooled

# A job's own figure counts as if its interval were this many times wider, since labels are trusted more than it is.
JOB_DISTRUST = 2


@dataclass(frozen=True)
class Means:
    """Figures for C outcomes. The intervals of the whole rest on the draw alone."""

    split: Split
    sample: Sample
    outcomes: Outcomes
    predicted: np.ndarray  # (others, C): by the working model
    # (C,) and (C, 2): what a job said of the same figures.
    claimed: tuple[np.ndarray, np.ndarray] | None = None

    @cached_property
    def whole(self) -> Estimate:
        """(1, C). `whole_values` may lie beside its centre."""
        return self._whole.of_all_rows(self._whole.estimate)

    @cached_property
    def whole_values(self) -> np.ndarray:
        """(1, C)."""
        return self._whole.of_all_rows(replace(self._whole.estimate, centre=self._unlabeled_values)).value

    @cached_property
    def segments(self) -> Estimate:
        """(S, C)."""
        return self._pooled.parts.of_all_rows(self._pooled.estimate)

    @cached_property
    def direct_segments(self) -> Estimate:
        """(S, C), each from its own labels alone."""
        return self._pooled.parts.of_all_rows(self._pooled.parts.estimate)

    @property
    def has_spread(self) -> bool:
        """False where the labels cannot show how far off a number's mean may be."""
        is_all_labelled = not self._whole.domains.unlabeled.any()
        return is_all_labelled or bool(self._whole.is_sampled.all() and self._whole.estimate.variance.all())

    def difference(self, first: int, second: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One segment less another, (C,), and its intervals among these rows and for the rates behind them."""
        pair = self.segments[[first, second]]
        of_first, of_second = np.abs(pair.interval - pair.value[..., None])
        difference = pair.value[0] - pair.value[1]
        interval = difference_interval(difference, of_first, of_second, self._pooled.correlation(first, second))
        of_rows = Z_95**2 * self._variance_of_rows(first, second)
        widened = np.sqrt((interval - difference[:, None]) ** 2 + of_rows[:, None])
        return difference, interval, difference[:, None] + [-1, 1] * widened

    @cached_property
    def _whole(self) -> Direct:
        return Direct(self.sample, self.outcomes, self.split.domains(self.split.frame.whole, self.predicted))

    @cached_property
    def _pooled(self) -> Pooled:
        segments = self.split.frame.segments
        assert segments is not None
        parts = Direct(self.sample, self.outcomes, self.split.domains(segments, self.predicted))
        return Pooled(self._whole, parts, self._unlabeled_values)

    @cached_property
    def _unlabeled_values(self) -> np.ndarray:
        """A job's figures are steadier than the labels' own, and count as far as the two agree within chance."""
        estimate = self._whole.estimate
        if self.split.frame.population.job is None:
            return estimate.value
        low, high = np.moveaxis(estimate.interval, -1, 0)
        modelled = self._whole.domains.predicted
        gap = estimate.value - modelled
        noise = np.minimum(high - low, 1e100) / 2 / Z_95
        values = modelled + gap * ratio(gap**2, gap**2 + noise**2 / 2)
        if self.claimed is not None:
            claimed, interval = self.claimed
            error = JOB_DISTRUST * np.ptp(interval, axis=1) / 2 / Z_95
            gap = claimed - values
            values = values + gap * ratio(estimate.variance, estimate.variance + error**2 + gap**2 / 4)
        return values.clip(low, high)

    def _variance_of_rows(self, first: int, second: int) -> np.ndarray:
        """(C,): what the difference would vary by, were all the rows drawn anew."""
        parts = self._pooled.parts
        domains = parts.domains
        signs = 1.0 * (domains.of_sample == first) - (domains.of_sample == second)
        scales = signs * ratio(self.sample.weights, domains.weights[domains.of_sample]) / np.sqrt(self.sample.chances)
        deviations = self.outcomes.observed - self.segments.value[domains.of_sample]
        groups = self.split.frame.population.groups
        units = self.split.labelled if groups is None else groups[self.split.labelled]
        paired = replace(parts, sample=replace(self.sample, clusters=np.unique(units, return_inverse=True)[1]))
        return np.square(paired.by_cluster(scales[:, None] * deviations)).sum(axis=0)
