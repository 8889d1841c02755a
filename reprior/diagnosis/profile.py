"""A summary of the source's inputs, class by class, that stands in for its rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reprior.core.errors import InvalidInputError
from reprior.diagnosis.comparison import group_correlations, sample_source
from reprior.diagnosis.geometry import sketch, whitening
from reprior.estimators.scores import Scores
from reprior.inference.residuals import ClassMoments
from reprior.numerics.gram import squared_distances
from reprior.numerics.weighted import totals

# These bound the profile's size in an artifact: its classes times its features, and the columns of its sketch.
MOST_CELLS = 200_000
WIDTH = 128
FOLDS = 5
# The mean of fewer rows would give them away.
FEW_ROWS = 5
# The share of the source's rows that lies beyond each radius.
TAILS = np.array([0.3, 0.1, 0.03, 0.01])


@dataclass(frozen=True)
class Profile:
    pooled: np.ndarray  # (K,): classes so small that a larger set of rows stands for them
    # The features that vary most: all of them, unless there are very many classes too.
    features: np.ndarray  # (c,)
    means: np.ndarray  # (K, c)
    variances: np.ndarray  # (K, c)
    feature_correlations: np.ndarray  # (c,): within a group
    # The rest measure how far a row lies from the nearest class.
    whitening: np.ndarray  # (w, w)
    centres: np.ndarray  # (K, w)
    radii: np.ndarray  # (R,)
    beyond: np.ndarray  # (K, R): the share of each class's held-out rows
    beyond_correlations: np.ndarray  # (R,)

    @classmethod
    def of(cls, features: np.ndarray, scores: Scores) -> Self:
        rows, scores = sample_source(scores)
        x = features[rows]
        labels = scores.labels
        size = len(scores.classes)
        by_variance = np.argsort(-x.var(axis=0), kind="stable")
        kept = np.sort(by_variance[: max(MOST_CELLS // size, 1)])
        values = x[:, kept].astype(float)
        means = _class_means(values, labels, scores.weights, size)
        mean_squares = _class_means(values**2, labels, scores.weights, size)

        points = sketch(x, WIDTH)
        axes, centres = _fit_centres(points, labels, scores.weights, size)
        distances = _held_out_distances(points, scores)
        radii = np.quantile(distances, 1 - TAILS) * 1.001 + 1e-6
        is_beyond = (distances[:, None] > radii).astype(float)
        return cls(
            pooled=np.bincount(labels) < FEW_ROWS,
            features=kept,
            means=means.astype(np.float32),
            variances=(mean_squares - means**2).clip(0).astype(np.float32),
            feature_correlations=group_correlations(values, labels, scores.groups).astype(np.float32),
            whitening=axes.astype(np.float32),
            centres=centres.astype(np.float32),
            radii=radii.astype(np.float32),
            beyond=(scores.class_averager @ is_beyond).clip(0, 1).astype(np.float32),
            beyond_correlations=group_correlations(is_beyond, labels, scores.groups).astype(np.float32),
        )

    @classmethod
    def checked(cls, arrays: dict[str, np.ndarray], classes: int, features: int) -> Self:
        """Check the arrays, since they may have come from an imported artifact."""
        kept = np.size(arrays.get("features", ()))
        width = min(features, WIDTH)
        tails = len(TAILS)
        most = float(np.finfo(np.float32).max)
        # Each array's shape, kind and range.
        forms = {
            "pooled": ((classes,), "b", 0, 1),
            "features": ((kept,), "i", 0, features - 1),
            "means": ((classes, kept), "f", -most, most),
            "variances": ((classes, kept), "f", 0, most),
            "feature_correlations": ((kept,), "f", -1, 1),
            "whitening": ((width, width), "f", -most, most),
            "centres": ((classes, width), "f", -most, most),
            "radii": ((tails,), "f", 0, most),
            "beyond": ((classes, tails), "f", 0, 1),
            "beyond_correlations": ((tails,), "f", -1, 1),
        }
        for name, (shape, kind, low, high) in forms.items():
            array = arrays.get(name, np.empty(0))
            has_form = array.shape == shape and array.dtype.kind == kind
            if not (kept and has_form and low <= array.min() <= array.max() <= high):
                message = f"The model's summary of its source is damaged, at {name!r}. Download the artifact again."
                raise InvalidInputError("bad_artifact", message)
        return cls(**{name: arrays[name] for name in forms})

    def moments(self, scores: Scores) -> ClassMoments:
        return ClassMoments(
            self.means.astype(float), self.variances.astype(float), scores.class_sizes, scores.source_prior
        )

    def lie_beyond(self, rows: np.ndarray) -> np.ndarray:
        """(rows, R): 1 where a row is further than each radius from every class."""
        distances = _distances(sketch(rows, WIDTH), self.whitening, self.centres)
        return (distances[:, None] > self.radii).astype(np.float32)


def _held_out_distances(points: np.ndarray, scores: Scores) -> np.ndarray:
    """Rows lie nearer to centres that they helped to place, so each is measured by the other folds' centres."""
    labels = scores.labels
    if scores.groups is None:
        ranks_by_class = np.argsort(np.argsort(labels, kind="stable"))
        folds = ranks_by_class % FOLDS
    else:
        _, members = np.unique(scores.groups, return_inverse=True)
        folds = members % FOLDS
    distances = np.zeros(len(points))
    for fold in np.unique(folds):
        others = folds != fold
        if others.any():
            fit = _fit_centres(
                points[others], labels[others], scores.weights[others], len(scores.classes), FEW_ROWS - 1
            )
            distances[~others] = _distances(points[~others], *fit)
    return distances


def _class_means(
    x: np.ndarray, labels: np.ndarray, weights: np.ndarray, size: int, fewest: int = FEW_ROWS
) -> np.ndarray:
    """Small classes share their joint mean, or the other classes' where even that would be of a few rows."""
    counts = np.bincount(labels, minlength=size)
    masses = np.bincount(labels, weights, size)
    sums = totals(x * weights[:, None], labels, size)
    small = counts < fewest
    stand_ins = small if counts[small].sum() >= fewest else ~small
    sums[small] = sums[stand_ins].sum(axis=0)
    masses[small] = masses[stand_ins].sum() or 1
    return sums / masses[:, None]


def _fit_centres(
    points: np.ndarray, labels: np.ndarray, weights: np.ndarray, size: int, fewest: int = FEW_ROWS
) -> tuple[np.ndarray, np.ndarray]:
    """The whitening of the rows about their classes' centres, and those centres."""
    centres = _class_means(points, labels, weights, size, fewest)
    return whitening(points - centres[labels]), centres


def _distances(points: np.ndarray, axes: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Mahalanobis's distance to the nearest centre."""
    axes = axes.astype(float)
    return np.sqrt(squared_distances(points @ axes, centres @ axes).min(axis=1))
