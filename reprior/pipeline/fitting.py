"""A job with a source: prepare its rows, run its method, assess the outcome, and package the model."""

from collections.abc import Callable, MutableMapping

import numpy as np

from reprior.artifact.model import Model
from reprior.assessment.assess import ClassifierOutputs, assess, assess_known_prior
from reprior.core.catalogue import LABEL_SHIFT_METHODS, OTHER_SHIFT_METHODS, imported
from reprior.core.errors import Notice
from reprior.core.options import JobOptions, MethodName
from reprior.core.settings import Settings
from reprior.diagnosis.inputs import Inputs, profile_inputs
from reprior.features.naming import feature_names
from reprior.io.dataset import Dataset
from reprior.methods.outcome import Outcome
from reprior.methods.training_run import TrainingRun
from reprior.pipeline.adaptation import Adaptation
from reprior.pipeline.method_details import source_row_weights, with_method_details
from reprior.pipeline.packaging import package, voting_members
from reprior.pipeline.preparation import prepare
from reprior.pipeline.tables import predictions_table, weights_table, with_pseudo_labels
from reprior.training.progress import ProgressMeter

METHODS: dict[MethodName, Callable[[TrainingRun], Outcome]] = imported(LABEL_SHIFT_METHODS | OTHER_SHIFT_METHODS)


def fit_and_adapt(
    source: Dataset,
    target: Dataset | None,
    target_labeled: Dataset | None,
    options: JobOptions,
    settings: Settings,
    meter: ProgressMeter,
    checkpoints: MutableMapping[str, bytes],
) -> Adaptation:
    run, warnings = prepare(source, target, target_labeled, options, settings, meter, checkpoints)
    outcome = METHODS[options.method](run)

    meter.begin(1, 2)
    meter.show("diagnosing")
    counts = np.array([(source.summary.class_counts or {})[name] for name in run.classes])
    outputs = _classifier_outputs(run, outcome, counts / counts.sum(), warnings)
    if target is None:
        result, predictions = assess_known_prior(outputs, options), None
    else:
        assessment = assess(outputs, target, options)
        result = with_method_details(assessment.result, run, outcome, counts)
        predictions = predictions_table(target, assessment)
        if picked := outcome.picked:
            labels = [run.classes[k] for k in picked.selection.labels]
            predictions = with_pseudo_labels(predictions, picked.selection.rows, labels, picked.weights)
    meter.advance("packaging")
    model = Model(package(run, outcome, outputs, result, source), settings)
    meter.advance("packaging")
    weights = weights_table(source, result, source_row_weights(run, outcome))
    return Adaptation(result, model, predictions, weights, options)


def _classifier_outputs(
    run: TrainingRun, outcome: Outcome, source_prior: np.ndarray, warnings: list[Notice]
) -> ClassifierOutputs:
    first = outcome.round_log.rounds[0].ensemble if outcome.round_log else outcome.ensemble
    scores, inputs = run.calibrated(first), None
    if run.plan.schema.kind != "scores":
        features = run.trainer.views[run.plan.representation]
        own, names = features[run.source.rows], feature_names(run.plan.schema, features.shape[1])
        inputs = Inputs(features[run.trainer.target], profile_inputs(own, scores), names, own)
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
        learners=list(dict.fromkeys(member.learner.name for member, _ in voting_members(outcome.classifier))),
        warnings=warnings + outcome.warnings,
    )
