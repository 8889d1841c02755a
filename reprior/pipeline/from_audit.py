"""A job that learns from an audit: its rows train, and its estimate sets the prior and the calibration."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import softmax

from reprior.assessment.evaluation import evaluate
from reprior.assessment.ordered import as_classes, with_true_values
from reprior.assessment.performance import estimate_performance
from reprior.assessment.priors import priors_by_name
from reprior.core.audits import AuditEstimate, AuditState
from reprior.core.correction import Correction
from reprior.core.decisions import LEAST_PRIOR, cost_matrix, decide, predicted_values
from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.ordered import TargetDistribution
from reprior.core.results import EstimatedAccuracy
from reprior.estimators.uncertainty import Z_95
from reprior.io.dataset import Dataset
from reprior.io.export import predictions_frame, probability_columns
from reprior.numerics.gram import at_most
from reprior.numerics.simplex import normalised
from reprior.pipeline.adaptation import Adaptation
from reprior.pipeline.tables import weights_table

# The model's prior stays within this factor of the audit's, or a sure model would flip rows to match sampling noise.
FURTHEST = 10
# Warnings about an estimate that the audit's has replaced.
OUTDATED = (
    "other_shift",
    "unknown_target_classes",
    "ungrouped_target",
    "indistinguishable_classes",
    "beyond_source_range",
)


def split_target(target: Dataset, audit: AuditState, trains: bool) -> tuple[Dataset, Dataset | None]:
    """The target without the audited rows' own labels, and those rows to train on if the job `trains`."""
    labeled = [item for item in audit.items if item.label is not None]
    rows = target.locate([item.row for item in labeled])
    left = None if target.labels is None else target.labels.clone().scatter(np.sort(rows), None)
    rest = replace(target, labels=left if left is not None and left.count() else None)
    rest.summary = target.summary
    if not trains:
        return rest, None
    labels = pl.Series([item.label for item in labeled])
    return rest, replace(target.take(rows), labels=labels.cast(pl.Float64) if audit.label_kind == "number" else labels)


def with_audit(adapted: Adaptation, audit: AuditEstimate, target: Dataset, source: Dataset | None) -> Adaptation:
    """The audit's estimate comes from another job's model, which never saw these labels, so it is not flattered."""
    result, classes, table = adapted.result, adapted.result.classes, adapted.predictions
    assert table is not None and adapted.scores is not None
    unadapted, numbers, scale = adapted.scores.unadapted_labels, adapted.scores.numbers, result.label_scale
    if result.label_kind == "number" and list(audit.target_prior) != classes:
        raise InvalidInputError("wrong_target", "The audit is of a job with other bins. Give this job the same source.")
    known = sum(audit.target_prior.get(name, 0) for name in classes) or 1
    prior = normalised(np.array([audit.target_prior.get(name, 0) for name in classes]) + LEAST_PRIOR)
    bounds = (np.array([audit.target_prior_interval.get(name, (0, 0)) for name in classes]) / known).clip(0, 1)
    assumed = np.array([adapted.model.manifest.prior[name] for name in classes]).clip(LEAST_PRIOR)
    evidence = np.log(probability_columns(table, classes).to_numpy().clip(1e-300)) - np.log(assumed)
    # Rows of a class that the audited model did not know make it look too sure, which a model that knows them is not.
    # A flatter distribution over a number's bins would pull its values to the middle.
    temperature = 1 if min(result.source_prior.values()) == 0 or numbers else audit.temperature
    evidence /= temperature
    # A few labels leave each of a number's bins too noisy to follow. Its values are moved to the audit's mean.
    model_prior = assumed if numbers else _matching_prior(evidence, prior)
    probabilities, costs = softmax(evidence + np.log(model_prior), axis=1), cost_matrix(adapted.options.costs, classes)
    labels = decide(probabilities, costs)

    warnings = [notice for notice in result.warnings if notice.code not in OUTDATED] + audit.warnings
    if unlearned := [name for name in audit.target_prior if name not in classes]:
        message = (
            f"This job cannot learn the audit's new classes, {quoted(unlearned)}. The known ones share their rows."
        )
        warnings.append(Notice(code="classes_not_learned", message=message))
    source_prior = np.array([result.source_prior[name] for name in classes])
    priors = priors_by_name(classes, len(target), len(target), source_prior, prior, bounds, warnings)
    accuracy, performance = estimate_performance(classes, probabilities / len(labels), labels, unadapted, costs)
    evaluation, notices = evaluate(as_classes(target.labels, scale), labels, unadapted, priors, costs)
    result = result.model_copy(
        update=dict(priors)
        | {
            "warnings": warnings + notices,
            "correction": result.correction and _as_strength(result.correction, prior, classes),
            "estimated_accuracy": _with_audits_error(accuracy, audit),
            "estimated_performance": performance,
            "errors": None,
            "group_counts": None,
            "by": None,
            "segments": None,
            "evaluation": evaluation,
            "target_distribution": audit.target_distribution,
            "estimated_value_errors": None,
        }
    )
    values, offset = None, 0.0
    if numbers and scale and audit.target_distribution:
        is_signed = scale.is_signed or min(audit.target_distribution.quantiles.values()) < 0
        result.label_scale = scale = scale.model_copy(update={"is_signed": is_signed})
        offset = _offset_to(audit.target_distribution, table["predicted_value"].to_numpy())
        values = predicted_values(scale, probabilities, numbers.target_offsets + offset)
    result = with_true_values(result, target.labels, values, numbers.unadapted if numbers else None)
    model = adapted.model.revised(model_prior, temperature=temperature, offset=offset, label_scale=scale)
    predictions = table.with_columns(
        predictions_frame(table["id"], pl.Series(classes).gather(labels), classes, probabilities, values=values)
    )
    weights = adapted.weights if source is None else weights_table(source, result, None)
    return replace(adapted, result=result, model=model, predictions=predictions, weights=weights)


def _matching_prior(evidence: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The prior for the model to assume, so that its mean probabilities on the target are `prior`."""
    assumed, evidence = prior, at_most(evidence, 20_000)
    for _ in range(200):
        mean = softmax(evidence + np.log(assumed), axis=1).mean(axis=0)
        if np.abs(mean - prior).max() < 1e-4:
            break
        assumed = normalised((assumed * prior / mean.clip(LEAST_PRIOR)).clip(prior / FURTHEST, prior * FURTHEST))
    return assumed


def _offset_to(audited: TargetDistribution, values: np.ndarray) -> float:
    """As much of the gap between the two means as chance does not explain."""
    gap, error = audited.mean - values.mean(), np.ptp(audited.mean_interval or 0) / 2 / Z_95
    return float(gap * max(1 - error**2 / gap**2, 0)) if gap else 0.0


def _as_strength(correction: Correction, prior: np.ndarray, classes: list[str]) -> Correction:
    """Where the audit's estimate lies between the two ends."""
    none, full = (
        np.array([end[name] for name in classes]) for end in (correction.unadapted_prior, correction.label_shift_prior)
    )
    strength = (prior - none) @ (full - none) / (np.square(full - none).sum() + 1e-12)
    return correction.model_copy(update={"strength": float(np.clip(strength, 0, 1)), "basis": "audit"})


def _with_audits_error(accuracy: EstimatedAccuracy, audit: AuditEstimate) -> EstimatedAccuracy:
    """No label scores the new model, so its interval also holds the audited model's."""
    low, high = np.array(audit.accuracy_interval) + accuracy.adapted - audit.accuracy
    interval = max(min(low, audit.accuracy_interval[0]), 0), min(max(high, audit.accuracy_interval[1]), 1)
    return accuracy.model_copy(update={"interval": (float(interval[0]), float(interval[1]))})
