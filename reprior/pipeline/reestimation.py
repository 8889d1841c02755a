"""Estimate again for a model that exists, with no training."""

from typing import Any

import numpy as np
from scipy.special import softmax

from reprior.artifact.model import Model, Scored
from reprior.assessment.assess import assess, assess_known_prior, examine
from reprior.assessment.outputs import ClassifierOutputs, NumericOutputs
from reprior.core.decisions import LEAST_PRIOR, positions_of, predicted_values, prior_vector
from reprior.core.options import JobOptions
from reprior.core.results import Result
from reprior.diagnosis.inputs import Inputs
from reprior.estimators import estimate
from reprior.estimators.scores import Estimate, Scores
from reprior.features.naming import feature_names
from reprior.features.units import rescaled_columns
from reprior.io.dataset import Dataset
from reprior.pipeline.adaptation import Adaptation, TargetScores
from reprior.pipeline.tables import predictions_table
from reprior.training.progress import ProgressMeter


def reestimate(model: Model, target: Dataset | None, options: JobOptions, progress: ProgressMeter) -> Adaptation:
    """The model's costs, coverage and segment column carry over, unless the job gives its own."""
    manifest, reference, classes = model.manifest, model.reference, model.classes
    has_segments = target is not None and manifest.by is not None and target.segments(manifest.by) is not None
    by, costs = manifest.by if has_segments else None, manifest.costs if options.costs is None else options.costs
    options = options.model_copy(
        update={"by": options.by or by, "costs": costs, "coverage": options.coverage or manifest.coverage}
    )
    source_prior = np.array([manifest.source_prior[name] for name in classes])
    scale, positions = manifest.label_scale, positions_of(manifest.label_scale)
    held_out = (classes, reference.logits, reference.labels, reference.weights)

    progress.begin(1, 2)
    if target is None:
        assert options.target_prior is not None
        known, none = prior_vector(options.target_prior, classes), np.empty((0, len(classes)))
        scores, found = (
            Scores(*held_out, none[None], reference.groups, positions=positions),
            Estimate(known, np.zeros(len(classes))),
        )
        outputs = ClassifierOutputs(
            scores, scores, None, source_prior, found.prior, found, none, none, manifest.learners, [], scale=scale
        )
        result, predictions, model_prior = assess_known_prior(outputs, options), None, known
    else:
        progress.show("scoring")
        scored = model.outputs(target)
        progress.advance("estimating")
        scores = Scores(*held_out, scored.fold_logits, reference.groups, target.groups, positions)
        found = estimate(scores, options.chosen_estimator)
        names = feature_names(manifest.input, scored.representation.shape[1])
        rescaled = rescaled_columns(manifest.input, scored.representation)
        inputs = Inputs(scored.representation, reference.profile, names, None, rescaled) if reference.profile else None
        logits = scored.logits + model.log_shift(found.prior.clip(LEAST_PRIOR))
        unadapted, warnings = scored.logits + model.log_shift(source_prior), scored.warnings
        outputs = ClassifierOutputs(
            scores,
            scores,
            inputs,
            source_prior,
            found.prior,
            found,
            logits,
            unadapted,
            manifest.learners,
            warnings,
            manifest.correction_rule,
            manifest.fingerprints,
            scale,
            _numbers(model, scored, unadapted),
        )
        assessment = assess(outputs, examine(outputs, options), target, options)
        result, predictions = assessment.result, predictions_table(target, assessment)
        model_prior = assessment.model_prior
    revised = model.revised(model_prior, **decision_fields(result, options))
    progress.advance("packaging", 2)
    return Adaptation(result, revised, predictions, None, options, target, TargetScores.of(outputs))


def _numbers(model: Model, scored: Scored, unadapted: np.ndarray) -> NumericOutputs | None:
    scale, reference = model.manifest.number_scale, model.reference.numbers
    if scale is None or reference is None or scored.offsets is None:
        return None
    offsets = scored.offsets - model.manifest.value_offset  # An audit speaks for its own target alone.
    values = predicted_values(scale, softmax(unadapted, axis=1), offsets)
    return NumericOutputs(reference[:, 0], reference[:, 1], offsets, values)


def decision_fields(result: Result, options: JobOptions) -> dict[str, Any]:
    priors = {name: segment.model_prior for name, segment in (result.segments or {}).items()}
    return {"costs": options.costs or None, "by": options.by, "segment_priors": priors}
