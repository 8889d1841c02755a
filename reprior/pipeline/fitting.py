"""A job with a source: prepare its rows, run its method, assess the outcome, and package the model."""

import time
from collections.abc import Callable, MutableMapping
from dataclasses import replace

import numpy as np

from reprior.artifact.model import Model
from reprior.assessment.assess import assess, assess_known_prior, examine
from reprior.assessment.backtest import run_backtest
from reprior.assessment.correction import doubts_label_shift
from reprior.assessment.outputs import ClassifierOutputs
from reprior.assessment.transferred import with_transfer
from reprior.core.catalogue import LABEL_SHIFT_METHODS, OTHER_SHIFT_METHODS, imported
from reprior.core.correction import Backtest
from reprior.core.errors import Notice
from reprior.core.findings import Diagnosis
from reprior.core.options import JobOptions, MethodName
from reprior.core.settings import Settings
from reprior.diagnosis.drift import measure_shift
from reprior.diagnosis.inputs import Inputs, profile_inputs
from reprior.diagnosis.leaks import in_sample_warnings, misfit_warnings, repeated_row_warnings
from reprior.features.naming import feature_names
from reprior.features.units import rescaled_columns
from reprior.io.dataset import Dataset
from reprior.learners.models.given import GivenScores
from reprior.methods.other_shifts.transfer import for_transfer
from reprior.methods.outcome import Outcome
from reprior.methods.robustness import DomainFit, cross_fit_by_domain, favour_smooth_learners
from reprior.methods.training_run import TrainingRun
from reprior.pipeline.adaptation import Adaptation, TargetScores
from reprior.pipeline.method_details import source_row_weights, with_method_details
from reprior.pipeline.packaging import package, voting_learners
from reprior.pipeline.preparation import prepare
from reprior.pipeline.tables import predictions_table, weights_table, with_pseudo_labels
from reprior.pipeline.time_budget import within_budget
from reprior.pipeline.valuation import Valuation
from reprior.training.progress import ProgressMeter
from reprior.wrapping.learners import Fitted
from reprior.wrapping.own import OwnClassifier

METHODS: dict[MethodName, Callable[[TrainingRun], Outcome]] = imported(LABEL_SHIFT_METHODS | OTHER_SHIFT_METHODS)


def fit_and_adapt(
    source: Dataset,
    target: Dataset | None,
    target_labeled: Dataset | None,
    options: JobOptions,
    settings: Settings,
    meter: ProgressMeter,
    checkpoints: MutableMapping[str, bytes],
    classifier: OwnClassifier | None = None,
    is_audited: bool = False,
) -> Adaptation:
    began = time.monotonic()
    run, warnings = prepare(source, target, target_labeled, options, settings, meter, checkpoints, classifier)
    run, budget, overrun = within_budget(run if is_audited else for_transfer(run) or run, began)
    by_domain, notices = (None, []) if run.few_rows else cross_fit_by_domain(run)
    run = replace(run, mix=by_domain.mix()) if by_domain else run
    outcome = METHODS[method := _method_of(run)](run)

    meter.begin(1, 2)
    meter.show("diagnosing")
    counts = np.bincount(run.source.labels[run.source.rows < run.source_rows], minlength=len(run.classes))
    outputs, backtest = _classifier_outputs(run, outcome, counts / counts.sum(), warnings + overrun + notices), None
    if by_domain:
        backtest, outputs = _backtest(by_domain, outcome, outputs, options)
    valuation = None
    if target is None:
        result, predictions, model_prior = assess_known_prior(outputs, options), None, outputs.prior
    else:
        examined = examine(outputs, options)
        outcome, outputs = _for_a_weaker_correction(run, outcome, outputs, examined.diagnosis)
        if valuation := Valuation.of(run, outcome):
            outputs = replace(outputs, numbers=valuation.outputs)
        assessment = assess(
            outputs, examined, target, options.model_copy(update={"method": method}) if run.few_rows else options
        )
        if outcome.transfer and valuation:
            assessment = with_transfer(assessment, outcome.transfer, valuation.outputs.unadapted)
        result, model_prior = with_method_details(assessment.result, run, outcome, counts), assessment.model_prior
        predictions = predictions_table(target, assessment)
        if picked := outcome.picked:
            labels = [run.classes[k] for k in picked.selection.labels]
            predictions = with_pseudo_labels(predictions, picked.selection.rows, labels, picked.weights)
    result.backtest, result.time_budget = backtest, budget

    meter.advance("packaging")
    model = Model(package(run, outcome, outputs, result, source, model_prior, valuation), settings)
    meter.advance("packaging")
    weights = weights_table(source, result, source_row_weights(run, outcome))
    return Adaptation(result, model, predictions, weights, options, target, TargetScores.of(outputs))


def _method_of(run: TrainingRun) -> MethodName:
    """For a number, `auto` has no rounds: pseudo-labels of bins would teach a regression nothing."""
    if run.is_number and run.options.method == "auto":
        return "mechanism" if run.few_rows else "posthoc"
    return run.options.method


def _backtest(
    by_domain: DomainFit, outcome: Outcome, outputs: ClassifierOutputs, options: JobOptions
) -> tuple[Backtest | None, ClassifierOutputs]:
    inputs = outputs.inputs
    features = None if inputs is None or inputs.source is None else inputs.source[:, inputs.profile["features"]]
    backtest, rule, warnings = run_backtest(
        by_domain.scored_by(outcome.first_ensemble),
        outputs.scores,
        features,
        options.chosen_estimator,
        options.chosen_assumption,
    )
    return backtest, replace(outputs, learned_rule=rule, warnings=outputs.warnings + warnings)


def _for_a_weaker_correction(
    run: TrainingRun, outcome: Outcome, outputs: ClassifierOutputs, diagnosis: Diagnosis
) -> tuple[Outcome, ClassifierOutputs]:
    """A model that was trained with the full correction cannot give it back. The calibrated ensemble can."""
    assume = run.options.chosen_assumption
    doubts = doubts_label_shift(assume, diagnosis, outputs.learned_rule)
    if outcome.estimate is None or not (doubts or assume == "covariate_shift"):
        return outcome, outputs
    ensemble = outcome.ensemble
    if doubts and diagnosis.verdict == "other_shift":
        drift = measure_shift(outputs.scores, outputs.inputs).move.drift
        ensemble = favour_smooth_learners(ensemble, drift, has_domains=run.mix is not None)
    outcome = replace(
        outcome, classifier=ensemble.adjusted(outputs.prior), unadapted=ensemble.unadapted, ensemble=ensemble
    )
    return outcome, replace(
        outputs,
        best_scores=run.calibrated(ensemble),
        logits=outcome.classifier.target,
        unadapted=outcome.unadapted.target,
        learners=voting_learners(outcome.classifier),
    )


def _classifier_outputs(
    run: TrainingRun, outcome: Outcome, source_prior: np.ndarray, warnings: list[Notice]
) -> ClassifierOutputs:
    first = outcome.first_ensemble
    scores, inputs = run.calibrated(first), None
    if run.plan.schema.kind != "scores":
        features = run.trainer.views[run.plan.representation]
        own, names = features[run.source.rows], feature_names(run.plan.schema, features.shape[1])
        theirs, is_source = features[run.trainer.target], run.source.rows < run.source_rows
        inputs = Inputs(theirs, profile_inputs(own, scores), names, own, rescaled_columns(run.plan.schema, theirs))
        if not is_source.all():
            warnings = warnings + repeated_row_warnings(own[is_source], own[~is_source])
    if isinstance(first.members[0].learner, GivenScores | Fitted):
        given = replace(first, members=first.members[:1], mix=None).scores(run.classes)
        warnings = warnings + (in_sample_warnings(given) if run.target_rows else [])
        warnings = warnings + (misfit_warnings(given) if run.plan.classifier else [])
    trained_on = np.bincount(run.source.labels, outcome.row_weights)
    return ClassifierOutputs(
        scores=scores,
        best_scores=scores if first is outcome.ensemble else run.calibrated(outcome.ensemble),
        inputs=inputs,
        source_prior=source_prior,
        prior=outcome.estimate.prior if outcome.estimate else trained_on / trained_on.sum(),
        estimate=outcome.estimate,
        logits=outcome.classifier.target,
        unadapted=outcome.unadapted.target,
        learners=voting_learners(outcome.classifier),
        warnings=warnings + outcome.warnings,
        scale=run.scale,
    )
