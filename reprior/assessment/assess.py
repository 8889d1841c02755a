"""From a classifier's scores to a result, the same whether the job trained it or was given it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from reprior.assessment.evaluation import evaluate
from reprior.assessment.performance import estimate_performance
from reprior.assessment.priors import report_priors
from reprior.assessment.segments import OTHER_SHIFT, count_groups, report_segments, segment_rows
from reprior.core.decisions import LEAST_PRIOR, cost_matrix, decide, log_weights
from reprior.core.errors import Notice
from reprior.core.options import JobOptions
from reprior.core.results import Result
from reprior.diagnosis.inputs import Inputs
from reprior.diagnosis.verdict import diagnose
from reprior.estimators import estimate
from reprior.estimators.scores import Estimate, Scores
from reprior.io.dataset import Dataset

# Past this, the matrix would be most of the result's JSON.
MOST_CONFUSION_CLASSES = 200
NOT_ESTIMATED = Notice(
    code="not_estimated",
    message="This method does not estimate the target's proportions: `target_prior` holds those that it trained on.",
)
UNGROUPED_TARGET = Notice(
    code="ungrouped_target",
    message="The source has groups and the target has none. If its rows come in groups too, the intervals are too "
    "narrow: give it the group column.",
)


@dataclass(frozen=True)
class ClassifierOutputs:
    scores: Scores  # calibrated, from models that learned nothing from these target rows
    best_scores: Scores  # calibrated, from the best cross-fitted models
    inputs: Inputs | None
    source_prior: np.ndarray
    prior: np.ndarray  # what the adapted classifier assumes
    estimate: Estimate | None
    logits: np.ndarray  # (m, K): the adapted classifier's
    unadapted: np.ndarray  # (m, K)
    learners: list[str]
    warnings: list[Notice]


@dataclass(frozen=True)
class Assessment:
    result: Result
    # For the target's rows.
    probabilities: np.ndarray
    labels: np.ndarray


def assess(outputs: ClassifierOutputs, target: Dataset, options: JobOptions) -> Assessment:
    scores, found = outputs.scores, outputs.estimate
    is_own_best = found is not None and options.method in ("auto", "posthoc") and options.chosen_estimator == "auto"
    plain = found if found and is_own_best and scores is outputs.best_scores else estimate(scores, "auto")
    diagnosis = diagnose(scores, plain, outputs.inputs)
    warnings = outputs.warnings + (found.warnings if found else [NOT_ESTIMATED])
    warnings += [OTHER_SHIFT] * (diagnosis.verdict == "other_shift" and options.assumes_label_shift)
    warnings += [UNGROUPED_TARGET] * (scores.groups is not None and target.groups is None)
    priors = report_priors(
        scores, outputs.source_prior, outputs.prior, found.standard_error if found else None, warnings
    )

    logits, likeliest_prior, segments = outputs.logits, (found if found and is_own_best else plain).prior, None
    if options.by:
        rows = segment_rows(target, options.by)
        parts = report_segments(rows, scores, outputs.inputs, outputs.source_prior, options.chosen_estimator)
        logits = logits + log_weights(parts.priors.clip(LEAST_PRIOR), outputs.prior)
        likeliest_prior, segments = parts.priors, parts.segments

    costs, probabilities = cost_matrix(options.costs, priors.classes), softmax(logits, axis=1)
    labels, unadapted = decide(probabilities, costs), outputs.unadapted.argmax(axis=1)
    best_logits = outputs.best_scores.target.mean(axis=0) + outputs.best_scores.log_weights(likeliest_prior)
    truth = softmax(best_logits, axis=1) / len(labels)
    accuracy, performance = estimate_performance(priors.classes, truth, labels, unadapted, costs)
    evaluation, notices = evaluate(target.labels, labels, unadapted, priors, costs)
    result = Result(
        **dict(priors) | {"warnings": warnings + notices},
        learners=outputs.learners,
        costs=options.costs,
        estimated_accuracy=accuracy if options.assumes_label_shift else None,
        estimated_performance=performance if options.assumes_label_shift else None,
        confusion_matrix=_confusion_matrix(scores),
        group_counts=count_groups(scores, options.chosen_estimator) if found else None,
        by=options.by,
        segments=segments,
        diagnosis=diagnosis,
        evaluation=evaluation,
    )
    return Assessment(result, probabilities, labels)


def assess_known_prior(outputs: ClassifierOutputs, options: JobOptions) -> Result:
    """With no target, the held-out source rows stand for it, weighted to the prior."""
    best_scores = outputs.best_scores
    priors = report_priors(best_scores, outputs.source_prior, outputs.prior, None, outputs.warnings)
    costs = cost_matrix(options.costs, priors.classes)
    labels = decide(softmax((best_scores.source + best_scores.log_weights(outputs.prior)), axis=1), costs)
    truth = best_scores.class_averager.T.toarray() * outputs.prior
    unadapted = best_scores.source.argmax(axis=1)
    accuracy, performance = estimate_performance(priors.classes, truth, labels, unadapted, costs)
    return Result(
        **dict(priors),
        learners=outputs.learners,
        costs=options.costs,
        estimated_accuracy=accuracy,
        estimated_performance=performance,
        confusion_matrix=_confusion_matrix(best_scores),
    )


def _confusion_matrix(scores: Scores) -> list[list[float]] | None:
    if len(scores.classes) > MOST_CONFUSION_CLASSES:
        return None
    counts = np.zeros((len(scores.classes), len(scores.classes)))
    np.add.at(counts, (scores.labels, scores.source.argmax(axis=1)), scores.weights)
    return counts.tolist()
