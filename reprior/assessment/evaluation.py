"""Score a result against the target's labels. Nothing else sees them."""

from collections import Counter

import numpy as np
import polars as pl

from reprior.core.errors import Notice, quoted
from reprior.core.results import Evaluation, Priors
from reprior.io.cells.categories import in_reading_order


def evaluate(
    truth: pl.Series | None, adapted: np.ndarray, unadapted: np.ndarray, priors: Priors, costs: np.ndarray | None
) -> tuple[Evaluation | None, list[Notice]]:
    """`adapted` and `unadapted` are positions in the result's classes."""
    if truth is None or not (known := truth.is_not_null().to_numpy()).any():
        return None, []
    labels = truth.drop_nulls().to_numpy()
    counts, names = Counter(labels), np.array(priors.classes, object)
    predicted, unadapted = names[adapted], names[unadapted]
    codes = truth.replace_strict(priors.classes, range(len(names)), default=-1).fill_null(-1).to_numpy()
    shares = {name: counts[name] / len(labels) for name in in_reading_order({*counts, *priors.classes})}
    weights, source = priors.importance_weights, priors.source_prior
    evaluation = Evaluation(
        rows=len(labels),
        accuracy=float(np.mean(predicted[known] == labels)),
        unadapted_accuracy=float(np.mean(unadapted[known] == labels)),
        macro_f1=_macro_f1(labels, predicted[known]),
        cost=costs[codes, adapted][codes >= 0].mean() if costs is not None and codes.max() >= 0 else None,
        weight_error=sum((weights[name] - shares[name] / source[name]) ** 2 for name in weights),
        prior_distance=sum(abs(priors.target_prior.get(name, 0) - share) for name, share in shares.items()) / 2,
        true_prior=shares,
    )
    if unknown := [name for name in shares if name not in source]:
        message = f"The target's labels include {quoted(unknown)}, which the source lacks. Those rows count as errors."
        return evaluation, [Notice(code="unknown_target_classes", message=message)]
    return evaluation, []


def _macro_f1(labels: np.ndarray, predicted: np.ndarray) -> float:
    hits, either = Counter(labels[labels == predicted]), Counter(labels) + Counter(predicted)
    return float(np.mean([2 * hits[name] / count for name, count in either.items()]))
