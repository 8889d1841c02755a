"""Score a job that has a source: prepare its rows, and run its method."""

import time
from collections.abc import Callable, MutableMapping
from dataclasses import replace

import numpy as np

from reprior.artifact.model import Model
from reprior.assessment.class_order import refuse_other_order
from reprior.assessment.outputs import ClassifierOutputs, fingerprint
from reprior.core.catalogue import LABEL_SHIFT_METHODS, OTHER_SHIFT_METHODS, imported
from reprior.core.errors import Notice
from reprior.core.options import MethodName
from reprior.diagnosis.leaks import misfit_warnings, refuse_in_sample, refuse_repeated_rows
from reprior.learners.models.given import GivenScores
from reprior.methods.other_shifts.transfer import for_transfer
from reprior.methods.outcome import Outcome
from reprior.methods.training_run import TrainingRun
from reprior.numerics.simplex import normalised
from reprior.pipeline.packaging import package
from reprior.pipeline.predicted_values import ValueModel
from reprior.pipeline.preparation import prepare
from reprior.pipeline.resolving import Job
from reprior.pipeline.scoring import PseudoLabelColumns, Scoring
from reprior.pipeline.time_budget import within_budget
from reprior.pipeline.training_summary import source_row_weights, summarise_training
from reprior.training.progress import ProgressMeter
from reprior.wrapping.learners import Fitted

METHODS: dict[MethodName, Callable[[TrainingRun], Outcome]] = imported(LABEL_SHIFT_METHODS | OTHER_SHIFT_METHODS)
MOST_COLUMN_WARNINGS = 5


def score_by_training(job: Job, meter: ProgressMeter, checkpoints: MutableMapping[str, bytes]) -> Scoring:
    began = time.monotonic()
    source = job.source
    assert source is not None
    run, warnings, left_out = prepare(job, meter, checkpoints)
    if not job.audit:
        _check_labeled_rows(run)
        run = for_transfer(run)
    run, budget, budget_warnings = within_budget(run, began)
    run, domain_warnings = run.with_domain_fit()
    outcome = METHODS[_method_of(run)](run)
    misfits = _check_given_scores(run, is_audited=job.audit is not None)

    meter.begin(until=1, units=2)
    meter.show("diagnosing")
    value_model = ValueModel.of(run, outcome) if run.is_number and run.target_rows else None
    outputs = _classifier_outputs(run, outcome, value_model)
    warnings += _left_out_warnings(left_out) + budget_warnings + domain_warnings + misfits
    return Scoring(
        outputs,
        package=lambda prior: Model(package(run, outcome, outputs, source, value_model, prior), job.settings),
        training=summarise_training(run, outcome, budget, left_out),
        warnings=[*warnings, *outcome.warnings, *run.domain_findings.warnings],
        backtest=run.domain_findings.backtest,
        pseudo_labels=_pseudo_labels(run, outcome),
        row_weights=source_row_weights(run, outcome),
        labelled_rows=run.source.rows,
    )


def _method_of(run: TrainingRun) -> MethodName:
    """For a number, `auto` has no rounds: pseudo-labels of bins would teach a regression nothing."""
    if run.is_number and run.options.method == "auto":
        return "mechanism" if run.few_rows else "posthoc"
    return run.options.method


def _classifier_outputs(run: TrainingRun, outcome: Outcome, value_model: ValueModel | None) -> ClassifierOutputs:
    scores = run.first_scores
    best_scores = scores if outcome.ensemble is run.first_ensemble else outcome.ensemble.calibrated_scores(run.classes)
    return ClassifierOutputs(
        scores=scores,
        best_scores=best_scores,
        inputs=run.inputs,
        source_prior=normalised(run.source_counts),
        prior=_assumed_prior(run, outcome),
        posterior=(outcome.posterior or run.first_posterior) if run.target_rows else None,
        logits=outcome.classifier.target,
        unadapted=outcome.unadapted.target,
        fingerprints=(fingerprint(scores), fingerprint(best_scores)),
        scale=run.scale,
        numbers=value_model.outputs if value_model else None,
        transfer=outcome.transfer,
    )


def _assumed_prior(run: TrainingRun, outcome: Outcome) -> np.ndarray:
    """The proportions that the method's classifier assumes: estimated, given, or those that it was trained on."""
    if outcome.posterior:
        return outcome.posterior.model_prior
    if run.given_prior is not None:
        return run.given_prior
    weights = run.source.weights if outcome.row_weights is None else outcome.row_weights
    return normalised(np.bincount(run.source.labels, weights))


def _pseudo_labels(run: TrainingRun, outcome: Outcome) -> PseudoLabelColumns | None:
    pseudo = outcome.pseudo_labeled
    if pseudo is None:
        return None
    return PseudoLabelColumns(pseudo.selection.rows, [run.classes[k] for k in pseudo.selection.labels], pseudo.weights)


def _left_out_warnings(reasons: dict[str, str]) -> list[Notice]:
    return [
        Notice(
            code="column_left_out",
            message=f"The column {name!r} does not match the source's, so the job did without it. {reason} "
            "To use it, write the target's values as the source does, in the same unit.",
        )
        for name, reason in list(reasons.items())[:MOST_COLUMN_WARNINGS]
    ]


def _check_labeled_rows(run: TrainingRun) -> None:
    if run.plan.schema.kind == "scores" or run.is_source.all():
        return
    features = run.trainer.views[run.plan.representation]
    labelled = features[run.source.rows]
    refuse_repeated_rows(labelled[run.is_source], labelled[~run.is_source], features[run.trainer.target])


def _check_given_scores(run: TrainingRun, is_audited: bool) -> list[Notice]:
    """Refuses a given model whose classes are mixed up, or which has seen the source's rows."""
    first = run.first_ensemble
    if not isinstance(first.members[0].learner, GivenScores | Fitted):
        return []
    given = replace(first, members=first.members[:1], mix=None).scores(run.classes)
    if not run.options.trust_scores:
        if run.plan.classifier:
            refuse_other_order(given.source, given.labels, given.classes, "`classes`")
        # An audit's estimate rests on its own labels.
        if run.target_rows and not is_audited:
            refuse_in_sample(given)
    return misfit_warnings(given) if run.plan.classifier else []
