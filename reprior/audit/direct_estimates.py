"""What an audit's labels say by themselves, in the form that a series adds up over its periods."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reprior.audit.analysis import Analysis
from reprior.audit.frame import Partition
from reprior.audit.means import Means
from reprior.core.direct_estimates import DirectEstimate, DirectEstimates, JudgeSlopes
from reprior.numerics.weighted import Z_95, ratio, totals
from reprior.survey.estimate import Estimate

# On the standardised answers, as a number of labels.
RIDGE = 3


@dataclass(frozen=True)
class DirectParts:
    """Of the whole as one part, or of the segments. `unknown_shares` is how much of each no label speaks for."""

    analysis: Analysis
    partition: Partition
    unknown_shares: np.ndarray

    def estimates(self, part: int) -> DirectEstimates:
        shares = self._shares
        variances = shares.small_sample_variance[part] + (self.unknown_shares[part] / Z_95) ** 2
        figures = zip(self.analysis.classes, shares.centre[part], variances, strict=True)
        return DirectEstimates(
            shares={name: DirectEstimate(value=value, variance=variance) for name, value, variance in figures},
            mean=self._mean_of(part),
            weight=self.partition.weights[part] / self.partition.weights.sum(),
            is_weighted=self.analysis.population.weight_unit is not None,
            effective_rows=self._effective_rows[part],
            judge_means={name: means[part] for name, means in self._judge_means.items()},
        )

    def _mean_of(self, part: int) -> DirectEstimate | None:
        """Its interval allows for a skew that the labels have not shown yet, so the variance is read from that."""
        if self._mean is None or self.unknown_shares[part]:
            return None
        own = self._mean[part, 0]
        return DirectEstimate(value=own.centre, variance=(np.ptp(own.interval) / 2 / Z_95) ** 2)

    @cached_property
    def _shares(self) -> Estimate:
        return self._direct(self.analysis.shares)

    @cached_property
    def _mean(self) -> Estimate | None:
        mean = self.analysis.mean
        return self._direct(mean) if mean and mean.has_spread else None

    def _direct(self, means: Means) -> Estimate:
        return means.whole if self.partition is self.analysis.frame.whole else means.direct_segments

    @cached_property
    def _effective_rows(self) -> np.ndarray:
        """(S,). The rows of one group may all have one label, so a group counts as one row."""
        partition = self.partition
        population = self.analysis.population
        if population.groups is None:
            return ratio(partition.weights**2, partition.squares)
        count = len(partition.weights)
        cells, cell_of_row = np.unique(
            population.groups.astype(np.int64) * count + partition.codes, return_inverse=True
        )
        squares = np.bincount(cells % count, np.bincount(cell_of_row, population.weights) ** 2, count)
        return ratio(partition.weights**2, squares)

    @cached_property
    def _judge_means(self) -> dict[str, np.ndarray]:
        """Each (S,). After a job, the job's estimate says how the rows have moved."""
        population = self.analysis.population
        if population.job:
            return {}
        count = len(self.partition.weights)
        return {
            name: ratio(totals(values * population.weights, self.partition.codes, count), self.partition.weights)
            for judge in population.judges
            for name, values in judge.columns(slice(None))
        }


def judge_slopes(analysis: Analysis) -> JudgeSlopes | None:
    """By a linear regression, whose slopes can be applied to the judges' means in another period."""
    population = analysis.population
    if population.job or not population.judges:
        return None
    columns = dict(column for judge in population.judges for column in judge.columns(analysis.split.labelled))
    if not columns:
        return None
    answers = np.stack(list(columns.values()), axis=1).astype(float)
    spreads = answers.std(axis=0)
    design = ratio(answers - answers.mean(axis=0), spreads)
    solver = np.linalg.solve(design.T @ design + RIDGE * np.eye(len(columns)), design.T)

    def slopes(outcomes: np.ndarray) -> dict[str, float]:
        return dict(zip(columns, ratio(solver @ outcomes, spreads), strict=True))

    return JudgeSlopes(
        shares=dict(zip(analysis.classes, map(slopes, analysis.shares.outcomes.observed.T), strict=True)),
        mean=None if analysis.values is None else slopes(analysis.values),
    )
