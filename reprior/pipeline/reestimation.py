"""Score a job that has an earlier job's model, with no training."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from reprior.artifact.model import Model, Scored
from reprior.assessment.outputs import ClassifierOutputs, NumericOutputs, fingerprint
from reprior.core.decisions import LEAST_PRIOR, positions_of, predicted_values, prior_vector
from reprior.core.options import EstimatorName
from reprior.core.ordered import LabelScale
from reprior.core.results import Training
from reprior.diagnosis.inputs import Inputs
from reprior.diagnosis.profile import Profile
from reprior.estimators.scores import Scores
from reprior.features.naming import feature_names
from reprior.features.units import refuse_other_scales
from reprior.inference.evidence import Evidence
from reprior.inference.infer import infer
from reprior.inference.repeats import groups_of_copies, has_coincidences
from reprior.io.cells.ordered_labels import grade_scale
from reprior.pipeline.resolving import Job
from reprior.pipeline.scoring import Scoring
from reprior.training.progress import ProgressMeter


def score_by_model(job: Job, model: Model, meter: ProgressMeter) -> Scoring:
    meter.begin(1, 3)
    meter.show("scoring")
    scored = _no_rows(model) if job.target is None else model.outputs(job.target)
    meter.advance("estimating")
    inputs = inputs_of(model, scored)
    if inputs:
        _check_scales(model, inputs)
    scores = scores_of(model, scored, None if job.target is None else job.target.groups)
    if job.options.target_prior is None:
        evidence = evidence_of(model, scores, inputs, job.options.chosen_estimator)
        posterior = infer(evidence, job.options.chosen_assumption)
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
    return Scoring(outputs, model.revised, Training(learners=model.manifest.learners), scored.warnings)


def scores_of(model: Model, scored: Scored, groups: np.ndarray | None) -> Scores:
    reference = model.reference
    if groups is None and not has_coincidences(reference.logits, reference.groups):
        groups = groups_of_copies(scored.representation, scored.representation[:0])
    held_out = reference.logits, reference.labels, reference.weights
    return Scores(
        model.classes, *held_out, scored.fold_logits, reference.groups, groups, positions_of(_scale_of(model))
    )


def inputs_of(model: Model, scored: Scored) -> Inputs | None:
    rows, width = scored.representation.shape
    if not (rows and model.reference.profile):
        return None
    profile = Profile.checked(model.reference.profile, len(model.classes), width)
    return Inputs(scored.representation, profile, feature_names(model.manifest.input, width))


def evidence_of(model: Model, scores: Scores, inputs: Inputs | None, estimator: EstimatorName) -> Evidence:
    columns = inputs.columns(scores) if inputs else None
    return replace(Evidence.of(scores, estimator, columns), lessons=model.manifest.lessons)


def _no_rows(model: Model) -> Scored:
    none = np.empty((0, len(model.classes)))
    return Scored(none, none[None], np.empty((0, 0)), [])


def _scale_of(model: Model) -> LabelScale | None:
    """A model of release 2 holds ranks, also for grades that are numbers."""
    scale = model.manifest.label_scale
    return scale if scale is None or scale.is_number else grade_scale(model.classes, scale.grades)


def _check_scales(model: Model, inputs: Inputs) -> None:
    """A feature that the profile lacks is taken to be spread as in the whole source."""
    profile = inputs.profile
    means = np.zeros((len(model.classes), inputs.target.shape[1]))
    variances = np.ones(means.shape)
    means[:, profile.features] = profile.means
    variances[:, profile.features] = profile.variances
    reason = "The model has learned from it. A job from the source would leave it out."
    refuse_other_scales(model.manifest.input, inputs.target, means, variances, reason)


def _numbers(model: Model, scored: Scored, unadapted: np.ndarray) -> NumericOutputs | None:
    scale = model.manifest.number_scale
    reference = model.reference.numbers
    if scale is None or reference is None or scored.offsets is None:
        return None
    offsets = scored.offsets - model.manifest.value_offset  # An audit speaks for its own target alone.
    values = predicted_values(scale, softmax(unadapted, axis=1), offsets)
    return NumericOutputs(reference[:, 0], reference[:, 1], offsets, values)
