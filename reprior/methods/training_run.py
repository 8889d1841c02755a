"""What a method is given."""

from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from reprior.core.decisions import positions_of, prior_vector
from reprior.core.options import JobOptions
from reprior.core.ordered import LabelScale
from reprior.estimators import estimate
from reprior.estimators.scores import Estimate, Scores
from reprior.learners.base import Learner
from reprior.learners.planning import Plan
from reprior.learners.regression.base import ValueLearner
from reprior.training.ensemble import Ensemble
from reprior.training.folds import stratified_folds
from reprior.training.progress import ProgressMeter
from reprior.training.racing import can_race, race
from reprior.training.rows import Labeled
from reprior.training.trainer import Member, Trainer

# For methods that train again afterwards, and so need the folds only for their estimate.
USUAL_FOLDS = 3
# Packaging takes the rest.
TRAINED_AT = 0.95


@dataclass(frozen=True)
class TrainingRun:
    """It holds no label of the target, so no method can use one."""

    classes: list[str]
    source: Labeled
    plan: Plan
    options: JobOptions
    trainer: Trainer
    # Positions from here to the target's are `target_labeled`'s.
    source_rows: int
    # A number for each of the job's rows, where any of its datasets has groups.
    groups: np.ndarray | None = None
    # The class counts of `target_labeled`, when that is a random sample.
    sampled_counts: np.ndarray | None = None
    # How much each learner of the pool counts, where the source's domains have shown that.
    mix: np.ndarray | None = None
    # The names of the source's domains, and the position among them of each of its labelled rows.
    domain_names: list[str] = field(default_factory=list)
    domains: np.ndarray | None = None
    scale: LabelScale | None = None
    # For `transfer`: the labelled target rows, which `source` is then without.
    few_rows: Labeled | None = None

    @property
    def has_domains(self) -> bool:
        return self.domains is not None

    @property
    def is_number(self) -> bool:
        return self.scale is not None and self.scale.is_number

    @property
    def target_rows(self) -> int:
        return self.trainer.target.stop - self.trainer.target.start

    @property
    def fold_count(self) -> int:
        usual = self.plan.folds if self.options.method == "auto" else USUAL_FOLDS
        units = len(self.source if self.groups is None else np.unique(self.groups[self.source.rows]))
        return min(self.options.folds or usual, units)

    def values_of(self, rows: Labeled) -> np.ndarray | None:
        """Their labels as numbers or ranks."""
        if self.trainer.values is not None:
            return self.trainer.values[rows.rows]
        return None if self.scale is None else np.array(self.scale.positions)[rows.labels]

    def folds(self, rows: Labeled) -> np.ndarray:
        return stratified_folds(
            self.trainer.codes[rows.labels], self.fold_count, self.options.seed, self._groups_of(rows.rows)
        )

    def target_folds(self) -> np.ndarray:
        groups = self._groups_of(self.trainer.target)
        return stratified_folds(np.zeros(self.target_rows, int), self.fold_count, self.options.seed, groups)

    def expect(self, cross_fits: int, single_fits: int = 0) -> None:
        self.trainer.progress.begin(TRAINED_AT, cross_fits * self.fold_count + single_fits)

    def cross_fit(self, learners: list[Learner], rows: Labeled) -> Ensemble:
        folds, mix = self.folds(rows), self.mix if learners is self.plan.pool else None
        races = len(learners) > 1 and any(learner.is_costly for learner in learners) and can_race(rows, folds)
        fit = partial(race, self.trainer) if races and not self.has_domains else self.trainer.cross_fit
        members = fit("cross-fitting", learners, rows, folds)
        if len(learners) > 1 and self.options.method == "auto":
            members = [self._with_refit(member, rows) if member.learner.is_refitted else member for member in members]
        groups, target_groups = self._groups_of(rows.rows), self._groups_of(self.trainer.target)
        return Ensemble(members, rows, groups, target_groups, mix, positions_of(self.scale))

    def held_out_values(self, member: Member) -> np.ndarray:
        """What a cross-fitted regression predicts for the labelled rows that each of its fits left out."""
        assert isinstance(member.learner, ValueLearner)
        x, folds, values = self.trainer.views[member.learner.view], self.folds(self.source), np.empty(len(self.source))
        for fold, params in enumerate(member.fits):
            values[folds == fold] = member.learner.values(params, x[self.source.rows[folds == fold]])
        return values

    def estimate(self, scores: Scores) -> Estimate:
        if self.options.target_prior is not None:
            return Estimate(prior_vector(self.options.target_prior, self.classes), np.zeros(len(self.classes)))
        return estimate(scores, self.options.chosen_estimator, self.sampled_counts)

    def calibrated(self, ensemble: Ensemble) -> Scores:
        return replace(ensemble.scores(self.classes), source=ensemble.held_out, target=ensemble.target_by_fold)

    def _with_refit(self, member: Member, rows: Labeled) -> Member:
        """It is only fitted if the member gets a vote, so the progress figure does not count on it."""
        unseen = replace(self.trainer, progress=ProgressMeter(None))
        return replace(member, refit=cache(partial(unseen.fit, "training", member.learner, rows)))

    def _groups_of(self, rows: np.ndarray | slice) -> np.ndarray | None:
        """None where each row stands alone."""
        if self.groups is None or len(np.unique(groups := self.groups[rows])) == len(groups):
            return None
        return groups
