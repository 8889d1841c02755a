"""The quantities in the ALS paper's generalisation bounds."""

import numpy as np

from reprior.core.findings import Conditioning
from reprior.estimators.scores import Scores


def conditioning(scores: Scores, training_prior: np.ndarray, target_prior: np.ndarray) -> Conditioning:
    """Eq. 1, and the confusion matrix P(predicted i, label j) of a training set with these class proportions."""
    weights = target_prior / training_prior.clip(1e-12)
    size = len(scores.classes)
    joint = np.zeros((size, size))
    shares = scores.weights * (training_prior / scores.class_weights)[scores.labels]
    np.add.at(joint, (scores.source.argmax(axis=1), scores.labels), shares)
    return Conditioning(
        weight_distance=np.linalg.norm(weights - 1),
        d=target_prior @ weights,
        d_infinity=weights.max(),
        smallest_singular_value=np.linalg.svd(joint, compute_uv=False)[-1],
    )
