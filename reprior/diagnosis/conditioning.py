"""The quantities in the ALS paper's generalisation bounds."""

import numpy as np

from reprior.core.findings import Conditioning
from reprior.estimators.scores import Scores


def conditioning(scores: Scores, training_prior: np.ndarray, target_prior: np.ndarray) -> Conditioning:
    """Those of its Eq. 1, and of the confusion matrix of a training set with these class proportions."""
    weights = target_prior / training_prior.clip(1e-12)
    size = len(scores.classes)
    confusion = np.zeros((size, size))  # P(predicted i, label j) at [i, j]
    np.add.at(confusion, (scores.source.argmax(axis=1), scores.labels), scores.row_shares(training_prior))
    return Conditioning(
        weight_distance=np.linalg.norm(weights - 1),
        d=target_prior @ weights,
        d_infinity=weights.max(),
        smallest_singular_value=np.linalg.svd(confusion, compute_uv=False)[-1],
    )
