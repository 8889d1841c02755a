"""The two samples that every test compares, and how much chance alone separates them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from reprior.estimators.clustering import design_effect
from reprior.estimators.scores import Scores
from reprior.numerics.gram import at_most
from reprior.numerics.thinning import thin_out
from reprior.numerics.weighted import totals

# More rows than these would only show differences that are too small to matter.
SOURCE_ROWS = 10_000
TARGET_ROWS = 5_000
ROWS_A_CLASS = 20
# With fewer groups of several rows, their likeness cannot be estimated, and the worst is assumed.
FEW_GROUPS = 5
# Logits this close come from the same row: it is above single precision's rounding.
SAME_LOGIT = 1e-4
# The share of repeated source rows from which they would set off the test on scores.
SEEN_SHARE = 0.03


@dataclass(frozen=True)
class Estimate:
    """The proportions among the target's rows, if only the proportions changed."""

    prior: np.ndarray  # (K,)
    standard_error: np.ndarray  # (K,)
    covariance: np.ndarray  # (K, K)


@dataclass(frozen=True)
class Tests:
    """A family of tests, one for each signal."""

    p_values: np.ndarray
    effects: np.ndarray

    @cached_property
    def corrected(self) -> np.ndarray:
        """By Bonferroni's rule."""
        return (self.p_values * len(self.p_values)).clip(max=1)


@dataclass(frozen=True)
class Comparison:
    scores: Scores  # of the sampled rows, with one fold's logits for each target row
    source_rows: np.ndarray
    target_rows: np.ndarray
    prior: np.ndarray  # (K,)
    prior_variance: np.ndarray  # (K,)
    # The target repeats rows that the model was trained on, so its scores are surer than held-out ones.
    repeats_source: bool

    @classmethod
    def of(cls, scores: Scores, estimate: Estimate) -> Self:
        (folds, size, _) = scores.target.shape
        (source_rows, source) = sample_source(scores)
        rows = at_most(np.arange(size), TARGET_ROWS)
        logits = scores.target[:, rows]
        fold = np.random.default_rng(0).integers(folds, size=len(rows))
        unseen_by = _folds_that_left_out(logits, source) if folds > 1 else None
        if unseen_by is not None:
            fold = np.where(unseen_by < 0, fold, unseen_by)
        sampled = Scores(
            scores.classes,
            scores.calibration([source.source]),
            source.labels,
            source.weights,
            scores.calibration([logits[fold, np.arange(len(rows))]])[None],
            source.groups,
            None if scores.target_groups is None else scores.target_groups[rows],
        )
        variance = estimate.standard_error**2 + estimate.prior * (1 / len(rows) - 1 / size)
        return cls(sampled, source_rows, rows, estimate.prior, variance, unseen_by is not None)

    @cached_property
    def target_labels(self) -> np.ndarray:
        """Drawn from each row's probabilities. They only tell how noisy a difference is, never how large."""
        logits = self.scores.target[0] + self.scores.log_weights(self.prior)
        # The noise goes by rank and not by class, so that renaming the classes changes no draw.
        noise = np.random.default_rng(0).gumbel(size=logits.shape)
        return (logits + np.take_along_axis(noise, logits.argsort(axis=1).argsort(axis=1), axis=1)).argmax(axis=1)

    @cached_property
    def class_sizes(self) -> np.ndarray:
        return self.scores.class_weights**2 / np.bincount(self.scores.labels, self.scores.weights**2)

    @cached_property
    def target_counts(self) -> np.ndarray:
        return np.bincount(self.target_labels, minlength=len(self.prior))

    def prior_noise(self, means: np.ndarray) -> np.ndarray:
        """The variance that the estimate's error gives a mixture of these class means."""
        size = len(means)
        return self.prior_variance @ (means - self.prior @ means) ** 2 * size / (size - 1)

    def target_totals(self, signals: np.ndarray) -> np.ndarray:
        return totals(signals, self.target_labels, len(self.prior))

    def design_effects(self, target: np.ndarray, source_correlations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many source rows, and how many target rows, are worth one independent row, for each signal."""
        source_groups = self.scores.groups
        target_groups = self.scores.target_groups
        alike = np.fmax(source_correlations, group_correlations(target, self.target_labels, target_groups))
        alike = np.where(alike < 0, 1, alike)
        source_size = target_size = 1.0
        if source_groups is not None:
            masses = self.scores.weights * (self.prior / self.scores.class_weights)[self.scores.labels]
            members = np.unique(source_groups, return_inverse=True)[1]
            source_size = np.square(np.bincount(members, masses)).sum() / (masses @ masses)
            # A target without the group column may still come in groups, of unknown size.
            target_size = min(design_effect(source_groups, 1), len(target))
        if target_groups is not None:
            target_size = design_effect(target_groups, 1)
        return 1 + (source_size - 1) * alike, 1 + (target_size - 1) * alike


def sample_source(scores: Scores) -> tuple[np.ndarray, Scores]:
    """The source rows that count, with large classes thinned, and their scores."""
    typical = np.flatnonzero(scores.weights > 0)
    most = max(SOURCE_ROWS, ROWS_A_CLASS * len(scores.classes))
    kept, weights = thin_out(scores.labels[typical], scores.weights[typical], most)
    rows = typical[kept]
    groups = None if scores.groups is None else scores.groups[rows]
    return rows, Scores(scores.classes, scores.source[rows], scores.labels[rows], weights, scores.target, groups)


def group_correlations(signals: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """For each signal, an upper bound on how alike two rows of one group are. −1 where the groups cannot tell."""
    unknown = np.full(signals.shape[1], -1.0)
    if groups is None:
        return unknown
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if (shared := (sizes > 1).sum()) < FEW_GROUPS:
        return unknown
    counts = np.bincount(labels).clip(1)
    residuals = signals - (totals(signals, labels, len(counts)) / counts[:, None])[labels]
    squares = residuals**2
    products = np.square(totals(residuals, members, len(sizes))).sum(axis=0) - squares.sum(axis=0)
    most = (sizes[members] - 1) @ squares
    # A signal that few rows show is given at least the average.
    found = np.maximum(products / most.clip(1e-30), products.sum() / max(most.sum(), 1e-30))
    return (found * (1 + 3 * np.sqrt(2 / shared))).clip(0, 1)


def _folds_that_left_out(logits: np.ndarray, source: Scores) -> np.ndarray | None:
    """A source row that recurs in the target gets its held-out logits again, from one fold. −1 for any other row.

    None if hardly any recur. Logits that are moved a little show how many matches are chance.
    """
    tree = KDTree(source.source[:, :4])
    points = logits[..., :4].astype(float)
    nudge = 5 * SAME_LOGIT * (-1) ** np.arange(points.shape[2])
    gaps, control = (tree.query(points + move, p=np.inf, distance_upper_bound=SAME_LOGIT)[0] for move in (0, nudge))
    found = np.isfinite(gaps).sum()
    chance = np.isfinite(control).sum()
    findable = logits.shape[1] * min(len(source.labels) / source.weights.sum(), 1)
    if found - chance <= max(SEEN_SHARE * findable, 3 * np.sqrt(found + chance)):
        return None
    return np.where(np.isfinite(gaps.min(axis=0)), gaps.argmin(axis=0), -1)
