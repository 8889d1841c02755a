"""The two samples that every test compares, and how much chance alone separates them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from reprior.estimators.clustering import design_effect
from reprior.estimators.row_weights import drawn_by_weight
from reprior.estimators.scores import Scores
from reprior.numerics.gram import at_most
from reprior.numerics.thinning import subsample_by_class
from reprior.numerics.weighted import totals

# More rows than these would only show differences that are too small to matter.
SOURCE_ROWS = 10_000
TARGET_ROWS = 5_000
ROWS_A_CLASS = 20
# A weighted target's sample is so small that its heaviest row comes about this often. More would look like a cluster.
MOST_COPIES = 2
FEWEST_DRAWN = 20
# With fewer groups of several rows, the correlation within groups cannot be estimated, and the worst is assumed.
FEW_GROUPS = 5
# Logits this close are taken to come from the same row. Single precision rounds by less.
SAME_LOGIT = 1e-4
# Source rows that make up this share of the target would set off the test on scores.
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
    # For tests of regions: the share of the target's rows that the clearly overfull ones hold in excess.
    surplus: float = 0

    @cached_property
    def corrected(self) -> np.ndarray:
        """The p-values with Bonferroni's correction."""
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
        folds, size, _ = scores.target.shape
        source_rows, source = sample_source(scores)
        target_rows, target_groups = _sample_target(scores)
        fold_logits = scores.target[:, target_rows]
        # Each target row is scored by one fold, as a source row is. One that repeats a source row takes that row's.
        fold_of_row = np.random.default_rng(0).integers(folds, size=len(target_rows))
        left_out_by = _folds_that_left_out(fold_logits, source) if folds > 1 else None
        if left_out_by is not None:
            fold_of_row = np.where(left_out_by < 0, fold_of_row, left_out_by)
        logits = fold_logits[fold_of_row, np.arange(len(target_rows))]
        sampled = replace(
            source,
            source=scores.calibration([source.source]),
            target=scores.calibration([logits])[None],
            target_groups=target_groups,
        )
        # The shares among the sampled rows differ by chance from those among all of the target's.
        variance = estimate.standard_error**2 + estimate.prior * (1 / len(target_rows) - 1 / size)
        return cls(sampled, source_rows, target_rows, estimate.prior, variance, repeats_source=left_out_by is not None)

    @cached_property
    def log_weights(self) -> np.ndarray:
        """(K,): what moves the logits to the estimated proportions."""
        return self.scores.log_weights(self.prior)

    @cached_property
    def target_labels(self) -> np.ndarray:
        """Labels drawn from each row's probabilities. They tell how noisy a difference is, never how large it is."""
        logits = self.scores.target[0] + self.log_weights
        # The noise goes by rank and not by class, so that renaming the classes changes no draw.
        noise = np.random.default_rng(0).gumbel(size=logits.shape)
        ranks = logits.argsort(axis=1).argsort(axis=1)
        return (logits + np.take_along_axis(noise, ranks, axis=1)).argmax(axis=1)

    @cached_property
    def class_sizes(self) -> np.ndarray:
        """Kish's effective size of each source class. Groups are left to `design_effects`."""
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
        """For each signal: how many source rows, and how many target rows, count as one independent row."""
        source_groups = self.scores.groups
        target_groups = self.scores.target_groups
        correlations = np.fmax(source_correlations, group_correlations(target, self.target_labels, target_groups))
        correlations = np.where(correlations < 0, 1, correlations)
        source_group_size = 1.0
        target_group_size = 1.0
        if source_groups is not None:
            masses = self.scores.row_shares(self.prior)
            _, members = np.unique(source_groups, return_inverse=True)
            source_group_size = np.square(np.bincount(members, masses)).sum() / (masses @ masses)
            # A target without the group column may still come in groups, of unknown size.
            target_group_size = min(design_effect(source_groups, 1), len(target))
        if target_groups is not None:
            target_group_size = design_effect(target_groups, 1)
        return 1 + (source_group_size - 1) * correlations, 1 + (target_group_size - 1) * correlations


def _sample_target(scores: Scores) -> tuple[np.ndarray, np.ndarray | None]:
    """The positions of some target rows that count the same, and their groups. A heavy row's copies are a group."""
    size = scores.target.shape[1]
    effective_rows = round(scores.effective_target_rows)
    groups = scores.target_groups
    if scores.target_weights is None or effective_rows == size:
        rows = at_most(np.arange(size), TARGET_ROWS)
    else:
        bearable_rows = max(int(MOST_COPIES * size / scores.relative_target_weights.max()), FEWEST_DRAWN)
        rows = drawn_by_weight(scores.target_weights, min(effective_rows, bearable_rows, TARGET_ROWS))
        if groups is None and len(np.unique(rows)) < len(rows):
            groups = np.arange(size)
    return rows, None if groups is None else groups[rows]


def sample_source(scores: Scores) -> tuple[np.ndarray, Scores]:
    """The source rows that count, with large classes thinned, and their scores."""
    weighted = np.flatnonzero(scores.weights > 0)
    most = max(SOURCE_ROWS, ROWS_A_CLASS * len(scores.classes))
    kept, weights = subsample_by_class(scores.labels[weighted], scores.weights[weighted], most)
    rows = weighted[kept]
    groups = None if scores.groups is None else scores.groups[rows]
    return rows, Scores(scores.classes, scores.source[rows], scores.labels[rows], weights, scores.target, groups)


def group_correlations(signals: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """For each signal, an upper bound on the correlation within a group. It is −1 where the groups cannot tell."""
    unknown = np.full(signals.shape[1], -1.0)
    if groups is None:
        return unknown
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    groups_of_several = (sizes > 1).sum()
    if groups_of_several < FEW_GROUPS:
        return unknown
    counts = np.bincount(labels).clip(1)
    class_means = totals(signals, labels, len(counts)) / counts[:, None]
    residuals = signals - class_means[labels]
    squares = residuals**2
    # The sum of the products over all pairs within a group, and what it would be if each pair were equal.
    products = np.square(totals(residuals, members, len(sizes))).sum(axis=0) - squares.sum(axis=0)
    most = (sizes[members] - 1) @ squares
    # A signal that few rows show is given at least the average.
    correlations = np.maximum(products / most.clip(1e-30), products.sum() / max(most.sum(), 1e-30))
    relative_error = np.sqrt(2 / groups_of_several)
    return (correlations * (1 + 3 * relative_error)).clip(0, 1)


def _folds_that_left_out(logits: np.ndarray, source: Scores) -> np.ndarray | None:
    """For each target row that repeats a source row, the fold that gives its held-out logits again. −1 for the others.

    The answer is None if hardly any row repeats one.
    """
    tree = KDTree(source.source[:, :4])
    points = logits[..., :4].astype(float)
    distances, _ = tree.query(points, p=np.inf, distance_upper_bound=SAME_LOGIT)
    # Logits that are moved a little show how many matches come about by chance.
    nudge = 5 * SAME_LOGIT * (-1) ** np.arange(points.shape[2])
    control_distances, _ = tree.query(points + nudge, p=np.inf, distance_upper_bound=SAME_LOGIT)
    matches = np.isfinite(distances).sum()
    chance_matches = np.isfinite(control_distances).sum()
    # A thinned source can match only its share of the repeated rows.
    possible_matches = logits.shape[1] * min(len(source.labels) / source.weights.sum(), 1)
    if matches - chance_matches <= max(SEEN_SHARE * possible_matches, 3 * np.sqrt(matches + chance_matches)):
        return None
    return np.where(np.isfinite(distances.min(axis=0)), distances.argmin(axis=0), -1)
