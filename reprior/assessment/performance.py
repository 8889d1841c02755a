"""How a model's labels will do on the target, without the target's labels."""

import numpy as np
from scipy import sparse

from reprior.core.results import ClassPerformance, EstimatedAccuracy, EstimatedPerformance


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
