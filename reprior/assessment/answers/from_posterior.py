"""The answer of a job that estimates the target's proportions: every figure of it is read off the posterior."""

import numpy as np

from reprior.assessment.answers.base import Conclusion
from reprior.assessment.correction import correction_of
from reprior.assessment.distribution import OrderedLabel
from reprior.assessment.ordered import source_fields, widened_for_range
from reprior.assessment.outputs import ClassifierOutputs
from reprior.assessment.performance import performance_on_target
from reprior.assessment.priors import estimated_priors
from reprior.assessment.segments import Segmentation, count_groups, estimate_segments
from reprior.assessment.summaries import by_class
from reprior.core.decisions import cost_matrix
from reprior.core.options import Costs
from reprior.core.results import Answer, ErrorParts
from reprior.estimators.weak_classes import weak_class_warnings
from reprior.inference.posterior import Posterior


def answer_from_posterior(
    outputs: ClassifierOutputs, costs: Costs | None, segmentation: Segmentation | None, has_groups: bool
) -> Conclusion:
    """`has_groups` is for groups that the user named. Copies of a row are groups too, but are not counted as such."""
    posterior = outputs.posterior
    assert posterior is not None
    if segmentation:
        segments, priors, true_probabilities = estimate_segments(segmentation, posterior, outputs, has_groups)
    else:
        segments = None
        priors = posterior.model_prior
        true_probabilities = posterior.probabilities
    matrix = cost_matrix(costs, outputs.classes)
    decisions = outputs.decisions(outputs.probabilities(priors), matrix)

    warnings = posterior.evidence.fit.warnings + weak_class_warnings(outputs.scores)
    label = OrderedLabel.of(outputs)
    distribution = None
    if label:
        distribution, range_warnings = widened_for_range(label, posterior.estimate, label.estimated(posterior))
        warnings += range_warnings
    answer = Answer(
        **dict(estimated_priors(posterior, outputs.source_prior, warnings)),
        **performance_on_target(outputs, posterior, true_probabilities, decisions, matrix)._asdict(),
        **source_fields(label, outputs.source_prior),
        target_distribution=distribution,
        estimated_value_errors=label.value_errors(posterior) if label and label.numbers else None,
        costs=costs,
        correction=correction_of(posterior),
        group_counts=count_groups(posterior) if has_groups else None,
        by=segmentation.column if segmentation else None,
        segments=segments,
        errors=_error_parts(posterior, outputs),
    )
    return Conclusion(answer, posterior.model_prior, decisions)


def _error_parts(posterior: Posterior, outputs: ClassifierOutputs) -> ErrorParts:
    """Split each share's error into the part that recurs for every target of this source, and the rest."""
    total = posterior.population.covariance.diagonal() + posterior.population.margin**2
    shared = np.minimum(posterior.source_variance, total)
    probabilities = posterior.probabilities
    source, model = outputs.fingerprints
    return ErrorParts(
        of_target=by_class(outputs.classes, np.sqrt(total - shared)),
        of_source=by_class(outputs.classes, np.sqrt(shared)),
        source=source,
        model=model,
        estimator=f"{posterior.evidence.estimator} {posterior.assumption}",
        independent_rows=posterior.evidence.scores.population_sample_size,
        row_variances=by_class(outputs.classes, posterior.rows.weights @ (probabilities * (1 - probabilities))),
    )
