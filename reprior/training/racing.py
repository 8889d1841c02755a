"""On a large source, the first fold shows which learners are worth fitting on the others."""

from collections.abc import Sequence

import numpy as np

from reprior.learners.base import Learner
from reprior.training.pruning import pruned_calibration
from reprior.training.rows import Labeled
from reprior.training.trainer import Member, Trainer

# The first fold needs this many rows in all, and this many of each class, to judge a learner.
FEWEST_ROWS = 2000
FEWEST_OF_A_CLASS = 20


def can_race(learners: Sequence[Learner], rows: Labeled, folds: np.ndarray) -> bool:
    if len(learners) == 1 or not any(learner.is_costly for learner in learners):
        return False
    labels = rows.labels[(folds == 0) & (rows.estimation_weights > 0)]
    counts = np.bincount(labels, minlength=rows.labels.max() + 1)
    return len(labels) >= FEWEST_ROWS and counts.min() >= FEWEST_OF_A_CLASS


def race(trainer: Trainer, stage: str, learners: Sequence[Learner], rows: Labeled, folds: np.ndarray) -> list[Member]:
    """Cross-fit the learners, but drop the costly ones that add nothing to the others on the first fold."""
    first_set, *other_sets = rows.training_sets(folds)
    held_out = rows.take(folds == 0)
    first_fits = trainer.fit_each(stage, learners, [first_set])
    trials = [trainer.member(learner, first_fits[i], held_out, folds[folds == 0]) for i, learner in enumerate(learners)]
    scales = pruned_calibration(trials, held_out).scales
    kept = [trial for trial, scale in zip(trials, scales, strict=True) if scale or not trial.learner.is_costly]
    trainer.progress.advance(stage, (len(learners) - len(kept)) * len(other_sets))
    other_fits = trainer.fit_each(stage, [trial.learner for trial in kept], other_sets, first_fold=1)
    return [trainer.member(trial.learner, trial.fits + other_fits[i], rows, folds) for i, trial in enumerate(kept)]
