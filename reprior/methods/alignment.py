"""Weight each class's pseudo-labelled rows to look like its source rows: Eq. 11 of the ALS paper."""

from dataclasses import dataclass

import numpy as np

from reprior.methods.selection import Selection
from reprior.methods.training_run import TrainingRun
from reprior.numerics.mean_matching import Matched, match_means
from reprior.numerics.simplex import normalised
from reprior.training.rows import Labeled


@dataclass(frozen=True)
class PseudoLabeled:
    """The target rows that got a pseudo-label, with a weight for each."""

    selection: Selection
    weights: np.ndarray  # the paper's π
    matches: dict[int, Matched]  # by class; empty for a method that does not align

    def as_rows(self, run: TrainingRun) -> Labeled:
        rows = self.selection.rows + run.trainer.target.start
        return Labeled(rows, self.selection.labels, self.weights, self.weights)

    def intermediate_prior(self, run: TrainingRun) -> np.ndarray:
        """The class proportions of the source and these rows together."""
        return normalised(run.source_counts + np.bincount(self.selection.labels, self.weights, len(run.classes)))


def unaligned(selection: Selection) -> PseudoLabeled:
    return PseudoLabeled(selection, np.ones(len(selection.rows)), {})


def align_conditionals(run: TrainingRun, source: Labeled, selection: Selection) -> PseudoLabeled:
    x = run.trainer.views[run.plan.features or run.plan.pool[0].view]
    x = x.reshape(len(x), -1)
    weights = np.ones(len(selection.rows))
    matches = {}
    for k in np.intersect1d(selection.labels, source.labels).tolist():
        in_class = selection.labels == k
        real = x[source.rows[source.labels == k]]
        selected = x[run.trainer.target][selection.rows[in_class]]
        matches[k] = match_means(real, selected, run.options.beta, device=run.plan.single.device)
        weights[in_class] = matches[k].weights
    return PseudoLabeled(selection, weights, matches)
