"""A job's estimate and an audit's as one.

Labels hold under any shift, so each interval lies within the audit's. Unless they contradict the job, it is also no
wider than the job's. So the audit's interval stands once it is the narrower, and until then the job's is moved into it.
The two are never intersected or averaged, which would claim more than either does alone.
"""

from typing import NamedTuple

import numpy as np

from reprior.core.ordered import TargetDistribution
from reprior.core.results import Intervals, PerClass
from reprior.core.series import Shares


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low


class Narrowed(NamedTuple):
    shares: PerClass
    intervals: Intervals
    distribution: TargetDistribution | None
    # The classes whose intervals have the job's width.
    classes_of_job: list[str]

    @property
    def figures(self) -> Shares:
        return Shares(
            target_prior=self.shares, target_prior_interval=self.intervals, target_distribution=self.distribution
        )


def narrowed(job: Shares, audit: Shares, agrees: bool = True) -> Narrowed:
    """`agrees` may be about an earlier job on the same rows, so this job's intervals are looked at too."""
    alone = Narrowed(audit.target_prior, audit.target_prior_interval, audit.target_distribution, [])
    if not agrees or _are_apart(audit, job):
        return alone
    distribution = _distribution(job.target_distribution, audit.target_distribution)
    classes = list(job.target_prior)
    classes_of_job = [name for name in classes if _share(job, name).width < _share(audit, name).width]
    if not classes_of_job:
        return alone._replace(distribution=distribution)
    estimates = [_narrower(_share(job, name), _share(audit, name)) for name in classes]
    shares = summing_to_one(*np.array(estimates).T)
    if shares is None:
        return alone
    intervals = {name: (each.low, each.high) for name, each in zip(classes, estimates, strict=True)}
    return Narrowed(dict(zip(classes, shares.tolist(), strict=True)), intervals, distribution, classes_of_job)


def _are_apart(audit: Shares, job: Shares) -> bool:
    pairs = [(_share(job, name), _share(audit, name)) for name in audit.target_prior | job.target_prior]
    of_job = mean_of(job.target_distribution)
    of_audit = mean_of(audit.target_distribution)
    if of_job and of_audit:
        pairs.append((of_job, of_audit))
    return any(one.high < other.low or other.high < one.low for one, other in pairs)


def _share(figures: Shares, name: str) -> Estimate:
    return Estimate(figures.target_prior.get(name, 0), *figures.target_prior_interval.get(name, (0, 0)))


def mean_of(distribution: TargetDistribution | None) -> Estimate | None:
    if distribution is None or distribution.mean_interval is None:
        return None
    return Estimate(distribution.mean, *distribution.mean_interval)


def _narrower(job: Estimate, audit: Estimate) -> Estimate:
    if audit.width <= job.width:
        return audit
    move = max(audit.low - job.low, 0) + min(audit.high - job.high, 0)
    return Estimate(*(figure + move for figure in job))


def summing_to_one(shares: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray | None:
    """Each share gives by the room that its interval leaves. None if the intervals hold no shares that sum to 1."""
    missing = 1 - shares.sum()
    if abs(missing) < 1e-6:
        return shares
    room = (highs - shares if missing > 0 else shares - lows).clip(0)
    return shares + missing * room / room.sum() if room.sum() >= abs(missing) else None


def _distribution(job: TargetDistribution | None, audit: TargetDistribution | None) -> TargetDistribution | None:
    of_job = mean_of(job)
    of_audit = mean_of(audit)
    if job is None or of_job is None:
        return audit
    if of_audit is None:
        return job
    if of_audit.width <= of_job.width:
        return audit
    mean = _narrower(of_job, of_audit)
    return job.model_copy(update={"mean": mean.value, "mean_interval": (mean.low, mean.high)})
