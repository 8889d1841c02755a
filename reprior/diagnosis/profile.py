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

# Classes times features, and the columns of the sketch: they bound the profile's size in an artifact.
MOST_CELLS = 200_000
WIDTH = 128
# For measuring each row by centres that it did not help to place.
FOLDS = 5
# The mean of fewer rows would give them away.
FEW_ROWS = 5
# Of the source's rows, beyond each radius.
TAILS = np.array([0.3, 0.1, 0.03, 0.01])


@dataclass(frozen=True)
class Profile:
    pooled: np.ndarray  # (K,): classes so small that a larger set of rows stands for them
    # The features that vary most: all of them, unless there are very many classes too.
    features: np.ndarray  # (c,)
    means: np.ndarray  # (K, c)
    variances: np.ndarray  # (K, c)
    feature_correlations: np.ndarray  # (c,): within a group
    # How far a row lies from the nearest class.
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
        kept = np.sort(np.argsort(-x.var(axis=0), kind="stable")[: max(MOST_CELLS // size, 1)])
        values = x[:, kept].astype(float)
        points = sketch(x, WIDTH)
        means, squares = (_class_means(part, labels, scores.weights, size) for part in (values, values**2))

        # Rows lie nearer to centres that they helped to place, so each is measured by the other folds'.
        folds = (
            np.argsort(np.argsort(labels, kind="stable"))
            if scores.groups is None
            else np.unique(scores.groups, return_inverse=True)[1]
        )
        distances = np.zeros(len(x))
        for fold in np.unique(folds % FOLDS):
            if not (held := folds % FOLDS == fold).all():
                fitted = _fit_centres(points[~held], labels[~held], scores.weights[~held], size, FEW_ROWS - 1)
                distances[held] = _distances(points[held], *fitted)
        radii = np.quantile(distances, 1 - TAILS) * 1.001 + 1e-6
        beyond = (distances[:, None] > radii).astype(float)

        arrays = (
            means,
            (squares - means**2).clip(0),
            group_correlations(values, labels, scores.groups),
            *_fit_centres(points, labels, scores.weights, size),
            radii,
            (scores.class_averager @ beyond).clip(0, 1),
            group_correlations(beyond, labels, scores.groups),
        )
        return cls(np.bincount(labels) < FEW_ROWS, kept, *(array.astype(np.float32) for array in arrays))

    @classmethod
    def checked(cls, arrays: dict[str, np.ndarray], classes: int, features: int) -> Self:
        """The arrays may have come from an imported artifact."""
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
            if not (
                kept and array.shape == shape and array.dtype.kind == kind and low <= array.min() <= array.max() <= high
            ):
                message = f"The model's summary of its source is damaged, at {name!r}. Download the artifact again."
                raise InvalidInputError("bad_artifact", message)
        return cls(**{name: arrays[name] for name in forms})

    def moments(self, scores: Scores) -> ClassMoments:
        return ClassMoments(
            self.means.astype(float), self.variances.astype(float), scores.class_sizes, scores.source_prior
        )

    def lie_beyond(self, rows: np.ndarray) -> np.ndarray:
        """(rows, R): 1 where a row is further than each radius from every class."""
        return (_distances(sketch(rows, WIDTH), self.whitening, self.centres)[:, None] > self.radii).astype(np.float32)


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
    centres = _class_means(points, labels, weights, size, fewest)
    return whitening(points - centres[labels]), centres


def _distances(points: np.ndarray, whitening: np.ndarray, centres: np.ndarray) -> np.ndarray:
    whitening = whitening.astype(float)
    return np.sqrt(squared_distances(points @ whitening, centres @ whitening).min(axis=1))
