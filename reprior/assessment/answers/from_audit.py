"""The answer of a job that learns from an audit, whose estimate sets the proportions and the calibration."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from reprior.assessment.answers.base import Conclusion
from reprior.assessment.audit_size import advice_for
from reprior.assessment.correction import correction_of
from reprior.assessment.distribution import OrderedLabel
from reprior.assessment.ordered import source_fields
from reprior.assessment.outputs import ClassifierOutputs
from reprior.assessment.performance import performance_on_target
from reprior.assessment.priors import priors_by_name, with_sampling_error
from reprior.core.audits import AuditEstimate
from reprior.core.decisions import LEAST_PRIOR, cost_matrix, predicted_values
from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.options import Costs
from reprior.core.ordered import TargetDistribution
from reprior.core.results import Answer, Priors
from reprior.estimators.row_weights import drawn_by_weight
from reprior.inference.evidence import TargetLabels
from reprior.inference.infer import infer
from reprior.numerics.gram import at_most
from reprior.numerics.simplex import normalised
from reprior.numerics.weighted import Z_95

# The model's prior stays within this factor of the audit's, or a sure model would flip rows to match sampling noise.
FURTHEST = 10
# The search for that prior looks at this many rows, and ends after this many steps or this near to its aim.
MATCHING_ROWS = 20_000
MATCHING_STEPS = 200
MATCHING_TOLERANCE = 1e-4


def answer_from_audit(
    outputs: ClassifierOutputs, audit: AuditEstimate, labels: TargetLabels, costs: Costs | None
) -> Conclusion:
    """The audit's estimate comes from another job's model, which never saw its `labels`, so it is not flattered."""
    posterior = outputs.posterior
    assert posterior is not None
    if outputs.numbers and list(audit.target_prior) != outputs.classes:
        raise InvalidInputError("wrong_target", "The audit is of a job with other bins. Give this job the same source.")
    prior = normalised(np.array([audit.target_prior.get(name, 0) for name in outputs.classes]) + LEAST_PRIOR)
    # Rows of a class that the audited model did not know make it look too sure, which a model that knows them is not.
    # A flatter distribution over a number's bins would pull its values to the middle.
    has_new_class = outputs.source_prior.min() == 0
    temperature = 1 if has_new_class or outputs.numbers else audit.temperature or 1
    log_likelihoods = (outputs.logits - np.log(outputs.prior.clip(LEAST_PRIOR))) / temperature
    weights = outputs.scores.target_weights
    # A few labels leave each of a number's bins too noisy to follow. Its values are moved to the audit's mean.
    model_prior = posterior.model_prior if outputs.numbers else _matching_prior(log_likelihoods, prior, weights)
    probabilities = softmax(log_likelihoods + np.log(model_prior), axis=1)
    matrix = cost_matrix(costs, outputs.classes)
    decisions = outputs.decisions(probabilities, matrix)

    fields = source_fields(OrderedLabel.of(outputs), outputs.source_prior)
    offset = 0.0
    if outputs.scale and outputs.numbers and decisions.values is not None and audit.target_distribution:
        is_signed = outputs.scale.is_signed or min(audit.target_distribution.quantiles.values()) < 0
        scale = outputs.scale.model_copy(update={"is_signed": is_signed})
        offset = _offset_to(audit.target_distribution, float(outputs.scores.target_mean(decisions.values)))
        values = predicted_values(scale, probabilities, outputs.numbers.target_offsets + offset)
        decisions = replace(decisions, values=values)
        fields["label_scale"] = scale

    # No label scores the new model, so its performance is the posterior's, given those labels.
    with_labels = infer(replace(posterior.evidence, labels=labels))
    answer = Answer(
        **dict(_priors(outputs, audit, prior, probabilities)),
        **performance_on_target(outputs, with_labels, with_labels.probabilities, decisions, matrix)._asdict(),
        **fields,
        costs=costs,
        correction=correction_of(posterior, prior),
        target_distribution=audit.target_distribution,
    )
    return Conclusion(answer, model_prior, decisions, temperature, offset)


def _priors(outputs: ClassifierOutputs, audit: AuditEstimate, prior: np.ndarray, probabilities: np.ndarray) -> Priors:
    classes = outputs.classes
    warnings = list(audit.warnings)
    if unlearned := [name for name in audit.target_prior if name not in classes]:
        message = (
            f"This job cannot learn the audit's new classes, {quoted(unlearned)}. The known ones share their rows, "
            "so take the proportions from the audit's own estimate."
        )
        warnings.append(Notice(code="classes_not_learned", message=message))
    known_share = sum(audit.target_prior.get(name, 0) for name in classes) or 1
    bounds = np.array([audit.target_prior_interval.get(name, (0, 0)) for name in classes])
    bounds = (bounds / known_share).clip(0, 1)
    scores = outputs.scores
    population = with_sampling_error(prior, bounds, scores.effective_target_rows)
    advice = advice_for(probabilities, bounds, scores.target_weights)
    total = scores.target_total
    return priors_by_name(classes, total, outputs.source_prior, prior, warnings, bounds, population, advice)


def _matching_prior(log_likelihoods: np.ndarray, prior: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The prior for the model to assume, so that its mean probabilities on the target are `prior`."""
    if weights is None:
        sample = at_most(log_likelihoods, MATCHING_ROWS)
    else:
        sample = log_likelihoods[drawn_by_weight(weights, MATCHING_ROWS)]
    assumed = prior
    for _ in range(MATCHING_STEPS):
        mean = softmax(sample + np.log(assumed), axis=1).mean(axis=0)
        if np.abs(mean - prior).max() < MATCHING_TOLERANCE:
            break
        moved = assumed * prior / mean.clip(LEAST_PRIOR)
        assumed = normalised(moved.clip(prior / FURTHEST, prior * FURTHEST))
    return assumed


def _offset_to(audited: TargetDistribution, mean: float) -> float:
    """As much of the gap between the audit's mean and the values' as chance does not explain."""
    gap = audited.mean - mean
    if not gap:
        return 0.0
    standard_error = np.ptp(audited.mean_interval or 0) / 2 / Z_95
    return float(gap * max(1 - standard_error**2 / gap**2, 0))
