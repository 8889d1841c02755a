"""Weight each class's pseudo-labelled rows to look like its source rows: Eq. 11 of the ALS paper."""

from dataclasses import dataclass

import numpy as np

from reprior.methods.selection import Selection
from reprior.methods.training_run import TrainingRun
from reprior.numerics.mean_matching import Matched, match_means
from reprior.training.rows import Labeled


@dataclass(frozen=True)
class Picked:
    selection: Selection
    weights: np.ndarray  # π
    matches: dict[int, Matched]  # by class; empty for a method that does not align

    def as_rows(self, run: TrainingRun) -> Labeled:
        return Labeled(
            self.selection.rows + run.trainer.target.start, self.selection.labels, self.weights, self.weights
        )


def unaligned(selection: Selection) -> Picked:
    return Picked(selection, np.ones(len(selection.rows)), {})


def align_conditionals(run: TrainingRun, source: Labeled, selection: Selection) -> Picked:
    x = run.trainer.views[run.plan.features or run.plan.pool[0].view]
    x = x.reshape(len(x), -1)
    weights = np.ones(len(selection.rows))
    matches = {}
    for k in np.intersect1d(selection.labels, source.labels).tolist():
        members = selection.labels == k
        own = x[source.rows[source.labels == k]]
        picked = x[run.trainer.target][selection.rows[members]]
        matches[k] = match_means(own, picked, run.options.beta, device=run.plan.single.device)
        weights[members] = matches[k].weights
    return Picked(selection, weights, matches)
