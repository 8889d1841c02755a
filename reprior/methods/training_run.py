"""What a method is given."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

import numpy as np

from reprior.assessment.backtest import DomainFindings, run_backtest
from reprior.core.decisions import positions_of, prior_vector
from reprior.core.errors import Notice
from reprior.core.options import JobOptions
from reprior.core.ordered import LabelScale
from reprior.diagnosis.inputs import Inputs
from reprior.diagnosis.profile import Profile
from reprior.estimators.scores import Fit, Scores
from reprior.features.naming import feature_names
from reprior.inference.evidence import Evidence, TargetLabels
from reprior.inference.infer import infer
from reprior.inference.posterior import Posterior
from reprior.learners.base import Learner
from reprior.learners.planning import Plan
from reprior.learners.regression.base import ValueLearner
from reprior.methods.domain_fit import DomainFit, cross_fit_by_domain, unusable_domains
from reprior.training.ensemble import Ensemble
from reprior.training.folds import domain_folds, stratified_folds
from reprior.training.progress import ProgressMeter
from reprior.training.racing import can_race, race
from reprior.training.rows import Labeled
from reprior.training.trainer import Member, Trainer

# With `auto`, training weights go this far, in the exponent, from the source's proportions to equal classes.
BALANCE = 0.5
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
    # A number for each of the job's rows, where any of them come in groups or are copies of one another.
    groups: np.ndarray | None = None
    # `Evidence.one_population`.
    one_population: float = 0
    # Where the source's domains have been left out in turn.
    domain_fit: DomainFit | None = None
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
    def source_counts(self) -> np.ndarray:
        """(K,): without `target_labeled`."""
        return np.bincount(self.source.labels[self.source.rows < self.source_rows], minlength=len(self.classes))

    @property
    def fold_count(self) -> int:
        usual = self.plan.folds if self.options.method == "auto" else USUAL_FOLDS
        units = len(self.source if self.groups is None else np.unique(self.groups[self.source.rows]))
        return min(self.options.folds or usual, units)

    def values_of(self, rows: Labeled) -> np.ndarray | None:
        """Their labels as numbers."""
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

    def with_domain_fit(self) -> tuple["TrainingRun", list[Notice]]:
        if self.domains is None or self.few_rows:
            return self, []
        rows = self._first_rows(self.source.take(self.source.rows < self.source_rows))
        folds = domain_folds(self.domains, self.fold_count)
        if notice := unusable_domains(self.domain_names, rows.labels, folds):
            return self, [notice]
        members = cross_fit_by_domain(self.trainer, self._first_learners, rows, folds)
        fit = DomainFit(self.domain_names, self.domains, folds, rows.labels, members, self.values_of(rows))
        return replace(self, domain_fit=fit), []

    @cached_property
    def first_ensemble(self) -> Ensemble:
        """Every method starts with it. It learns nothing from the target's unlabelled rows."""
        return self.cross_fit(self._first_learners, self._first_rows(self.source))

    @cached_property
    def first_scores(self) -> Scores:
        return self.calibrated(self.first_ensemble)

    @cached_property
    def inputs(self) -> Inputs | None:
        """None for a user's own scores."""
        if self.plan.schema.kind == "scores":
            return None
        features = self.trainer.views[self.plan.representation]
        source = features[self.source.rows]
        names = feature_names(self.plan.schema, features.shape[1])
        return Inputs(features[self.trainer.target], Profile.of(source, self.first_scores), names, source)

    @cached_property
    def domain_findings(self) -> DomainFindings:
        if self.domain_fit is None:
            return DomainFindings()
        inputs = self.inputs
        features = None if inputs is None or inputs.source is None else inputs.source[:, inputs.profile.features]
        unseen = self.domain_fit.scored_by(self.first_ensemble)
        options = self.options
        return run_backtest(unseen, self.first_scores, features, options.chosen_estimator, options.chosen_assumption)

    @cached_property
    def first_posterior(self) -> Posterior:
        scores = self.first_scores
        columns = self.inputs.columns(scores) if self.inputs else None
        evidence = Evidence.of(scores, self.options.chosen_estimator, columns, self.first_ensemble.scores(self.classes))
        evidence = replace(evidence, lessons=self.domain_findings.lessons, one_population=self.one_population)
        return self._infer(evidence)

    def later_posterior(self, scores: Scores, fit: Fit) -> Posterior:
        """From a model that has learned from pseudo-labels. Those hide drift, so the first measure of it stands."""
        return self._infer(replace(self.first_posterior.evidence, scores=scores, fit=fit))

    @property
    def given_prior(self) -> np.ndarray | None:
        """The job's `target_prior`, which it has in place of a target."""
        return None if self.options.target_prior is None else prior_vector(self.options.target_prior, self.classes)

    @property
    def sampled_rows(self) -> np.ndarray:
        """The places in `source` of the labelled target rows, if they are a random sample."""
        is_random = self.options.target_labeled_sampling == "random"
        return np.flatnonzero((self.source.rows >= self.source_rows) & is_random)

    def cross_fit(self, learners: list[Learner], rows: Labeled) -> Ensemble:
        folds = self.folds(rows)
        mix = self.domain_fit.mix() if self.domain_fit and learners is self.plan.pool else None
        races = len(learners) > 1 and any(learner.is_costly for learner in learners) and can_race(rows, folds)
        fit = partial(race, self.trainer) if races and not self.has_domains else self.trainer.cross_fit
        members = fit("cross-fitting", learners, rows, folds)
        if len(learners) > 1 and self.options.method == "auto":
            members = [self._with_refit(member, rows) if member.learner.is_refitted else member for member in members]
        groups = self._groups_of(rows.rows)
        target_groups = self._groups_of(self.trainer.target)
        return Ensemble(members, rows, groups, target_groups, mix, positions_of(self.scale))

    def held_out_values(self, member: Member) -> np.ndarray:
        """What a cross-fitted regression predicts for the labelled rows that each of its fits left out."""
        assert isinstance(member.learner, ValueLearner)
        x = self.trainer.views[member.learner.view]
        folds = self.folds(self.source)
        values = np.empty(len(self.source))
        for fold, params in enumerate(member.fits):
            values[folds == fold] = member.learner.values(params, x[self.source.rows[folds == fold]])
        return values

    def calibrated(self, ensemble: Ensemble) -> Scores:
        return replace(ensemble.scores(self.classes), source=ensemble.held_out, target=ensemble.target_by_fold)

    @property
    def _first_learners(self) -> list[Learner]:
        pools = self.options.method in ("auto", "posthoc", "none", "mechanism")
        return self.plan.pool if pools else [self.plan.single]

    def _first_rows(self, rows: Labeled) -> Labeled:
        return rows.balanced(BALANCE) if self.options.method == "auto" and not self.is_number else rows

    def _infer(self, evidence: Evidence) -> Posterior:
        labels = TargetLabels.among(evidence.scores, self.sampled_rows)
        return infer(replace(evidence, labels=labels), self.options.chosen_assumption)

    def _with_refit(self, member: Member, rows: Labeled) -> Member:
        """It is only fitted if the member gets a vote, so the progress figure does not count on it."""
        unseen = replace(self.trainer, progress=ProgressMeter(None))
        return replace(member, refit=cache(partial(unseen.fit, "training", member.learner, rows)))

    def _groups_of(self, rows: np.ndarray | slice) -> np.ndarray | None:
        """None where each row stands alone."""
        if self.groups is None or len(np.unique(groups := self.groups[rows])) == len(groups):
            return None
        return groups
