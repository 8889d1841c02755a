"""Sums over all the audited rows, which stay quick for a million of them."""

from dataclasses import dataclass

import numpy as np

from reprior.audit.judges import Categories
from reprior.audit.population import Population
from reprior.audit.strata import in_line
from reprior.numerics.weighted import ratio, totals
from reprior.survey.direct import Domains
from reprior.survey.sampling import chance_factor, systematic_sample

# The working model's mean is taken over about this many rows, as long as they far outnumber the labels.
PREDICTED_ROWS = 30_000
ROWS_PER_LABEL = 30


@dataclass(frozen=True)
class Partition:
    """The rows in parts, such as segments, with each part's sums."""

    codes: np.ndarray  # (m,)
    rows: np.ndarray  # (S,): how many have a weight
    weights: np.ndarray  # (S,)
    squares: np.ndarray  # (S,): of the weights


class Frame:
    """A population's rows, prepared once for all the estimates of its audits."""

    def __init__(self, population: Population) -> None:
        self.population = population
        job = population.job
        self.whole = self._partition(Categories([""], np.zeros(len(population), np.int64)))
        self.segments = self._partition(population.segments) if population.segments else None
        # Precision and recall are those of the user's own system, if there is one.
        self.predictions = population.predictions or (job.labels if job else None)
        self.predicted = self._partition(self.predictions) if self.predictions else None
        self.line = in_line(population)
        self._thinned = self._thin() if len(population) > PREDICTED_ROWS else None

    def unlabeled_rows(self, labelled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows on which to run the working model, and the weight that each stands for."""
        weights = self.population.weights
        thinned = self._thinned if len(labelled) * ROWS_PER_LABEL <= PREDICTED_ROWS else None
        rows, represented = thinned or (np.arange(len(weights)), weights)
        is_unlabeled = ~np.isin(rows, labelled)
        return rows[is_unlabeled], represented[is_unlabeled]

    def _thin(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows of every kind, with enough in each segment and predicted class, and the weight that each stands for."""
        weights = self.population.weights
        line = self.line[weights[self.line] > 0]
        partitions = filter(None, (self.whole, self.segments, self.predicted))
        sizes = sum(weights[line] / part.weights[part.codes[line]] / len(part.weights) for part in partitions)
        assert isinstance(sizes, np.ndarray)
        chances = (sizes * chance_factor(sizes, PREDICTED_ROWS)).clip(max=1)
        taken = systematic_sample(chances, np.random.default_rng(0))
        return line[taken], weights[line[taken]] / chances[taken]

    def _partition(self, categories: Categories) -> Partition:
        weights = self.population.weights
        sums = (
            np.bincount(categories.codes, each, len(categories.names)) for each in (weights > 0, weights, weights**2)
        )
        return Partition(categories.codes, *sums)


@dataclass(frozen=True)
class Split:
    """A frame's labelled rows, and those that stand in for all the others."""

    frame: Frame
    labelled: np.ndarray
    others: np.ndarray
    represented: np.ndarray  # the weight that each of the others stands for

    def domains(self, partition: Partition, predicted: np.ndarray, merged: np.ndarray | None = None) -> Domains:
        """`predicted` is about the `others`. With `merged`, each part goes into the domain 0 or 1 that it names."""
        count = len(partition.weights) if merged is None else 2
        domain_of = np.arange(count) if merged is None else merged
        of_sample = domain_of[partition.codes[self.labelled]]
        of_others = domain_of[partition.codes[self.others]]
        weights = self.frame.population.weights[self.labelled]

        def unlabeled(of_parts: np.ndarray, of_labelled: np.ndarray) -> np.ndarray:
            return (np.bincount(domain_of, of_parts, count) - np.bincount(of_sample, of_labelled, count)).clip(0)

        # Rounding may leave a little weight where no row is left.
        has_rows = unlabeled(partition.rows, weights > 0) > 0
        sums = totals(predicted * self.represented[:, None], of_others, count)
        return Domains(
            of_sample=of_sample,
            weights=np.bincount(domain_of, partition.weights, count),
            unlabeled=has_rows * unlabeled(partition.weights, weights),
            squares=has_rows * unlabeled(partition.squares, weights**2),
            predicted=ratio(sums, np.bincount(of_others, self.represented, count)[:, None]),
        )
