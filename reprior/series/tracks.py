"""One kind of figure, of a period's whole or of one segment, as the arrays that the filter takes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from reprior.core.direct_estimates import UNSEEN, DirectEstimate, DirectEstimates, JudgeSlopes
from reprior.core.series import Figures, PartEvidence, Shares
from reprior.numerics.weighted import Z_95, draw_variance, ratio
from reprior.series.carry_over import Step
from reprior.series.change import are_weighted_alike, model_kinship
from reprior.series.scales import MeanScale, Scale, ShareScale

# A job that does not say how sure its model is of each row is taken to leave this share of the labels' variance.
USUAL_NOISE_SHARE = 0.6
LEAST_SENSITIVITY = 0.01


class Track(Protocol):
    """F figures that a series follows."""

    @property
    def scale(self) -> Scale: ...

    @property
    def size(self) -> int: ...

    @property
    def largest_change(self) -> float: ...

    def draw_variances(self, figures: Figures, values: np.ndarray) -> np.ndarray:
        """(F,): what the values would vary by, were the rows drawn anew."""

    def read(self, figures: Shares | None, unseen_share: float = 0) -> np.ndarray | None:
        """(3, F): the values and the ends of their intervals. None if these figures do not have them."""

    def direct(self, estimates: DirectEstimates) -> list[DirectEstimate] | None: ...

    def slopes(self, slopes: JudgeSlopes) -> list[dict[str, float]]: ...

    def noise_shares(self, figures: Figures) -> np.ndarray:
        """(F,): how much of a label's variance the job's model leaves, by its own account."""

    def are_alike(self, one: Figures, other: Figures) -> bool: ...


@dataclass(frozen=True)
class ShareTrack:
    classes: list[str]
    scale = ShareScale()
    largest_change = 1

    @property
    def size(self) -> int:
        return len(self.classes)

    def draw_variances(self, figures: Figures, values: np.ndarray) -> np.ndarray:
        return draw_variance(values, figures.independent_rows)

    def read(self, figures: Shares | None, unseen_share: float = 0) -> np.ndarray | None:
        if figures is None:
            return None
        shares = figures.target_prior
        intervals = figures.target_prior_interval
        rows = [(shares[name], *intervals[name]) if name in shares else (0, 0, unseen_share) for name in self.classes]
        return np.array(rows, float).reshape(-1, 3).T

    def direct(self, estimates: DirectEstimates) -> list[DirectEstimate] | None:
        return [estimates.shares.get(name, UNSEEN) for name in self.classes]

    def slopes(self, slopes: JudgeSlopes) -> list[dict[str, float]]:
        return [slopes.shares.get(name, {}) for name in self.classes]

    def noise_shares(self, figures: Figures) -> np.ndarray:
        variances = figures.errors.row_variances
        if variances is None or figures.evidence is None or figures.evidence.whole.job is None:
            return np.full(self.size, USUAL_NOISE_SHARE)
        shares = np.array([figures.evidence.whole.job.target_prior.get(name, 0) for name in self.classes])
        return ratio(np.array([variances.get(name, 0) for name in self.classes]), shares * (1 - shares)).clip(0, 1)

    def are_alike(self, one: Figures, other: Figures) -> bool:
        return one.label_kind != "number" or one.classes == other.classes


@dataclass(frozen=True)
class MeanTrack:
    scale: MeanScale
    size = 1
    largest_change = np.inf

    def draw_variances(self, figures: Figures, values: np.ndarray) -> np.ndarray:
        deviation = figures.target_distribution and figures.target_distribution.standard_deviation
        return np.full(1, (deviation or self.scale.deviation) ** 2 / max(figures.independent_rows, 1))

    def read(self, figures: Shares | None, unseen_share: float = 0) -> np.ndarray | None:
        distribution = figures.target_distribution if figures else None
        if distribution is None or distribution.mean_interval is None:
            return None
        return np.array([distribution.mean, *distribution.mean_interval])[:, None]

    def direct(self, estimates: DirectEstimates) -> list[DirectEstimate] | None:
        return [estimates.mean] if estimates.mean else None

    def slopes(self, slopes: JudgeSlopes) -> list[dict[str, float]]:
        return [slopes.mean or {}]

    def noise_shares(self, figures: Figures) -> np.ndarray:
        return np.full(1, USUAL_NOISE_SHARE)

    def are_alike(self, one: Figures, other: Figures) -> bool:
        return one.grades == other.grades and one.grade_values == other.grade_values


def part_of(figures: Figures, segment: str | None) -> PartEvidence | None:
    if figures.evidence is None:
        return None
    return figures.evidence.whole if segment is None else figures.evidence.segments.get(segment)


def steps_of(periods: Sequence[Figures], segment: str | None, track: Track, start: int = 0) -> Iterator[Step | None]:
    """Those from the place `start` on. None for a period in which no model and no judge made a claim."""
    judged = _JudgedClaims(track)
    latest = None
    for place, figures in enumerate(periods):
        part = part_of(figures, segment) if figures.labels is not None else None
        job = track.read(part.job) if part else None
        claims = judged.of(figures, part) if job is None else job[0]
        earlier = latest
        if claims is not None:
            latest = figures
        if place < start:
            continue
        if part is None or claims is None:
            yield None
            continue
        direct = track.direct(part.direct) if part.direct and part.labels else None
        errors = (
            np.full(track.size, np.nan) if job is None else np.ptp(track.scale.position(job[1:]), axis=0) / 2 / Z_95
        )
        kinship = _kinship(figures, earlier, track, segment) if earlier else 0
        noise_shares = track.noise_shares(figures)
        sensitivities = noise_shares * np.sqrt(track.scale.label_variance(claims) / track.scale.largest_variance) / 2
        yield Step(
            claims=claims,
            errors=errors,
            sensitivities=sensitivities + LEAST_SENSITIVITY if part.job else np.ones(track.size),
            row_noise=noise_shares / max(part.independent_rows, 1),
            kinship=np.full(track.size, kinship),
            observed=np.array([each.value for each in direct]) if direct else claims,
            variances=np.array([each.variance for each in direct]) if direct else np.zeros(track.size),
            noise_factors=np.full(track.size, 1 / part.labels - 1 / part.rows if direct else 0),
            labels=np.full(track.size, part.labels if direct else 0),
        )


def side_by_side(steps: Iterable[Step | None], size: int) -> Step:
    """Several segments' steps as one. A segment with none learns nothing, and forgets little."""
    zeros = np.zeros(size)
    idle = Step(zeros, zeros, zeros, zeros, np.ones(size), zeros, zeros, zeros, zeros)
    return Step(*map(np.concatenate, zip(*(step or idle for step in steps), strict=True)))


def _kinship(later: Figures, earlier: Figures, track: Track, segment: str | None) -> float:
    has_other_segments = segment is not None and later.by != earlier.by
    is_alike = are_weighted_alike(later, earlier) and track.are_alike(later, earlier)
    if has_other_segments or not is_alike or later.is_of_job != earlier.is_of_job:
        return 0
    return model_kinship(later.errors, earlier.errors) if later.is_of_job else 1


class _JudgedClaims:
    """Where only judges speak: the first audit's figures, moved as the judges' answers have moved since."""

    def __init__(self, track: Track) -> None:
        self._track = track
        self._claims: np.ndarray | None = None
        self._means: dict[str, float] = {}
        # For each of the judges' columns: the sum of its slopes times their audits' labels, and of those labels.
        self._slope_sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(track.size))
        self._labels: dict[str, int] = defaultdict(int)

    def of(self, figures: Figures, part: PartEvidence | None) -> np.ndarray | None:
        """For the next period. None unless it has judges and labels."""
        evidence = figures.evidence
        if not (evidence and evidence.judge_slopes and part and part.direct):
            return None
        audit = self._track.read(part.audit)
        if audit is None:
            return None
        return self._next(evidence.judge_slopes, evidence.whole.labels, part.direct.judge_means, audit[0])

    def _next(self, slopes: JudgeSlopes, labels: int, means: dict[str, float], audited: np.ndarray) -> np.ndarray:
        own_slopes = self._track.slopes(slopes)
        claims = audited if self._claims is None else self._claims
        for name, mean in means.items():
            self._slope_sums[name] += [labels * of_figure.get(name, 0) for of_figure in own_slopes]
            self._labels[name] += labels
            claims = claims + (mean - self._means.get(name, mean)) * self._slope_sums[name] / self._labels[name]
        self._claims = claims
        self._means = means
        return self._track.scale.bounded(claims)
