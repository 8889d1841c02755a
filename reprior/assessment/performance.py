"""How a model's labels will do on the target. Accuracy, precision, recall and cost all come from one table."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from reprior.assessment.outputs import ClassifierOutputs, Decisions
from reprior.core.decisions import decide
from reprior.core.results import ClassPerformance, EstimatedAccuracy, EstimatedPerformance
from reprior.estimators.scores import Scores
from reprior.inference.figure import Figure
from reprior.inference.posterior import DRAWS, Posterior
from reprior.numerics.weighted import draw_variance, totals


class Performance(NamedTuple):
    """Two fields of an `Answer`, under their names there."""

    estimated_accuracy: EstimatedAccuracy
    estimated_performance: EstimatedPerformance


class _Tables(NamedTuple):
    """The two models' confusion tables, by [true, predicted] class, in shares of the target."""

    adapted: np.ndarray
    unadapted: np.ndarray


def performance_on_target(
    outputs: ClassifierOutputs,
    posterior: Posterior,
    probabilities: np.ndarray,
    decisions: Decisions,
    costs: np.ndarray | None,
) -> Performance:
    """`probabilities` are each row's chances of truly being of each class."""
    truth = probabilities * outputs.scores.relative_target_weights[:, None] / len(probabilities)
    tables = _Tables(_confusion(truth, decisions.labels), _confusion(truth, outputs.unadapted.argmax(axis=1)))
    hits = posterior.hits(decisions.labels, probabilities)
    shares = posterior.shares
    true_draws = tables.adapted.sum(axis=1) + shares.draws - shares.weights @ shares.draws
    return _performance(outputs.classes, tables, hits, tables.adapted.sum(axis=0), true_draws, costs)


def performance_under(scores: Scores, prior: np.ndarray, costs: np.ndarray | None) -> Performance:
    """With no target, the held-out source rows stand for it, weighted to the prior. Their number sets the intervals."""
    adapted = decide(softmax(scores.source + scores.log_weights(prior), axis=1), costs)
    shares_of_class = scores.class_averager.T.toarray()
    rates = _confusion(shares_of_class, adapted)
    tables = _Tables(prior[:, None] * rates, _confusion(shares_of_class * prior, scores.source.argmax(axis=1)))

    recalls = rates.diagonal()
    miss_variances = prior**2 * draw_variance(recalls, scores.class_sizes)
    mistakes = rates - np.diag(recalls)
    # The other classes may hold one more false alarm than their rows showed.
    alarm_variances = prior**2 / scores.class_sizes @ mistakes + scores.source_size(prior) ** -2
    hit_noise, alarm_noise = np.random.default_rng(0).standard_normal((2, DRAWS, len(prior)))
    hit_draws = (prior * recalls + hit_noise * np.sqrt(miss_variances)).clip(0, prior)
    alarm_draws = (prior @ mistakes + alarm_noise * np.sqrt(alarm_variances)).clip(0)
    hits = Figure(prior * recalls, hit_draws, np.full(DRAWS, 1 / DRAWS))
    return _performance(scores.classes, tables, hits, hit_draws + alarm_draws, prior, costs)


def _confusion(truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[true, predicted]. `truth` is (rows, K): how much of the target each row stands for, in each class."""
    return totals(truth, labels, truth.shape[1]).T


def _performance(
    classes: list[str],
    tables: _Tables,
    hits: Figure,
    predicted_draws: np.ndarray,
    true_draws: np.ndarray,
    costs: np.ndarray | None,
) -> Performance:
    """The draws are of the share of the target that is given each class, and of the share that has it."""
    precisions = _rates(hits, tables.adapted.sum(axis=0), predicted_draws)
    recalls = _rates(hits, tables.adapted.sum(axis=1), true_draws)
    per_class = {
        name: ClassPerformance(
            precision=precision[0], precision_interval=precision[1], recall=recall[0], recall_interval=recall[1]
        )
        for name, precision, recall in zip(classes, precisions, recalls, strict=True)
    }
    accuracy = Figure(hits.estimate.sum().clip(0, 1), hits.draws.sum(axis=1), hits.weights, hits.margin)
    if costs is None:
        costs = 1 - np.eye(len(classes))
    return Performance(
        EstimatedAccuracy(
            adapted=accuracy.estimate, unadapted=min(tables.unadapted.trace(), 1), interval=accuracy.interval.tolist()
        ),
        EstimatedPerformance(
            per_class=per_class,
            expected_cost=np.sum(tables.adapted * costs),
            unadapted_expected_cost=np.sum(tables.unadapted * costs),
        ),
    )


def _rates(hits: Figure, whole: np.ndarray, whole_draws: np.ndarray) -> list[tuple[float | None, list[float] | None]]:
    """Each class's hits as a share of its `whole`, with the interval. Both are None where the whole is empty."""
    divisor = whole.clip(1e-12)
    draws = hits.draws / np.maximum(whole_draws, hits.draws + 1e-12)
    rates = Figure((hits.estimate / divisor).clip(0, 1), draws, hits.weights, hits.margin / divisor)
    pairs = zip(rates.estimate.tolist(), rates.interval.tolist(), strict=True)
    return [pair if size > 1e-9 else (None, None) for pair, size in zip(pairs, whole, strict=True)]
