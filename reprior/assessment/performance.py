"""How a model's labels will do on the target. Accuracy, precision, recall and cost all come from one table."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from reprior.core.decisions import decide
from reprior.core.results import ClassPerformance, EstimatedAccuracy, EstimatedPerformance
from reprior.estimators.scores import Scores
from reprior.inference.figure import Figure
from reprior.inference.posterior import DRAWS, Posterior
from reprior.numerics.weighted import draw_variance, totals


class Performance(NamedTuple):
    """Named as the fields of a result."""

    estimated_accuracy: EstimatedAccuracy
    estimated_performance: EstimatedPerformance


def performance_on_target(
    posterior: Posterior,
    probabilities: np.ndarray,
    adapted: np.ndarray,
    unadapted: np.ndarray,
    costs: np.ndarray | None,
) -> Performance:
    """`probabilities` are those of each row's true class. `adapted` and `unadapted` are the two models' labels."""
    truth = probabilities / len(probabilities)
    after = _table(truth, adapted)
    hits = posterior.hits(adapted, probabilities)
    present = after.sum(axis=1) + posterior.shares.draws - posterior.shares.weights @ posterior.shares.draws
    tables = after, _table(truth, unadapted)
    return _performance(posterior.evidence.scores.classes, tables, hits, after.sum(axis=0), present, costs)


def performance_under(scores: Scores, prior: np.ndarray, costs: np.ndarray | None) -> Performance:
    """With no target, the held-out source rows stand for it, weighted to the prior. Their number sets the intervals."""
    adapted = decide(softmax(scores.source + scores.log_weights(prior), axis=1), costs)
    by_class = scores.class_averager.T.toarray()
    rates = _table(by_class, adapted)
    tables = prior[:, None] * rates, _table(by_class * prior, scores.source.argmax(axis=1))

    recalls = rates.diagonal()
    miss_variances = prior**2 * draw_variance(recalls, scores.class_sizes)
    mistakes = rates - np.diag(recalls)
    # The others' rows may hold one more mistake for a class than they showed.
    alarm_variances = prior**2 / scores.class_sizes @ mistakes + scores.source_size(prior) ** -2
    hit_noise, alarm_noise = np.random.default_rng(0).standard_normal((2, DRAWS, len(prior)))
    hits = (prior * recalls + hit_noise * np.sqrt(miss_variances)).clip(0, prior)
    false_alarms = (prior @ mistakes + alarm_noise * np.sqrt(alarm_variances)).clip(0)
    figure = Figure(prior * recalls, hits, np.full(DRAWS, 1 / DRAWS))
    return _performance(scores.classes, tables, figure, hits + false_alarms, prior, costs)


def _table(truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[true, predicted]. `truth` is (rows, K): how much of the target each row stands for, in each class."""
    return totals(truth, labels, truth.shape[1]).T


def _performance(
    classes: list[str],
    tables: tuple[np.ndarray, np.ndarray],
    hits: Figure,
    predicted_draws: np.ndarray,
    present_draws: np.ndarray,
    costs: np.ndarray | None,
) -> Performance:
    after, before = tables
    costs = 1 - np.eye(len(classes)) if costs is None else costs

    def rate(whole: np.ndarray, draws: np.ndarray) -> list[tuple[float | None, list[float] | None]]:
        """Each class's hits as a share of the `whole`, with the interval. None where that is empty."""
        divisor = whole.clip(1e-12)
        drawn = hits.draws / np.maximum(draws, hits.draws + 1e-12)
        figure = Figure((hits.estimate / divisor).clip(0, 1), drawn, hits.weights, hits.margin / divisor)
        pairs = zip(figure.estimate.tolist(), figure.interval.tolist(), strict=True)
        return [pair if is_there else (None, None) for pair, is_there in zip(pairs, whole > 1e-9, strict=True)]

    precisions = rate(after.sum(axis=0), predicted_draws)
    recalls = rate(after.sum(axis=1), present_draws)
    per_class = {
        name: ClassPerformance(
            precision=precision[0], precision_interval=precision[1], recall=recall[0], recall_interval=recall[1]
        )
        for name, precision, recall in zip(classes, precisions, recalls, strict=True)
    }
    accuracy = Figure(hits.estimate.sum().clip(0, 1), hits.draws.sum(axis=1), hits.weights, hits.margin)
    return Performance(
        EstimatedAccuracy(
            adapted=accuracy.estimate, unadapted=min(before.trace(), 1), interval=accuracy.interval.tolist()
        ),
        EstimatedPerformance(
            per_class=per_class, expected_cost=np.sum(after * costs), unadapted_expected_cost=np.sum(before * costs)
        ),
    )
