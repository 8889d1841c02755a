"""An audit's estimate, as users get it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from reprior.assessment.summaries import by_class
from reprior.audit.analysis import Analysis
from reprior.audit.direct_estimates import DirectParts, judge_slopes
from reprior.audit.distribution import audited_distribution
from reprior.audit.frame import Partition
from reprior.audit.means import Means
from reprior.audit.notices import estimate_warnings, predictions_name_classes
from reprior.audit.performance import performance
from reprior.audit.votes import agreement
from reprior.core.audits import AuditedPriors, AuditEstimate
from reprior.core.results import Result
from reprior.numerics.weighted import ratio
from reprior.survey.estimate import difference_interval


class Figures(NamedTuple):
    values: np.ndarray  # (S, C)
    intervals: np.ndarray  # (S, C, 2)


def estimate_audit(analysis: Analysis) -> AuditEstimate:
    population = analysis.population
    whole = _Parts(analysis, analysis.frame.whole).priors(0)
    segments = None
    if population.segments and analysis.frame.segments:
        parts = _Parts(analysis, analysis.frame.segments)
        segments = {name: parts.priors(position) for position, name in enumerate(population.segments.names)}
    return AuditEstimate(
        **dict(whole),
        agrees_with_job=_agrees(whole, population.job.result) if population.job else None,
        temperature=analysis.temperature,
        performance=performance(analysis) if predictions_name_classes(analysis) else None,
        agreement=agreement(analysis.items, analysis.classes, population.label_kind, analysis.grade_values),
        by=population.by,
        segments=segments,
        judge_slopes=judge_slopes(analysis),
        warnings=estimate_warnings(analysis),
    )


@dataclass(frozen=True)
class _Parts:
    """The whole as one part, or the segments."""

    analysis: Analysis
    partition: Partition

    def priors(self, part: int) -> AuditedPriors:
        analysis = self.analysis
        classes = analysis.classes
        is_own = self.partition.codes[analysis.split.labelled] == part
        shares = self._shares.values[part]
        intervals = self._shares.intervals[part]
        total = self.partition.weights[part] * (analysis.population.weight_unit or 1)
        distribution = None
        if analysis.mean and self._mean:
            is_bounded = analysis.mean.has_spread and not self._unknown_shares[part]
            interval = self._mean.intervals[part, 0] if is_bounded else None
            distribution = audited_distribution(analysis, is_own, self._mean.values[part, 0], interval)
        return AuditedPriors(
            rows=self._row_counts[part],
            labeled=is_own.sum(),
            target_prior=by_class(classes, shares),
            target_prior_interval=by_class(classes, intervals),
            # Rounding takes off the last bit's error, so that a count which is known is a whole number.
            target_counts=by_class(classes, np.round(shares * total, 9)),
            target_counts_interval=by_class(classes, np.round(intervals * total, 9)),
            accuracy=self._accuracy.values[part, 0] if self._accuracy else None,
            accuracy_interval=tuple(self._accuracy.intervals[part, 0]) if self._accuracy else None,
            target_distribution=distribution,
            direct=self._direct.estimates(part),
        )

    @cached_property
    def _direct(self) -> DirectParts:
        return DirectParts(self.analysis, self.partition, self._unknown_shares)

    @cached_property
    def _row_counts(self) -> np.ndarray:
        return np.bincount(self.partition.codes, minlength=len(self.partition.weights))

    @cached_property
    def _unknown_shares(self) -> np.ndarray:
        """(S,): how much of each part lies in segments that no label speaks for."""
        analysis = self.analysis
        segments = analysis.frame.segments
        if segments is None:
            return np.zeros(1)
        if self.partition is segments:
            return analysis.unrepresented.astype(float)
        return segments.weights[analysis.unrepresented].sum() / self.partition.weights

    @cached_property
    def _shares(self) -> Figures:
        return self._figures(self.analysis.shares, sum_to_one=self.analysis.population.label_kind != "tags")

    @cached_property
    def _accuracy(self) -> Figures | None:
        analysis = self.analysis
        is_meaningful = analysis.population.job is not None or predictions_name_classes(analysis)
        return self._figures(analysis.accuracy) if is_meaningful and analysis.accuracy else None

    @cached_property
    def _mean(self) -> Figures | None:
        return self._figures(self.analysis.mean) if self.analysis.mean else None

    def _figures(self, means: Means, sum_to_one: bool = False) -> Figures:
        is_whole = self.partition is self.analysis.frame.whole
        estimate = means.whole if is_whole else means.segments
        values = means.whole_values if is_whole else estimate.value
        if sum_to_one:
            unconfirmed = values - estimate.least + 1e-12
            left = (1 - estimate.least.sum(axis=1, keepdims=True)).clip(0)
            values = estimate.least + left * ratio(unconfirmed, unconfirmed.sum(axis=1, keepdims=True))
            values = values.clip(estimate.least, estimate.most)
        low, high = np.moveaxis(estimate.interval, -1, 0)
        if means.outcomes.is_share:
            unknown = self._unknown_shares[:, None]
            low = low * (1 - unknown)
            high = high * (1 - unknown) + unknown
            # The labels cannot rule out that a class which none of them shows is absent, or that a lone one is all.
            low = np.where(estimate.least == 0, 0, low)
            high = np.where(estimate.most >= 1 - 1e-12, 1, high)
            if self.analysis.population.weight_unit is None:
                rows = self.partition.weights[:, None]
                low, high = (np.round(end * rows) / rows for end in (low, high))
            low, high = (end.clip(estimate.least, estimate.most) for end in (low, high))
        return Figures(values, np.stack([np.minimum(low, values), np.maximum(high, values)], axis=-1))


def _agrees(audit: AuditedPriors, job: Result) -> bool:
    """Whether the interval of each difference between the two holds 0."""
    # Each row has a figure, and the two ends of its interval.
    ours = [(share, *audit.target_prior_interval[name]) for name, share in audit.target_prior.items()]
    theirs = []
    for name in audit.target_prior:
        share = job.target_prior.get(name, 0)
        theirs.append((share, *(job.target_prior_interval or {}).get(name, (share, share))))
    if audit.target_distribution and audit.target_distribution.mean_interval and job.target_distribution:
        mean = job.target_distribution.mean
        ours.append((audit.target_distribution.mean, *audit.target_distribution.mean_interval))
        theirs.append((mean, *(job.target_distribution.mean_interval or (mean, mean))))

    # Of many classes one would miss by chance, so the intervals are stretched to hold for all together.
    tests = len(ours) - 1 if len(audit.target_prior) == 2 else len(ours)
    stretch = ndtri(1 - 0.025 / tests) / ndtri(0.975)
    figures = np.array([ours, theirs])
    of_audit, of_job = stretch * np.abs(figures[..., 1:] - figures[..., :1])
    low, high = difference_interval(figures[0, :, 0] - figures[1, :, 0], of_audit, of_job).T
    return bool((low <= 1e-9).all() and (high >= -1e-9).all())
