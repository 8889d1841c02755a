"""Several audits of the same rows as one, so that none of their labels is passed over.

Each was drawn by itself and is right on average. They are averaged by the labelled rows that only each of them has,
which is the best weighting if a label is worth as much in one as in the other.
"""

from collections.abc import Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from reprior.core.audits import AuditedPriors, AuditEstimate, AuditState
from reprior.core.direct_estimates import UNSEEN, DirectEstimate, DirectEstimates
from reprior.core.ordered import TargetDistribution
from reprior.numerics.weighted import Z_95
from reprior.series.narrowing import Estimate, mean_of
from reprior.survey.estimate import difference_interval


def pooled_estimate(audits: Sequence[AuditState]) -> AuditEstimate | None:
    """`audits` are oldest first. Of two that labelled the very same rows, the later counts."""
    pooled = None
    seen: set[int] = set()
    for audit in sorted(reversed(audits), key=lambda audit: -audit.labeled):
        if audit.estimate is None:
            continue
        rows = {item.row for item in audit.items if item.votes}
        if pooled is None:
            pooled = audit.estimate
        elif rows - seen and _measure_the_same(pooled, audit.estimate):
            pooled = _pooled(pooled, audit.estimate, repeated=len(rows & seen) / len(rows))
        else:
            continue
        seen |= rows
    return pooled


class _Pool(NamedTuple):
    """How two estimates of one figure are averaged."""

    first_weight: float
    correlation: float

    def estimate(self, first: Estimate, second: Estimate) -> Estimate:
        value = self.first_weight * first.value + (1 - self.first_weight) * second.value
        first_sides = self.first_weight * np.array([first.value - first.low, first.high - first.value])
        second_sides = (1 - self.first_weight) * np.array([second.value - second.low, second.high - second.value])
        # A sum is the difference from the second's negative.
        low, high = difference_interval(np.array(value), first_sides, second_sides[::-1], -self.correlation).tolist()
        return Estimate(value, low, high)

    def direct(self, first: DirectEstimate, second: DirectEstimate) -> DirectEstimate:
        value = self.first_weight * first.value + (1 - self.first_weight) * second.value
        one = self.first_weight * sqrt(first.variance)
        other = (1 - self.first_weight) * sqrt(second.variance)
        return DirectEstimate(value=value, variance=one**2 + other**2 + 2 * self.correlation * one * other)


def _measure_the_same(first: AuditEstimate, second: AuditEstimate) -> bool:
    """Not if only one counts rows by a weight, or if they cut a number into other bins."""
    is_weighted = {estimate.direct.is_weighted for estimate in (first, second) if estimate.direct}
    has_same_bins = first.target_distribution is None or first.target_prior.keys() == second.target_prior.keys()
    return len(is_weighted) < 2 and has_same_bins


def _pooled(first: AuditEstimate, second: AuditEstimate, repeated: float) -> AuditEstimate:
    """`repeated` is the share of the second's labelled rows that the first has too."""
    changes = _pooled_figures(first, second, repeated)
    if first.segments and second.segments and first.by == second.by and first.segments.keys() == second.segments.keys():
        changes["segments"] = {
            name: segment.model_copy(update=_pooled_figures(segment, second.segments[name], repeated))
            for name, segment in first.segments.items()
        }
    if second.agrees_with_job is False:
        changes["agrees_with_job"] = False
    return first.model_copy(update=changes)


def _pooled_figures(first: AuditedPriors, second: AuditedPriors, repeated: float) -> dict[str, Any]:
    shared = min(repeated * second.labeled, first.labeled)
    only_first = first.labeled - shared
    only_second = second.labeled - shared
    if not only_second or first.labeled == first.rows:
        return {}
    pool = _Pool(only_first / (only_first + only_second), shared / sqrt(max(first.labeled, 1) * second.labeled))
    classes = first.target_prior | second.target_prior
    shares = {name: pool.estimate(_share(first, name), _share(second, name)) for name in classes}
    whole = sum(first.target_prior.values())
    total = sum(first.target_counts.values()) / whole if whole else first.rows
    return {
        "labeled": min(first.labeled + round(only_second), first.rows),
        "target_prior": {name: share.value for name, share in shares.items()},
        "target_prior_interval": {name: (share.low, share.high) for name, share in shares.items()},
        "target_counts": {name: total * share.value for name, share in shares.items()},
        "target_counts_interval": {name: (total * share.low, total * share.high) for name, share in shares.items()},
        "target_distribution": _distribution(pool, first.target_distribution, second.target_distribution),
        "direct": _direct(pool, first.direct, second.direct),
    }


def _share(audit: AuditedPriors, name: str) -> Estimate:
    """A class that only the other audit found has Wilson's interval for none among these labels."""
    if name not in audit.target_prior:
        return Estimate(0, 0, Z_95**2 / (audit.labeled + Z_95**2))
    return Estimate(audit.target_prior[name], *audit.target_prior_interval[name])


def _distribution(
    pool: _Pool, first: TargetDistribution | None, second: TargetDistribution | None
) -> TargetDistribution | None:
    first_mean = mean_of(first)
    second_mean = mean_of(second)
    if first is None or first_mean is None or second_mean is None:
        return first or second
    mean = pool.estimate(first_mean, second_mean)
    return first.model_copy(update={"mean": mean.value, "mean_interval": (mean.low, mean.high)})


def _direct(pool: _Pool, first: DirectEstimates | None, second: DirectEstimates | None) -> DirectEstimates | None:
    if first is None or second is None:
        return None
    shares = {
        name: pool.direct(first.shares.get(name, UNSEEN), second.shares.get(name, UNSEEN))
        for name in first.shares | second.shares
    }
    mean = pool.direct(first.mean, second.mean) if first.mean and second.mean else first.mean
    return first.model_copy(update={"shares": shares, "mean": mean})
