"""Classifiers made of fitted members."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import log_softmax

from reprior.core.decisions import LEAST_PRIOR, log_weights
from reprior.estimators.calibration import Calibration, calibrate, implied_prior
from reprior.estimators.scores import Scores
from reprior.numerics.weighted import reweighted_to
from reprior.training.pruning import pruned_calibration, vote_sizes
from reprior.training.rows import Labeled
from reprior.training.trainer import Member


@dataclass(frozen=True)
class Classifier:
    """Its logits are Σ scale · (a member's logits, averaged over its fits) + bias."""

    members: list[Member]
    calibration: Calibration

    @classmethod
    def of(cls, member: Member) -> "Classifier":
        return cls([member], Calibration(np.ones(1), np.zeros(member.target.logits.shape[2])))

    @property
    def used_members(self) -> list[tuple[Member, float]]:
        """The members whose scale is not 0, each with its scale."""
        return [(self.members[i], float(self.calibration.scales[i])) for i in self.calibration.used_members]

    @property
    def learner_names(self) -> list[str]:
        return list(dict.fromkeys(member.learner.name for member, _ in self.used_members))

    @cached_property
    def target(self) -> np.ndarray:
        """(m, K): the target's logits."""
        logits = self.calibration.pool_members(self.members, lambda member: member.served.target.logits.mean(axis=0))
        return logits.astype(float)


@dataclass(frozen=True)
class Ensemble:
    """Cross-fitted members, weighed and calibrated on the rows that they left out."""

    members: list[Member]
    rows: Labeled
    groups: np.ndarray | None = None
    target_groups: np.ndarray | None = None
    # The first members' relative weights, where leaving domains out has chosen them better than held-out rows could.
    mix: np.ndarray | None = None
    positions: np.ndarray | None = None  # of classes that have an order
    target_weights: np.ndarray | None = None

    @cached_property
    def calibration(self) -> Calibration:
        if self.mix is None:
            return pruned_calibration(self.members, self.rows)
        logits = [member.held_out for member in self.members]
        mixed = Calibration(self.mix, np.zeros(logits[0].shape[1]))(logits[: len(self.mix)])
        fitted = calibrate([mixed, *logits[len(self.mix) :]], self.rows.labels, self.rows.estimation_weights)
        return Calibration(np.r_[fitted.scales[0] * self.mix, fitted.scales[1:]], fitted.bias)

    @cached_property
    def held_out(self) -> np.ndarray:
        return self.calibration([member.held_out for member in self.members])

    @cached_property
    def target_by_fold(self) -> np.ndarray:
        return self.calibration.pool_members(self.members, lambda member: member.target.logits)

    @property
    def unadapted(self) -> Classifier:
        return Classifier(self.members, self.calibration)

    def adjusted(self, prior: np.ndarray) -> Classifier:
        bias = self.calibration.bias + self.log_weights(prior)
        return Classifier(self.members, replace(self.calibration, bias=bias))

    def log_weights(self, prior: np.ndarray) -> np.ndarray:
        return log_weights(prior.clip(LEAST_PRIOR), implied_prior(self.held_out, self.rows.estimation_weights))

    def scores(self, classes: list[str]) -> Scores:
        """A lone member's scores go to the estimator as they are: the published estimators are defined on those."""
        if len(self.members) == 1:
            return self._scores(classes, self.members[0].held_out, self.members[0].target.logits)
        return self.calibrated_scores(classes)

    def calibrated_scores(self, classes: list[str]) -> Scores:
        return self._scores(classes, self.held_out, self.target_by_fold)

    def _scores(self, classes: list[str], source: np.ndarray, target: np.ndarray) -> Scores:
        labels = self.rows.labels
        weights = self.rows.estimation_weights
        return Scores(
            classes,
            source,
            labels,
            weights,
            target,
            self.groups,
            self.target_groups,
            self.positions,
            self.target_weights,
        )

    def held_out_loss(self, prior: np.ndarray) -> float:
        """The log loss to expect on a target with this prior."""
        logs = log_softmax(self.held_out + self.log_weights(prior), axis=1)
        return float(-self.row_shares(prior) @ logs[np.arange(len(logs)), self.rows.labels])

    def row_shares(self, prior: np.ndarray) -> np.ndarray:
        """Weights that make the held-out rows a sample of a target with this prior."""
        return reweighted_to(prior, self.rows.labels, self.rows.estimation_weights)

    def contributions(self) -> dict[str, float]:
        """Each learner's share of the pooled score's spread."""
        sizes = vote_sizes(self.members, self.calibration)
        shares: dict[str, float] = defaultdict(float)
        for member, share in zip(self.members, sizes / (sizes.sum() or 1), strict=True):
            shares[member.learner.name] += float(share)
        return dict(shares)
