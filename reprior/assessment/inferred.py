"""The answer of a job that estimates the target's proportions: every figure of it is read off the posterior."""

from typing import Any

import numpy as np

from reprior.assessment.conclusion import Conclusion, Decisions
from reprior.assessment.correction import correction_of
from reprior.assessment.ordered import allowing_for_range, ordered_label, source_fields
from reprior.assessment.outputs import ClassifierOutputs
from reprior.assessment.performance import performance_on_target
from reprior.assessment.priors import by_class, estimated_priors
from reprior.assessment.segments import Segmentation, count_groups, report_segments
from reprior.core.decisions import cost_matrix, decide
from reprior.core.errors import Notice
from reprior.core.options import Costs
from reprior.core.results import Answer, ErrorParts
from reprior.estimators.weak_classes import weak_class_warnings
from reprior.inference.posterior import Posterior


def inferred(
    outputs: ClassifierOutputs, costs: Costs | None, segmentation: Segmentation | None, has_groups: bool
) -> Conclusion:
    """`has_groups` is for groups that the user named. Copies of a row are groups too, but are not counted as such."""
    posterior = outputs.posterior
    assert posterior is not None
    parts = report_segments(segmentation, posterior, outputs, has_groups) if segmentation else None
    probabilities = outputs.probabilities(parts.priors if parts else posterior.model_prior)
    matrix = cost_matrix(costs, outputs.classes)
    decisions = Decisions(probabilities, decide(probabilities, matrix), outputs.values(probabilities))

    truth = parts.probabilities if parts else posterior.probabilities
    performance = performance_on_target(posterior, truth, decisions.labels, outputs.unadapted.argmax(axis=1), matrix)
    distribution, range_warnings = _distribution_fields(outputs, posterior)
    warnings = posterior.evidence.fit.warnings + weak_class_warnings(outputs.scores) + range_warnings
    answer = Answer(
        **dict(estimated_priors(posterior, outputs.source_prior, warnings)),
        **performance._asdict(),
        **distribution,
        costs=costs,
        correction=correction_of(posterior),
        group_counts=count_groups(posterior) if has_groups else None,
        by=segmentation and segmentation.column,
        segments=parts and parts.segments,
        errors=_error_parts(posterior, outputs),
    )
    return Conclusion(answer, posterior.model_prior, decisions)


def _distribution_fields(outputs: ClassifierOutputs, posterior: Posterior) -> tuple[dict[str, Any], list[Notice]]:
    if outputs.scale is None:
        return {}, []
    label = ordered_label(outputs)
    fields = source_fields(outputs) | {"target_distribution": label.estimated(posterior)}
    if outputs.numbers is None:
        return fields, []
    distribution, warnings = allowing_for_range(label, posterior.estimate, fields["target_distribution"])
    errors = label.value_errors(posterior.model_prior, posterior.estimate)
    return fields | {"target_distribution": distribution, "estimated_value_errors": errors}, warnings


def _error_parts(posterior: Posterior, outputs: ClassifierOutputs) -> ErrorParts:
    total = posterior.population.covariance.diagonal() + posterior.population.margin**2
    shared = np.minimum(posterior.source_variance, total)
    source, model = outputs.fingerprints
    return ErrorParts(
        of_target=by_class(outputs.classes, np.sqrt(total - shared)),
        of_source=by_class(outputs.classes, np.sqrt(shared)),
        source=source,
        model=model,
    )
