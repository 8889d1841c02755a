"""Distribution matching (du Plessis and Sugiyama, 2014; Kawakubo et al., 2016), by the energy distance."""

import numpy as np
from scipy.special import softmax

from reprior.estimators.scores import Fit, Scores
from reprior.numerics.gram import at_most, row_blocks, squared_distances
from reprior.numerics.simplex import normalised, solve_on_simplex

# It bounds the time, which grows with these rows times all others.
REFERENCE_ROWS = 5_000


def matching(scores: Scores) -> Fit:
    """The mixture of the classes' score distributions that is nearest to the target's."""
    source = softmax(scores.source.astype(float), axis=1)
    size = len(scores.classes)
    by_class = [at_most(np.flatnonzero(scores.labels == k), max(REFERENCE_ROWS // size, 10)) for k in range(size)]
    rows = np.concatenate(by_class)
    averager = normalised(scores.class_averager[:, rows].toarray()).T

    def mean_distances(points: np.ndarray) -> np.ndarray:
        blocks = row_blocks(len(points), len(rows))
        return np.concatenate([np.sqrt(squared_distances(points[block], source[rows])) @ averager for block in blocks])

    signals = mean_distances(source)
    # A row's zero distance to itself would make a small class look tight.
    signals[rows] /= (1 - averager).clip(0.5)
    between = scores.class_averager @ signals
    between = (between + between.T) / 2
    to_target = mean_distances(softmax(scores.stacked_target.astype(float), axis=1)).mean(axis=0)

    # 2qᵀb − qᵀAq is convex along the simplex. Written around the source's prior, that shows.
    centring = np.eye(size) - 1 / size
    values, vectors = np.linalg.eigh(-centring @ between @ centring)
    curvature = (vectors * values.clip(1e-6)) @ vectors.T
    slope = centring @ (to_target - between @ scores.source_prior)
    return Fit(solve_on_simplex(curvature, curvature @ scores.source_prior - slope), signals, to_target)
