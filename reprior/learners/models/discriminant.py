"""A Student-t density for each class. It needs few rows, and does not depend on the class proportions."""

import numpy as np

from reprior.artifact.graph import Graph
from reprior.learners.base import Learner, Params, TrainingSet

# The tails are heavier than a Gaussian's, so that an outlier is not given to one class with certainty.
DEGREES_OF_FREEDOM = 8


class Discriminant(Learner):
    name = "discriminant"
    # A class with one row has that row as its mean.
    reflects_single_rows = True
    is_thread_safe = True
    refit_effort = 1

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        width = examples.x.shape[1]
        class_rows = [examples.x[examples.labels == k].astype(float) for k in range(examples.classes)]
        counts = np.array([len(rows) for rows in class_rows])
        means = np.array([rows.mean(axis=0) if len(rows) else np.zeros(width) for rows in class_rows])
        scatters = np.array([(rows - mean).T @ (rows - mean) for rows, mean in zip(class_rows, means, strict=True)])
        pooled = scatters.sum(axis=0) / len(examples.x)
        pooled += np.diag(1e-3 * np.diag(pooled) + 1e-4)
        # Each class's covariance shrinks towards the pooled one, which counts as one row for each column.
        covariances = (scatters + width * pooled) / (counts + width)[:, None, None]
        roots = np.linalg.cholesky(covariances)
        whitening = np.linalg.inv(roots)
        half_log_determinants = np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
        class_weights = np.bincount(examples.labels, examples.weights, examples.classes) + 0.1
        return {
            "whitening": whitening.reshape(-1, width).T.astype(np.float32, order="C"),
            "offset": -np.einsum("kij,kj->ki", whitening, means).ravel().astype(np.float32),
            "bias": (np.log(class_weights) - half_log_determinants).astype(np.float32),
        }

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        """bias − (ν + width) / 2 · log(1 + d² / ν), for a Mahalanobis distance d and ν degrees of freedom."""
        width = len(params["whitening"])
        whitened = graph.op("Reshape", graph.op("Gemm", x, params["whitening"], params["offset"]), [0, -1, width])
        squared_distances = graph.op("ReduceSumSquare", whitened, [2], keepdims=0)
        logs = graph.op("Log", graph.op("Add", graph.op("Mul", squared_distances, 1 / DEGREES_OF_FREEDOM), 1.0))
        return graph.op("Add", graph.op("Mul", logs, -(DEGREES_OF_FREEDOM + width) / 2), params["bias"])
