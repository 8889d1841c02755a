"""What a method is given: the rows, the learners, and the first cross-fit and estimate, which all methods share."""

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
from reprior.estimators.likelihood import maximum_likelihood_prior
from reprior.estimators.scores import Fit, Scores
from reprior.features.naming import feature_names
from reprior.inference.evidence import Evidence, TargetLabels
from reprior.inference.infer import infer
from reprior.inference.posterior import Posterior
from reprior.learners.base import Learner
from reprior.learners.planning import Plan
from reprior.methods.domain_fit import DomainFit, cross_fit_by_domain, unusable_domains
from reprior.training.ensemble import Ensemble
from reprior.training.folds import domain_folds, stratified_folds
from reprior.training.progress import ProgressMeter
from reprior.training.racing import can_race, race
from reprior.training.rows import Labeled
from reprior.training.trainer import Member, Trainer

# With `auto`, training weights go this far, in the exponent, from the source's proportions to equal classes.
BALANCE = 0.5
# The folds of the methods other than `auto`, most of which need them only for their estimate and then train again.
USUAL_FOLDS = 3
# The share of a job that is done when its training ends.
TRAINED_AT = 0.95
NO_BACKTEST = Notice(
    code="weighted_domains",
    message="A job with a weight_column runs no backtest of its domains. The estimate and its intervals allow for the "
    "usual drift.",
)


@dataclass(frozen=True)
class TrainingRun:
    """It holds no label of the target, so no method can use one."""

    classes: list[str]
    source: Labeled
    plan: Plan
    options: JobOptions
    trainer: Trainer
    # The job's rows are this many of the source, then those of `target_labeled`, and then the target's.
    source_rows: int
    # A number for each of the job's rows, where any of them come in groups or are copies of one another.
    groups: np.ndarray | None = None
    # See `Evidence.one_population`.
    one_population: float = 0
    # Set by `with_domain_fit`, if the source has domains that can be left out in turn.
    domain_fit: DomainFit | None = None
    # The names of the source's domains, and the position among them of each of its labelled rows.
    domain_names: list[str] = field(default_factory=list)
    domains: np.ndarray | None = None
    scale: LabelScale | None = None
    # For the method `transfer`: the rows of `target_labeled`, which are then no part of `source`.
    few_rows: Labeled | None = None
    # See `Scores.target_weights`. The labelled rows' weights are in `source`.
    target_weights: np.ndarray | None = None
    # Whether any of the job's datasets has weights.
    is_weighted: bool = False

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
    def is_source(self) -> np.ndarray:
        """For each row of `source`, whether it is the source's own. The others came from `target_labeled`."""
        return self.source.rows < self.source_rows

    @property
    def source_counts(self) -> np.ndarray:
        """(K,): the classes' sizes among the source's own rows, whose weights have a mean of 1."""
        return self.source.take(self.is_source).class_totals(len(self.classes))

    @property
    def fold_count(self) -> int:
        usual = self.plan.folds if self.options.method == "auto" else USUAL_FOLDS
        most = len(self.source) if self.groups is None else len(np.unique(self.groups[self.source.rows]))
        return min(self.options.folds or usual, most)

    def values_of(self, rows: Labeled) -> np.ndarray | None:
        """The rows' labels as numbers, or None for classes that have no order."""
        if self.trainer.values is not None:
            return self.trainer.values[rows.rows]
        return None if self.scale is None else np.array(self.scale.positions)[rows.labels]

    def folds(self, rows: Labeled) -> np.ndarray:
        groups = self._groups_of(rows.rows)
        return stratified_folds(self.trainer.codes[rows.labels], self.fold_count, self.options.seed, groups)

    def target_folds(self) -> np.ndarray:
        groups = self._groups_of(self.trainer.target)
        return stratified_folds(np.zeros(self.target_rows, int), self.fold_count, self.options.seed, groups)

    def expect_fits(self, cross_fits: int, single_fits: int = 0) -> None:
        """Tell the progress meter how much training is to come."""
        self.trainer.progress.begin(TRAINED_AT, cross_fits * self.fold_count + single_fits)

    def with_domain_fit(self) -> tuple["TrainingRun", list[Notice]]:
        if self.domains is None or self.few_rows:
            return self, []
        if self.is_weighted:
            return self, [NO_BACKTEST]
        rows = self._first_rows(self.source.take(self.is_source))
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
        return self.first_ensemble.calibrated_scores(self.classes)

    @cached_property
    def inputs(self) -> Inputs | None:
        """The features behind the scores, for the diagnosis. A user's own scores have none."""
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
        uncalibrated = self.first_ensemble.scores(self.classes)
        evidence = Evidence.of(scores, self.options.chosen_estimator, columns, uncalibrated)
        evidence = replace(evidence, lessons=self.domain_findings.lessons, one_population=self.one_population)
        return self._infer(evidence)

    def later_posterior(self, scores: Scores, fit: Fit) -> Posterior:
        """For a model that has learned from pseudo-labels. Those hide drift, so the first measure of drift is kept."""
        return self._infer(replace(self.first_posterior.evidence, scores=scores, fit=fit))

    def row_prior(self, prior: np.ndarray) -> np.ndarray:
        """The proportions for quotas of target rows. They are `prior`, unless that counts the rows by weight."""
        return prior if self.target_weights is None else self._unweighted_prior

    @cached_property
    def _unweighted_prior(self) -> np.ndarray:
        return maximum_likelihood_prior(self.first_scores.with_target(self.first_scores.target))

    @property
    def given_prior(self) -> np.ndarray | None:
        """The job's `target_prior`, which it has in place of a target."""
        return None if self.options.target_prior is None else prior_vector(self.options.target_prior, self.classes)

    def cross_fit(self, learners: list[Learner], rows: Labeled) -> Ensemble:
        folds = self.folds(rows)
        mix = self.domain_fit.mix() if self.domain_fit and learners is self.plan.pool else None
        if not self.has_domains and can_race(learners, rows, folds):
            members = race(self.trainer, "cross-fitting", learners, rows, folds)
        else:
            members = self.trainer.cross_fit("cross-fitting", learners, rows, folds)
        if len(learners) > 1 and self.options.method == "auto":
            members = [self._with_refit(member, rows) for member in members]
        groups = self._groups_of(rows.rows)
        target_groups = self._groups_of(self.trainer.target)
        return Ensemble(members, rows, groups, target_groups, mix, positions_of(self.scale), self.target_weights)

    @property
    def _first_learners(self) -> list[Learner]:
        uses_pool = self.options.method in ("auto", "posthoc", "none", "mechanism")
        return self.plan.pool if uses_pool else [self.plan.single]

    def _first_rows(self, rows: Labeled) -> Labeled:
        return rows.balanced(BALANCE) if self.options.method == "auto" and not self.is_number else rows

    def _infer(self, evidence: Evidence) -> Posterior:
        """The rows of `target_labeled` are evidence of the proportions only if they are a random sample."""
        labels = None
        if self.options.target_labeled_sampling == "random":
            labels = TargetLabels.among(evidence.scores, np.flatnonzero(~self.is_source))
        return infer(replace(evidence, labels=labels), self.options.chosen_assumption)

    def _with_refit(self, member: Member, rows: Labeled) -> Member:
        """The refit happens only if the member gets a vote, so it is left out of the job's progress."""
        if member.learner.refit_effort is None:
            return member
        learner = replace(member.learner, effort=member.learner.refit_effort * member.learner.effort)
        silent = replace(self.trainer, progress=ProgressMeter(None))
        return replace(member, refit=cache(partial(silent.fit, "training", learner, rows)))

    def _groups_of(self, rows: np.ndarray | slice) -> np.ndarray | None:
        """The groups of these rows, or None if each row stands alone."""
        if self.groups is None:
            return None
        groups = self.groups[rows]
        return groups if len(np.unique(groups)) < len(groups) else None
