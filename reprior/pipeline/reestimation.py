"""Score a job that has an earlier job's model, with no training."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from reprior.artifact.model import WEIGHTS_UNUSED, Model, Scored
from reprior.assessment.outputs import ClassifierOutputs, NumericOutputs, fingerprint
from reprior.core.decisions import LEAST_PRIOR, positions_of, predicted_values, prior_vector
from reprior.core.ordered import LabelScale
from reprior.core.results import Training
from reprior.diagnosis.inputs import Inputs
from reprior.diagnosis.profile import Profile
from reprior.estimators.row_weights import floored
from reprior.estimators.scores import Scores
from reprior.features.gaps import refuse_new_gaps
from reprior.features.naming import feature_names
from reprior.features.stand_ins import refuse_stand_ins
from reprior.features.units import refuse_other_scales
from reprior.inference.evidence import Evidence
from reprior.inference.infer import infer
from reprior.inference.repeats import groups_of_copies, has_coincidences
from reprior.io.cells.ordered_labels import grade_scale
from reprior.pipeline.resolving import Job
from reprior.pipeline.scoring import Scoring
from reprior.training.progress import ProgressMeter


def score_by_model(job: Job, model: Model, meter: ProgressMeter) -> Scoring:
    meter.begin(until=1, units=3)
    meter.show("scoring")
    scored = _no_rows(model) if job.target is None else model.outputs(job.target)
    meter.advance("estimating")
    inputs = inputs_of(model, scored)
    if inputs:
        _check_columns(model, inputs)
    scores = scores_of(model, scored, None if job.target is None else job.target.groups)
    lessons = model.manifest.lessons
    if job.target is not None and job.target.weights is not None:
        scores = replace(scores, target_weights=floored(job.target.weights))
        lessons = None  # The backtest knew nothing of what weights do to a target.
    if job.options.target_prior is None:
        columns = inputs.columns(scores) if inputs else None
        evidence = Evidence.of(scores, job.options.chosen_estimator, columns)
        posterior = infer(replace(evidence, lessons=lessons), job.options.chosen_assumption)
        prior = posterior.model_prior
    else:
        posterior = None
        prior = prior_vector(job.options.target_prior, model.classes)

    source_prior = np.array([model.manifest.source_prior[name] for name in model.classes])
    unadapted = scored.logits + model.log_shift(source_prior)
    outputs = ClassifierOutputs(
        scores=scores,
        best_scores=scores,
        inputs=inputs,
        source_prior=source_prior,
        prior=prior,
        posterior=posterior,
        logits=scored.logits + model.log_shift(prior.clip(LEAST_PRIOR)),
        unadapted=unadapted,
        fingerprints=model.manifest.fingerprints or (fingerprint(scores), fingerprint(scores)),
        scale=_scale_of(model),
        numbers=_numbers(model, scored, unadapted),
    )
    warnings = [notice for notice in scored.warnings if notice != WEIGHTS_UNUSED]
    return Scoring(outputs, model.revised, Training(learners=model.manifest.learners), warnings)


def scores_of(model: Model, scored: Scored, groups: np.ndarray | None) -> Scores:
    """The model's reference beside a target's scores. A target without `groups` is searched for copies of rows."""
    reference = model.reference
    if groups is None and not has_coincidences(reference.logits, reference.groups):
        groups = groups_of_copies(scored.representation, scored.representation[:0])
    return Scores(
        classes=model.classes,
        source=reference.logits,
        labels=reference.labels,
        weights=reference.weights,
        target=scored.fold_logits,
        groups=reference.groups,
        target_groups=groups,
        positions=positions_of(_scale_of(model)),
    )


def inputs_of(model: Model, scored: Scored) -> Inputs | None:
    rows, width = scored.representation.shape
    if not (rows and model.reference.profile):
        return None
    profile = Profile.checked(model.reference.profile, len(model.classes), width)
    return Inputs(scored.representation, profile, feature_names(model.manifest.input, width))


def _no_rows(model: Model) -> Scored:
    logits = np.empty((0, len(model.classes)))
    return Scored(logits, logits[None], np.empty((0, 0)), [])


def _scale_of(model: Model) -> LabelScale | None:
    """Grades are placed afresh, because some stored models hold ranks even for grades that are numbers."""
    scale = model.manifest.label_scale
    return scale if scale is None or scale.is_number else grade_scale(model.classes, scale.grades)


def _check_columns(model: Model, inputs: Inputs) -> None:
    """Refuse other scales and new gaps. A feature that the profile lacks is taken to be standard normal."""
    profile = inputs.profile
    means = np.zeros((len(model.classes), inputs.target.shape[1]))
    variances = np.ones(means.shape)
    means[:, profile.features] = profile.means
    variances[:, profile.features] = profile.variances
    reason = "The model has learned from it. A job from the source would leave it out."
    refuse_other_scales(model.manifest.input, inputs.target, means, variances, reason)
    refuse_new_gaps(model.manifest.input, inputs.target, means)
    refuse_stand_ins(model.manifest.input, inputs.target, means, variances)


def _numbers(model: Model, scored: Scored, unadapted: np.ndarray) -> NumericOutputs | None:
    scale = model.manifest.number_scale
    reference = model.reference.numbers
    if scale is None or reference is None or scored.offsets is None:
        return None
    offsets = scored.offsets - model.manifest.value_offset  # An audit speaks for its own target alone.
    values = predicted_values(scale, softmax(unadapted, axis=1), offsets)
    labels, source_offsets = reference.T
    return NumericOutputs(labels, source_offsets, offsets, values)
