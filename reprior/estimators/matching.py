"""Distribution matching (du Plessis and Sugiyama, 2014; Kawakubo et al., 2016), by the energy distance."""

import numpy as np
from scipy.special import softmax

from reprior.estimators.scores import Fit, Scores
from reprior.numerics.gram import row_blocks, squared_distances
from reprior.numerics.quadratic import solve_on_simplex
from reprior.numerics.simplex import normalised

# The most source rows that stand for the classes. The time grows with these rows times all others.
REFERENCE_ROWS = 5_000


def matching(scores: Scores) -> Fit:
    """The mixture of the classes' score distributions that is nearest to the target's, by the energy distance."""
    source = softmax(scores.source.astype(float), axis=1)
    target = softmax(scores.stacked_target.astype(float), axis=1)
    reference = np.concatenate(scores.sample_by_class(REFERENCE_ROWS, fewest=10))
    shares_in_class = normalised(scores.class_averager[:, reference].toarray()).T

    def distances_to_classes(points: np.ndarray) -> np.ndarray:
        blocks = row_blocks(len(points), len(reference))
        distances = (np.sqrt(squared_distances(points[block], source[reference])) for block in blocks)
        return np.concatenate([block @ shares_in_class for block in distances])

    signals = distances_to_classes(source)
    # A row's zero distance to itself would make a small class look tight.
    signals[reference] /= (1 - shares_in_class).clip(0.5)
    between_classes = scores.class_averager @ signals
    between_classes = (between_classes + between_classes.T) / 2
    to_target = distances_to_classes(target).mean(axis=0)

    # Up to a constant, the energy distance of proportions q is 2qᵀ·to_target − qᵀ·between_classes·q. That is convex
    # only along the simplex, so it is expanded about the source's prior, in the directions that keep the sum.
    centring = np.eye(len(scores.classes)) - 1 / len(scores.classes)
    eigenvalues, eigenvectors = np.linalg.eigh(-centring @ between_classes @ centring)
    curvature = (eigenvectors * eigenvalues.clip(1e-6)) @ eigenvectors.T
    slope = centring @ (to_target - between_classes @ scores.source_prior)
    return Fit(solve_on_simplex(curvature, curvature @ scores.source_prior - slope), signals, to_target)
