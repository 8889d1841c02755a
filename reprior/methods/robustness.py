"""Choose learners that carry over to another site or period.

Held-out rows from the source's own domains favour learners that fit those domains closely, such as trees.
"""

from dataclasses import dataclass, replace

import numpy as np

from reprior.assessment.backtest import UnseenDomains
from reprior.core.errors import Notice, quoted
from reprior.estimators.calibration import calibrate
from reprior.methods.auto import BALANCE
from reprior.methods.training_run import TrainingRun
from reprior.numerics.simplex import normalised
from reprior.training.ensemble import Ensemble
from reprior.training.folds import domain_folds
from reprior.training.trainer import Member

# A model of fewer rows says little about the one that learns from them all.
FEWEST_TRAINING_ROWS = 20
# The share of a job's remaining time that the cross-fit by domain takes.
TIME_SHARE = 0.4
# Up to this share of the vote moves to the smooth learners as drift grows. Domains have moved some already: then half.
MOST_SMOOTHING = 0.5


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
        """(folds, K)."""
        size = self.members[0].held_out.shape[1]
        return np.array(
            [np.bincount(self.labels[self.folds != k], minlength=size) for k in range(self.folds.max() + 1)]
        )

    def mix(self) -> np.ndarray | None:
        """The learners' weights that score unseen domains best. A row whose class no other domain has cannot tell."""
        fair = self.training_counts[self.folds, self.labels] > 0
        classes, labels = np.unique(self.labels[fair], return_inverse=True)
        if len(self.members) == 1 or len(classes) < 2:
            return None
        scales = calibrate([m.held_out[fair][:, classes] for m in self.members], labels, np.ones(len(labels))).scales
        return scales if scales.any() else None

    def scored_by(self, ensemble: Ensemble) -> UnseenDomains:
        """Combined and calibrated as the job's own ensemble is, which is how a real target meets it."""
        priors = normalised(self.training_counts + 0.5)
        logits = ensemble.calibration([member.held_out for member in self.members])
        return UnseenDomains(self.names, self.domains, self.folds, logits, priors, self.values)


def cross_fit_by_domain(run: TrainingRun) -> tuple[DomainFit | None, list[Notice]]:
    rows, listed, domains = run.source.take(run.source.rows < run.source_rows), run.domain_names, run.domains
    if domains is None:
        return None, []
    folds = domain_folds(domains, run.fold_count)
    others = [rows.labels[folds != fold] for fold in range(folds.max() + 1)]
    if any(len(labels) < FEWEST_TRAINING_ROWS or len(np.unique(labels)) < 2 for labels in others):
        cause = (
            f"All labelled source rows are in one domain, {quoted(listed)}"
            if len(listed) == 1
            else f"Leaving one domain out leaves a single class, or under {FEWEST_TRAINING_ROWS} labelled rows"
        )
        return None, [
            Notice(code="few_domains", message=f"{cause}. So domains are not used, and there is no backtest.")
        ]

    learners = run.plan.pool if run.options.method in ("auto", "posthoc", "none") else [run.plan.single]
    balance = BALANCE if run.options.method == "auto" and not run.is_number else 0
    trainer = replace(run.trainer, target=slice(0, 0))
    trainer.progress.begin_part(TIME_SHARE, len(learners) * len(others))
    members = trainer.cross_fit("leaving domains out", learners, rows.balanced(balance), folds)
    return DomainFit(listed, domains, folds, rows.labels, members, run.values_of(rows)), []


def favour_smooth_learners(ensemble: Ensemble, drift: float, has_domains: bool) -> Ensemble:
    """For a target that has drifted. Only a pool with trees in it gains."""
    is_smooth = np.array([member.learner.is_smooth for member in ensemble.members])
    if not (is_smooth.any() and any(member.learner.reflects_single_rows for member in ensemble.members)):
        return ensemble
    spreads = np.array([member.held_out.std(axis=1).mean() for member in ensemble.members]).clip(1e-6)
    votes, share = ensemble.calibration.scales * spreads, min(drift, MOST_SMOOTHING) / (1 + has_domains)
    return replace(ensemble, mix=((1 - share) * votes + share * votes.sum() * is_smooth / is_smooth.sum()) / spreads)
