"""Score a result against the target's labels. Nothing else sees them."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from reprior.assessment.conclusion import Decisions
from reprior.assessment.ordered import as_classes, labels_beyond
from reprior.assessment.outputs import ClassifierOutputs
from reprior.core.decisions import cost_matrix
from reprior.core.errors import Notice, quoted
from reprior.core.ordered import LabelScale, ValueErrors
from reprior.core.results import Answer, Evaluation
from reprior.io.cells.categories import in_reading_order


def evaluate(
    given: pl.Series | None, answer: Answer, decisions: Decisions, outputs: ClassifierOutputs
) -> tuple[Evaluation | None, list[Notice]]:
    truth = as_classes(given, outputs.scale)
    if given is None or truth is None or not (known := truth.is_not_null().to_numpy()).any():
        return None, []
    labels = truth.drop_nulls().to_numpy()
    counts = Counter(labels)
    shares = {name: counts[name] / len(labels) for name in in_reading_order({*counts, *answer.classes})}
    names = np.array(answer.classes, object)
    predicted = names[decisions.labels[known]]
    codes = truth.replace_strict(answer.classes, range(len(names)), default=-1).fill_null(-1).to_numpy()
    costs = cost_matrix(answer.costs, answer.classes)
    true_weights = {name: shares[name] / answer.source_prior[name] for name in answer.importance_weights}
    evaluation = Evaluation(
        rows=len(labels),
        accuracy=float(np.mean(predicted == labels)),
        unadapted_accuracy=float(np.mean(names[outputs.unadapted.argmax(axis=1)[known]] == labels)),
        macro_f1=_macro_f1(labels, predicted),
        cost=costs[codes, decisions.labels][codes >= 0].mean() if costs is not None and codes.max() >= 0 else None,
        weight_error=sum((answer.importance_weights[name] - weight) ** 2 for name, weight in true_weights.items()),
        prior_distance=sum(abs(answer.target_prior.get(name, 0) - share) for name, share in shares.items()) / 2,
        true_prior=shares,
        value_errors=_value_errors(given, decisions, outputs),
        **(_order_fields(given, shares, answer, outputs.scale) if outputs.scale else {}),
    )
    if outputs.scale and outputs.numbers:
        return evaluation, labels_beyond(given.drop_nulls().to_numpy(), outputs.scale, "target's labels")
    if unknown := [name for name in shares if name not in answer.source_prior]:
        message = f"The target's labels include {quoted(unknown)}, which the source lacks. Those rows count as errors."
        return evaluation, [Notice(code="unknown_target_classes", message=message)]
    return evaluation, []


def _macro_f1(labels: np.ndarray, predicted: np.ndarray) -> float:
    hits = Counter(labels[labels == predicted])
    either = Counter(labels) + Counter(predicted)
    return float(np.mean([2 * hits[name] / count for name, count in either.items()]))


def _value_errors(given: pl.Series, decisions: Decisions, outputs: ClassifierOutputs) -> ValueErrors | None:
    if decisions.values is None or outputs.numbers is None:
        return None

    def error_of(values: np.ndarray) -> float:
        return float(np.sqrt(np.nanmean((values - given.to_numpy()) ** 2)))

    return ValueErrors(adapted=error_of(decisions.values), unadapted=error_of(outputs.numbers.unadapted))


def _order_fields(given: pl.Series, shares: dict[str, float], answer: Answer, scale: LabelScale) -> dict[str, Any]:
    positions = dict(zip(answer.classes, scale.positions, strict=True)) if scale.is_number else scale.value_of_grade
    values = given if scale.is_number else given.replace_strict(positions, default=None, return_dtype=pl.Float64)
    if not values.count():
        return {}
    both = np.array([(answer.target_prior.get(name, 0), shares.get(name, 0)) for name in positions])
    gaps = np.diff((both / both.sum(axis=0)).cumsum(axis=0))[:-1, 0]
    return {
        "true_mean": values.drop_nulls().to_numpy().mean(),
        "earth_movers_distance": np.abs(gaps) @ np.diff([*positions.values()]),
    }
