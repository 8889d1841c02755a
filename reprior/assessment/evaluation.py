"""Score a result against the target's labels. Nothing else sees them."""

from collections import defaultdict

import numpy as np
import polars as pl

from reprior.assessment.ordered import as_classes, labels_beyond
from reprior.assessment.outputs import ClassifierOutputs, Decisions
from reprior.core.decisions import cost_matrix
from reprior.core.errors import Notice, quoted
from reprior.core.ordered import LabelScale, ValueErrors
from reprior.core.results import Answer, Evaluation
from reprior.io.cells.categories import in_reading_order


def evaluate(
    given: pl.Series | None, answer: Answer, decisions: Decisions, outputs: ClassifierOutputs
) -> tuple[Evaluation | None, list[Notice]]:
    """`given` are the target's labels. Rows without one are left out."""
    truth = as_classes(given, outputs.scale)
    if given is None or truth is None or not truth.count():
        return None, []
    is_labelled = truth.is_not_null().to_numpy()
    labels = truth.drop_nulls().to_numpy()
    if not outputs.numbers and set(labels).isdisjoint(answer.classes):
        message = (
            f"None of the target's labels, such as {quoted(sorted(set(labels)), 3)}, is a class of the source, so they "
            "score nothing. If one file numbers the classes that the other names, send class_names."
        )
        return None, [Notice(code="unknown_target_classes", message=message)]
    weights = outputs.scores.relative_target_weights
    labelled_weights = weights[is_labelled]
    counts = _totals(labels, labelled_weights)
    total = sum(counts.values())
    shares = {name: counts[name] / total for name in in_reading_order({*counts, *answer.classes})}
    names = np.array(answer.classes, object)
    predicted = names[decisions.labels[is_labelled]]
    unadapted = names[outputs.unadapted.argmax(axis=1)[is_labelled]]
    true_weights = {name: shares[name] / answer.source_prior[name] for name in answer.importance_weights}
    true_mean, earth_movers_distance = _mean_and_distance(given, shares, answer, outputs.scale, weights)
    evaluation = Evaluation(
        rows=len(labels),
        accuracy=float(np.average(predicted == labels, weights=labelled_weights)),
        unadapted_accuracy=float(np.average(unadapted == labels, weights=labelled_weights)),
        macro_f1=_macro_f1(labels, predicted, labelled_weights),
        cost=_mean_cost(truth, decisions, answer, weights),
        weight_error=sum((answer.importance_weights[name] - weight) ** 2 for name, weight in true_weights.items()),
        prior_distance=sum(abs(answer.target_prior.get(name, 0) - share) for name, share in shares.items()) / 2,
        true_prior=shares,
        value_errors=_value_errors(given, decisions, outputs),
        true_mean=true_mean,
        earth_movers_distance=earth_movers_distance,
    )
    if outputs.scale and outputs.numbers:
        return evaluation, labels_beyond(given.drop_nulls().to_numpy(), outputs.scale, "target's labels")
    if unknown := [name for name in shares if name not in answer.source_prior]:
        message = f"The target's labels include {quoted(unknown)}, which the source lacks. Those rows count as errors."
        return evaluation, [Notice(code="unknown_target_classes", message=message)]
    return evaluation, []


def _totals(names: np.ndarray, weights: np.ndarray) -> defaultdict[str, float]:
    totals: defaultdict[str, float] = defaultdict(float)
    for name, weight in zip(names, weights.tolist(), strict=True):
        totals[name] += weight
    return totals


def _mean_of_known(values: np.ndarray, weights: np.ndarray) -> float:
    """The weighted mean of the values that are not NaN."""
    is_known = ~np.isnan(values)
    return float(np.average(values[is_known], weights=weights[is_known]))


def _mean_cost(truth: pl.Series, decisions: Decisions, answer: Answer, weights: np.ndarray) -> float | None:
    """Over the rows whose label is one of the job's classes, since only those have costs."""
    costs = cost_matrix(answer.costs, answer.classes)
    codes = truth.replace_strict(answer.classes, range(len(answer.classes)), default=-1).fill_null(-1).to_numpy()
    if costs is None or codes.max() < 0:
        return None
    return _mean_of_known(np.where(codes >= 0, costs[codes, decisions.labels], np.nan), weights)


def _macro_f1(labels: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    hits = _totals(labels, weights * (labels == predicted))
    either = _totals(np.r_[labels, predicted], np.r_[weights, weights])
    return float(np.mean([2 * hits[name] / count for name, count in either.items()]))


def _value_errors(given: pl.Series, decisions: Decisions, outputs: ClassifierOutputs) -> ValueErrors | None:
    if decisions.values is None or outputs.numbers is None:
        return None

    def error_of(values: np.ndarray) -> float:
        squares = (values - given.to_numpy()) ** 2
        weights = outputs.scores.relative_target_weights * ~np.isnan(squares)
        return float(np.sqrt(np.average(np.nan_to_num(squares), weights=weights)))

    return ValueErrors(adapted=error_of(decisions.values), unadapted=error_of(outputs.numbers.unadapted))


def _mean_and_distance(
    given: pl.Series, shares: dict[str, float], answer: Answer, scale: LabelScale | None, weights: np.ndarray
) -> tuple[float | None, float | None]:
    """For a label with an order: its true mean, and the earth mover's distance from the estimate to the truth."""
    if scale is None:
        return None, None
    if scale.is_number:
        positions = dict(zip(answer.classes, scale.positions, strict=True))
        values = given
    else:
        positions = scale.value_of_grade
        values = given.replace_strict(positions, default=None, return_dtype=pl.Float64)
    if not values.count():
        return None, None
    both = np.array([(answer.target_prior.get(name, 0), shares.get(name, 0)) for name in positions])
    estimated_below, true_below = (both / both.sum(axis=0)).cumsum(axis=0)[:-1].T
    distance = np.abs(true_below - estimated_below) @ np.diff(list(positions.values()))
    return _mean_of_known(values.to_numpy(), weights), distance
