"""Choose learners that carry over to another site or period.

Held-out rows from the source's own domains favour learners that fit those domains closely, such as trees.
"""

from dataclasses import dataclass, replace

import numpy as np

from reprior.assessment.backtest import UnseenDomains
from reprior.core.errors import Notice, quoted
from reprior.estimators.calibration import calibrate
from reprior.learners.base import Learner
from reprior.numerics.simplex import normalised
from reprior.training.ensemble import Ensemble
from reprior.training.rows import Labeled
from reprior.training.trainer import Member, Trainer

# A model of fewer rows says little about the one that learns from them all.
FEWEST_TRAINING_ROWS = 20
# The share of a job's remaining time that the cross-fit by domain takes.
TIME_SHARE = 0.4


@dataclass(frozen=True)
class DomainFit:
    """The job's learners, cross-fitted with whole domains left out."""

    names: list[str]
    domains: np.ndarray  # (n,), for the source's labelled rows
    folds: np.ndarray  # (n,)
    labels: np.ndarray  # (n,)
    members: list[Member]
    values: np.ndarray | None  # (n,): the labels, where they have an order

    @property
    def training_counts(self) -> np.ndarray:
        """(folds, K): how many rows of each class each fit learned from."""
        classes = self.members[0].held_out.shape[1]
        folds = range(self.folds.max() + 1)
        return np.array([np.bincount(self.labels[self.folds != fold], minlength=classes) for fold in folds])

    def mix(self) -> np.ndarray | None:
        """The learners' weights that score unseen domains best."""
        # A row says nothing about the learners if its class was missing from their training rows.
        is_learnable = self.training_counts[self.folds, self.labels] > 0
        classes, labels = np.unique(self.labels[is_learnable], return_inverse=True)
        if len(self.members) == 1 or len(classes) < 2:
            return None
        logits = [member.held_out[is_learnable][:, classes] for member in self.members]
        scales = calibrate(logits, labels, np.ones(len(labels))).scales
        return scales if scales.any() else None

    def scored_by(self, ensemble: Ensemble) -> UnseenDomains:
        """The domains' scores, combined and calibrated by the job's own ensemble, as a real target's will be."""
        priors = normalised(self.training_counts + 0.5)
        logits = ensemble.calibration([member.held_out for member in self.members])
        return UnseenDomains(self.names, self.domains, self.folds, logits, priors, self.values)


def unusable_domains(names: list[str], labels: np.ndarray, folds: np.ndarray) -> Notice | None:
    """A warning if leaving some fold out leaves too little to learn from."""
    training_labels = [labels[folds != fold] for fold in range(folds.max() + 1)]
    if all(len(own) >= FEWEST_TRAINING_ROWS and len(np.unique(own)) > 1 for own in training_labels):
        return None
    cause = (
        f"All labelled source rows are in one domain, {quoted(names)}"
        if len(names) == 1
        else f"Leaving one domain out leaves a single class, or under {FEWEST_TRAINING_ROWS} labelled rows"
    )
    return Notice(code="few_domains", message=f"{cause}. So domains are not used, and there is no backtest.")


def cross_fit_by_domain(trainer: Trainer, learners: list[Learner], rows: Labeled, folds: np.ndarray) -> list[Member]:
    trainer = replace(trainer, target=slice(0, 0))  # These fits never score the target.
    trainer.progress.begin_part(TIME_SHARE, len(learners) * (folds.max() + 1))
    return trainer.cross_fit("leaving domains out", learners, rows, folds)
