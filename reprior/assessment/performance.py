"""How a model's labels will do on the target, without the target's labels."""

import numpy as np
from scipy import sparse

from reprior.core.correction import CorrectionRule
from reprior.core.results import ClassPerformance, EstimatedAccuracy, EstimatedPerformance
from reprior.estimators.uncertainty import INFLATION, Z_95

# How far below and above its estimate the accuracy lies on most real shifts. docs/real-shifts.md gives the coverage.
DRIFT_REACH = 0.2, 0.08


def estimate_performance(
    classes: list[str], truth: np.ndarray, adapted: np.ndarray, unadapted: np.ndarray, costs: np.ndarray | None
) -> tuple[EstimatedAccuracy, EstimatedPerformance]:
    """`truth` is (rows, K) and sums to 1: how much of the target each row stands for, in each class."""
    after, before = (_joint(truth, labels) for labels in (adapted, unadapted))
    costs = 1 - np.eye(len(classes)) if costs is None else costs

    def of_class(k: int) -> ClassPerformance:
        predicted, present = after[:, k].sum(), after[k].sum()
        return ClassPerformance(
            precision=after[k, k] / predicted if predicted else None,
            recall=after[k, k] / present if present > 1e-9 else None,
        )

    performance = EstimatedPerformance(
        per_class={name: of_class(k) for k, name in enumerate(classes)},
        expected_cost=np.sum(after * costs),
        unadapted_expected_cost=np.sum(before * costs),
    )
    return EstimatedAccuracy(adapted=min(after.trace(), 1), unadapted=min(before.trace(), 1)), performance


def _joint(truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[true, predicted]."""
    votes = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))), shape=truth.shape[::-1])
    return (votes @ truth).T


def with_interval(accuracy: EstimatedAccuracy, rows: float, rule: CorrectionRule | None) -> EstimatedAccuracy:
    """`rows` is how many independent ones the estimate is worth. A `rule` is given under drift, where a model is
    surer than it should be."""
    gap = rule.accuracy_gap if rule else 0
    adapted, unadapted = (float(np.clip(value - gap, value / 2, 1)) for value in (accuracy.adapted, accuracy.unadapted))
    padded = (adapted * rows + 2) / (rows + 4)
    reach = np.full(2, Z_95 * np.sqrt(INFLATION * padded * (1 - padded) / (rows + 4)))
    if rule:
        reach = np.hypot(reach, np.sqrt(rule.width) * np.array(DRIFT_REACH))
    interval = max(adapted - reach[0], 0), min(adapted + reach[1], 1)
    return EstimatedAccuracy(adapted=adapted, unadapted=unadapted, interval=interval)
