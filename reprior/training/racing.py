"""On a large source, one fold shows which learners are worth the other folds."""

from collections.abc import Sequence

import numpy as np

from reprior.learners.base import Learner
from reprior.training.pruning import lean_calibration
from reprior.training.rows import Labeled
from reprior.training.trainer import Member, Trainer

# In the first fold: all its rows, and those of its rarest class.
FEWEST_ROWS = 2000
FEWEST_OF_A_CLASS = 20


def can_race(rows: Labeled, folds: np.ndarray) -> bool:
    typical = rows.labels[(folds == 0) & (rows.estimation_weights > 0)]
    return (
        len(typical) >= FEWEST_ROWS and np.bincount(typical, minlength=rows.labels.max() + 1).min() >= FEWEST_OF_A_CLASS
    )


def race(trainer: Trainer, stage: str, learners: Sequence[Learner], rows: Labeled, folds: np.ndarray) -> list[Member]:
    """Cross-fit the learners, but for the costly ones that add nothing to the others on the first fold."""
    first, *others = (rows.take(folds != fold) for fold in range(folds.max() + 1))
    held_out = rows.take(folds == 0)
    trials = trainer.fit_each(stage, learners, [first])
    tried = [trainer.member(*pair, held_out, folds[folds == 0]) for pair in zip(learners, trials, strict=True)]
    scales = lean_calibration(tried, held_out).scales
    staying = [i for i, learner in enumerate(learners) if scales[i] or not learner.is_costly]
    trainer.progress.advance(stage, (len(learners) - len(staying)) * len(others))
    rest = trainer.fit_each(stage, [learners[i] for i in staying], others, first_fold=1)
    return [trainer.member(learners[i], trials[i] + fits, rows, folds) for i, fits in zip(staying, rest, strict=True)]
