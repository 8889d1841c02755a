"""From a classifier's scores to a result, the same whether the job trained it or was given it."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax

from reprior.assessment.correction import Corrected, correct, other_shift_warnings
from reprior.assessment.error_parts import error_parts
from reprior.assessment.evaluation import evaluate
from reprior.assessment.ordered import as_classes, with_distribution, with_true_values
from reprior.assessment.outputs import ClassifierOutputs
from reprior.assessment.performance import estimate_performance, with_interval
from reprior.assessment.priors import report_priors
from reprior.assessment.segments import count_groups, report_segments, segment_rows
from reprior.core.decisions import LEAST_PRIOR, cost_matrix, decide, log_weights, predicted_values
from reprior.core.errors import Notice
from reprior.core.findings import Diagnosis
from reprior.core.options import JobOptions
from reprior.core.results import Priors, Result
from reprior.diagnosis.novelty import Strangers
from reprior.diagnosis.verdict import diagnose_with_novelty
from reprior.estimators import estimate
from reprior.estimators.scores import Estimate, Scores
from reprior.io.dataset import Dataset

# Past this, the matrix would be most of the result's JSON.
MOST_CONFUSION_CLASSES = 200
NOT_ESTIMATED = Notice(
    code="not_estimated",
    message="This method does not estimate the target's proportions: `target_prior` holds those that it trained on.",
)
MEAN_PROBABILITIES = Notice(
    code="not_estimated",
    message="This method makes no correction for label shift. `target_prior` is the mean of the target's "
    "probabilities, and has no interval.",
)
UNGROUPED_TARGET = Notice(
    code="ungrouped_target",
    message="The source has groups and the target has none. If its rows come in groups too, the intervals are too "
    "narrow: give it the group column.",
)


@dataclass(frozen=True)
class Assessment:
    result: Result
    # For the target's rows.
    probabilities: np.ndarray
    labels: np.ndarray
    novelty: np.ndarray | None
    model_prior: np.ndarray  # (K,): what the probabilities assume
    values: np.ndarray | None  # for a label that is a number


@dataclass(frozen=True)
class Examination:
    """Whether label shift explains the target."""

    estimate: Estimate  # the best one under label shift, whatever the job's own estimator
    diagnosis: Diagnosis
    strangers: Strangers


def examine(outputs: ClassifierOutputs, options: JobOptions) -> Examination:
    scores, found = outputs.scores, outputs.estimate
    is_own_best = options.method in ("auto", "posthoc") and options.chosen_estimator == "auto"
    plain = found if found and is_own_best and scores is outputs.best_scores else estimate(scores, "auto")
    return Examination(found if found and is_own_best else plain, *diagnose_with_novelty(scores, plain, outputs.inputs))


def assess(outputs: ClassifierOutputs, examined: Examination, target: Dataset, options: JobOptions) -> Assessment:
    scores, best, found, diagnosis = outputs.scores, outputs.best_scores, outputs.estimate, examined.diagnosis
    corrected = (
        correct(best, found, outputs.inputs, diagnosis, options.chosen_assumption, outputs.learned_rule)
        if found
        else None
    )
    priors = _priors(outputs, corrected, diagnosis, options)

    model_prior = corrected.model_prior if corrected else outputs.prior
    is_full = corrected is None or corrected.summary.strength == 1
    row_priors, likeliest_prior, segments = model_prior, examined.estimate.prior if is_full else model_prior, None
    if options.by:
        parts = report_segments(segment_rows(target, options.by), outputs, options)
        row_priors, likeliest_prior, segments = parts.priors, parts.priors, parts.segments
    probabilities = softmax(outputs.logits + log_weights(row_priors.clip(LEAST_PRIOR), outputs.prior), axis=1)

    costs = cost_matrix(options.costs, priors.classes)
    labels, unadapted = decide(probabilities, costs), outputs.unadapted.argmax(axis=1)
    truth = softmax(best.target.mean(axis=0) + best.log_weights(likeliest_prior), axis=1) / len(labels)
    accuracy, performance = estimate_performance(priors.classes, truth, labels, unadapted, costs)
    worth = 1 / (1 / best.target_size + truth.sum(axis=0) ** 2 @ (1 / best.class_sizes))
    accuracy = with_interval(accuracy, worth, corrected.rule if corrected else None)
    evaluation, notices = evaluate(as_classes(target.labels, outputs.scale), labels, unadapted, priors, costs)
    notices = [UNGROUPED_TARGET] * (scores.groups is not None and target.groups is None) + notices

    result = Result(
        **dict(priors) | {"warnings": priors.warnings + notices},
        learners=outputs.learners,
        costs=options.costs,
        correction=corrected.summary if corrected else None,
        novelty=examined.strangers.novelty,
        estimated_accuracy=accuracy if options.assumes_label_shift else None,
        estimated_performance=performance if options.assumes_label_shift else None,
        confusion_matrix=_confusion_matrix(scores),
        group_counts=count_groups(scores, options.chosen_estimator, found, corrected) if found and corrected else None,
        by=options.by,
        segments=segments,
        diagnosis=diagnosis,
        evaluation=evaluation,
        errors=error_parts(outputs, corrected) if corrected else None,
    )
    scale, numbers = outputs.scale, outputs.numbers
    values = predicted_values(scale, probabilities, numbers.target_offsets) if scale and numbers else None
    result = with_distribution(result, outputs, corrected, values)
    result = with_true_values(result, target.labels, values, numbers.unadapted if numbers else None)
    return Assessment(result, probabilities, labels, examined.strangers.scores, model_prior, values)


def _priors(
    outputs: ClassifierOutputs, corrected: Corrected | None, diagnosis: Diagnosis, options: JobOptions
) -> Priors:
    report, doubts = (
        partial(report_priors, outputs.scores, outputs.source_prior),
        other_shift_warnings(diagnosis, corrected),
    )
    if corrected and outputs.estimate:
        return report(corrected.prior, corrected.bounds, outputs.warnings + outputs.estimate.warnings + doubts)
    if options.assumes_label_shift:
        return report(outputs.prior, None, [*outputs.warnings, NOT_ESTIMATED, *doubts])
    return report(softmax(outputs.logits, axis=1).mean(axis=0), None, [*outputs.warnings, MEAN_PROBABILITIES])


def assess_known_prior(outputs: ClassifierOutputs, options: JobOptions) -> Result:
    """With no target, the held-out source rows stand for it, weighted to the prior."""
    best_scores = outputs.best_scores
    priors = report_priors(best_scores, outputs.source_prior, outputs.prior, None, outputs.warnings)
    costs = cost_matrix(options.costs, priors.classes)
    labels = decide(softmax((best_scores.source + best_scores.log_weights(outputs.prior)), axis=1), costs)
    truth = best_scores.class_averager.T.toarray() * outputs.prior
    unadapted = best_scores.source.argmax(axis=1)
    accuracy, performance = estimate_performance(priors.classes, truth, labels, unadapted, costs)
    result = Result(
        **dict(priors),
        learners=outputs.learners,
        costs=options.costs,
        estimated_accuracy=with_interval(accuracy, 1 / (outputs.prior**2 @ (1 / best_scores.class_sizes)), None),
        estimated_performance=performance,
        confusion_matrix=_confusion_matrix(best_scores),
    )
    return with_distribution(result, outputs, None, None)


def _confusion_matrix(scores: Scores) -> list[list[float]] | None:
    if len(scores.classes) > MOST_CONFUSION_CLASSES:
        return None
    counts = np.zeros((len(scores.classes), len(scores.classes)))
    np.add.at(counts, (scores.labels, scores.source.argmax(axis=1)), scores.weights)
    return counts.tolist()
