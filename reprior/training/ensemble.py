"""Classifiers made of fitted members."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import log_softmax

from reprior.core.decisions import LEAST_PRIOR, log_weights
from reprior.estimators.calibration import Calibration, calibrate, implied_prior
from reprior.estimators.scores import Scores
from reprior.numerics.weighted import reweighted_to
from reprior.training.pruning import lean_calibration
from reprior.training.rows import Labeled
from reprior.training.trainer import Member


@dataclass(frozen=True)
class Classifier:
    """Σ scale · (a member's logits, averaged over its fits) + bias."""

    members: list[Member]
    calibration: Calibration

    @classmethod
    def of(cls, member: Member) -> "Classifier":
        return cls([member], Calibration(np.ones(1), np.zeros(member.target.shape[2])))

    @cached_property
    def target(self) -> np.ndarray:
        return self.calibration.of_voters(self.members, lambda member: member.served.target.mean(axis=0)).astype(float)


@dataclass(frozen=True)
class Ensemble:
    """Cross-fitted members, weighed and calibrated on the rows that they left out."""

    members: list[Member]
    rows: Labeled
    groups: np.ndarray | None = None
    target_groups: np.ndarray | None = None
    # Fixes how much the first members count beside one another, where that is better known than held-out rows can tell.
    mix: np.ndarray | None = None
    positions: np.ndarray | None = None  # of classes that have an order

    @cached_property
    def calibration(self) -> Calibration:
        logits = [member.held_out for member in self.members]
        labels = self.rows.labels
        weights = self.rows.estimation_weights
        if self.mix is None:
            return lean_calibration(self.members, self.rows)
        mixed = Calibration(self.mix, np.zeros(logits[0].shape[1]))(logits[: len(self.mix)])
        fitted = calibrate([mixed, *logits[len(self.mix) :]], labels, weights)
        return Calibration(np.r_[fitted.scales[0] * self.mix, fitted.scales[1:]], fitted.bias)

    @cached_property
    def held_out(self) -> np.ndarray:
        return self.calibration([member.held_out for member in self.members])

    @cached_property
    def target_by_fold(self) -> np.ndarray:
        return self.calibration.of_voters(self.members, lambda member: member.target)

    @property
    def unadapted(self) -> Classifier:
        return Classifier(self.members, self.calibration)

    def adjusted(self, prior: np.ndarray) -> Classifier:
        return Classifier(self.members, replace(self.calibration, bias=self.calibration.bias + self.log_weights(prior)))

    def log_weights(self, prior: np.ndarray) -> np.ndarray:
        return log_weights(prior.clip(LEAST_PRIOR), implied_prior(self.held_out, self.rows.estimation_weights))

    def scores(self, classes: list[str]) -> Scores:
        """A lone member's scores go to the estimator as they are: the published estimators are defined on those."""
        first = self.members[0]
        alone = len(self.members) == 1
        source, target = (first.held_out, first.target) if alone else (self.held_out, self.target_by_fold)
        labels = self.rows.labels
        weights = self.rows.estimation_weights
        return Scores(classes, source, labels, weights, target, self.groups, self.target_groups, self.positions)

    def held_out_loss(self, prior: np.ndarray) -> float:
        """The log loss to expect on a target with this prior."""
        logs = log_softmax(self.held_out + self.log_weights(prior), axis=1)
        return float(-self.shares(prior) @ logs[np.arange(len(logs)), self.rows.labels])

    def shares(self, prior: np.ndarray) -> np.ndarray:
        """Weights that make the held-out rows a sample of a target with this prior."""
        return reweighted_to(prior, self.rows.labels, self.rows.estimation_weights)

    def contributions(self) -> dict[str, float]:
        """Each learner's share of the pooled score's spread."""
        spreads = self.calibration.scales * [member.held_out.std(axis=1).mean() for member in self.members]
        shares: dict[str, float] = {}
        for member, spread in zip(self.members, spreads / (spreads.sum() or 1), strict=True):
            shares[member.learner.name] = shares.get(member.learner.name, 0) + float(spread)
        return shares
