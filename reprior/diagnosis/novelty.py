"""Find target rows of a class that the source lacks.

Such a row is far from its nearest source rows, and near to other target rows. Source rows are scored in the same way,
so they show how many target rows would pass any threshold if there were no new class. The surplus is its share.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from reprior.core.findings import Novelty
from reprior.diagnosis.comparison import Comparison, group_correlations
from reprior.diagnosis.geometry import centred_logits, sketch, whitening
from reprior.diagnosis.inputs import Inputs
from reprior.diagnosis.profile import WIDTH
from reprior.diagnosis.regions import compare_shares
from reprior.estimators.scores import Scores
from reprior.numerics.gram import at_most, row_blocks
from reprior.numerics.simplex import mixture_weights_by_em, normalised
from reprior.numerics.threads import map_in_threads
from reprior.numerics.weighted import Z_95, totals

# Neighbours in the source and in the target, and how much the second count. They were chosen on Letter, Dry Bean and
# Insects with one class left out of the source, where the choice mattered little.
SOURCE_NEIGHBOURS = 3
TARGET_NEIGHBOURS = 25
CLUSTERING = 0.5
# The thresholds to try, as the shares of the target that lie above them.
TAILS = np.geomspace(0.01, 0.7, 20)
# The level of the test at any one threshold. It is strict, since a new class that matters is far beyond it.
LEVEL = 1e-4
# A smaller surplus is a handful of outliers.
LEAST_SHARE = 0.02
# In scoring a large target, this bounds its rows times the neighbours searched. A million rows take about 15 s.
MOST_PAIRS = 3e8
FEWEST_NEIGHBOURS = 300
# The distances of this many rows stay in a processor's cache while the nearest are picked.
BLOCK_ROWS = 256
# The other rows have drifted too if this much of the drift is left without the novel ones, and it is this large.
DRIFT_LEFT = 0.4
LEAST_DRIFT = 0.06
# A new class stands this many standard deviations from the other rows' novelty scores. A drifted tail does not.
LEAST_GAP = 1.9
# Some of a new class looks like a known one, so the share can be this much larger than what is seen.
HIDDEN = 1.2


@dataclass(frozen=True)
class _Rows:
    points: np.ndarray
    logits: np.ndarray
    groups: np.ndarray | None

    def take(self, rows: np.ndarray) -> "_Rows":
        return _Rows(self.points[rows], self.logits[rows], None if self.groups is None else self.groups[rows])

    def at_most(self, most: int) -> "_Rows":
        return self.take(at_most(np.arange(len(self.points)), most))


class NoveltyFindings(NamedTuple):
    novelty: Novelty
    # (m,): about 0 for a typical row, and higher for more novel ones. None where there are too few rows to tell.
    scores: np.ndarray | None
    # There are more novel rows than chance gives, whether from a new class or from drift.
    has_surplus: bool


def find_novelty(scores: Scores, comparison: Comparison, inputs: Inputs | None) -> NoveltyFindings:
    source, target = _embedded_rows(scores, comparison, inputs)
    sample = target.take(comparison.target_rows)
    most = max(int(MOST_PAIRS / len(target.points) / 2), FEWEST_NEIGHBOURS)
    neighbours = (source.at_most(most), sample.at_most(most))
    source_scores, target_scores = _novelty_scores(comparison, source, target, neighbours)
    sample_scores = target_scores[comparison.target_rows]
    if most < max(len(source.points), len(sample.points)):  # The test needs all of its rows as neighbours.
        source_scores, sample_scores = _novelty_scores(comparison, source, sample, neighbours=(source, sample))
    novelty = _estimate_surplus(comparison, source_scores, sample_scores)
    has_surplus = novelty.share > 0
    if has_surplus and not _is_new_class(comparison, inputs, sample_scores, novelty.share):
        novelty = Novelty(share=0, interval=(0, novelty.interval[1]))
    return NoveltyFindings(novelty, target_scores, has_surplus)


def _embedded_rows(scores: Scores, comparison: Comparison, inputs: Inputs | None) -> tuple[_Rows, _Rows]:
    """The sampled source and the whole target, as points made of their scores and, if known, of their inputs."""
    sampled = comparison.scores
    rows = comparison.target_rows
    logits = scores.calibration([scores.target[0]])
    # Copies of a row get one fold's logits, so that they are seen to be copies.
    _, firsts, copies = np.unique(logits[rows], axis=0, return_index=True, return_inverse=True)
    logits[rows] = sampled.target[0, firsts[copies.ravel()]]
    source_points, target_points = _score_space(sampled.source, logits)
    if inputs is not None and inputs.source is not None:
        predicted = (np.r_[sampled.source, logits[rows]] + comparison.log_weights).argmax(axis=1)
        source_inputs, target_inputs = _input_space(
            inputs.source[comparison.source_rows], inputs.target, rows, predicted
        )
        source_points = np.hstack([source_points, source_inputs])
        target_points = np.hstack([target_points, target_inputs])
    return _Rows(source_points, sampled.source, sampled.groups), _Rows(target_points, logits, scores.target_groups)


def _score_space(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _on_one_scale(sketch(centred_logits(source), WIDTH), sketch(centred_logits(target), WIDTH))


def _input_space(
    source: np.ndarray, target: np.ndarray, rows: np.ndarray, predicted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Distances are measured against how rows vary within a class.

    The source and the target's `rows` both shape that measure, by their `predicted` classes. Fitted to the source
    alone, it would put every other row further out.
    """
    both = sketch(np.r_[source, target[rows]], WIDTH)
    centres = totals(both, predicted, predicted.max() + 1) / np.bincount(predicted).clip(1)[:, None]
    axes = whitening(both - centres[predicted]).astype(np.float32)
    blocks = [sketch(target[block], WIDTH).astype(np.float32) @ axes for block in row_blocks(len(target), WIDTH)]
    return _on_one_scale(both[: len(source)] @ axes, np.concatenate(blocks))


def _on_one_scale(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre = source.mean(axis=0)
    scale = np.sqrt(source.var(axis=0).sum()) + 1e-6
    return ((source - centre) / scale).astype(np.float32), ((target - centre) / scale).astype(np.float32)


def _novelty_scores(
    comparison: Comparison, source: _Rows, target: _Rows, neighbours: tuple[_Rows, _Rows]
) -> tuple[np.ndarray, np.ndarray]:
    """The source's and the target's. `neighbours` are the rows of each to which the distances are measured."""
    source_ratios = _distance_ratios(source, *neighbours, is_source=True)
    target_ratios = _distance_ratios(target, *neighbours, is_source=False)
    # A class with few source rows is far from them everywhere, so a row is compared with the usual one of its class.
    labels = comparison.scores.labels
    class_totals = totals(source_ratios[:, None], labels, len(comparison.prior))[:, 0]
    usual = (class_totals + source_ratios.mean()) / (np.bincount(labels) + 1)
    return (
        source_ratios - softmax(source.logits + comparison.log_weights, axis=1) @ usual,
        target_ratios - softmax(target.logits + comparison.log_weights, axis=1) @ usual,
    )


def _distance_ratios(rows: _Rows, source: _Rows, target: _Rows, is_source: bool) -> np.ndarray:
    """On a log scale, how far each row is from the source, against how far it is from the target."""
    to_source = _log_distance(rows, source, SOURCE_NEIGHBOURS, shares_groups=is_source)
    to_target = _log_distance(rows, target, TARGET_NEIGHBOURS, shares_groups=not is_source)
    return to_source - CLUSTERING * to_target


def _log_distance(rows: _Rows, among: _Rows, neighbours: int, shares_groups: bool) -> np.ndarray:
    """The mean over the nearest rows. A row's copies and the rest of its group are no evidence, and do not count."""
    count = min(neighbours, len(among.points) - 1)
    # With these two more columns, one product gives the squared distances.
    others = np.c_[-2 * among.points, np.ones(len(among.points), np.float32), np.vecdot(among.points, among.points)]

    def of_block(start: int) -> np.ndarray:
        block = slice(start, start + BLOCK_ROWS)
        points = rows.points[block]
        norms = np.vecdot(points, points)[:, None]
        squares = np.c_[points, norms, np.ones_like(norms)] @ others.T
        is_same = squares < 1e-5 * (1 + norms)
        if shares_groups and rows.groups is not None and among.groups is not None:
            is_same |= rows.groups[block, None] == among.groups
        squares[is_same] = 1e3
        squares.partition(count, axis=1)
        return np.log(squares[:, :count]).mean(axis=1) / 2

    return np.concatenate(map_in_threads(of_block, range(0, len(rows.points), BLOCK_ROWS))).astype(float)


def _estimate_surplus(comparison: Comparison, source_scores: np.ndarray, target_scores: np.ndarray) -> Novelty:
    """The share of the target whose novelty scores are higher than the source's can explain."""
    scores = comparison.scores
    thresholds = np.quantile(target_scores, 1 - TAILS) + 1e-6
    source_above = (source_scores[:, None] > thresholds).astype(np.float32)
    target_above = (target_scores[:, None] > thresholds).astype(np.float32)
    shares_above = scores.class_averager @ source_above
    correlations = group_correlations(source_above, scores.labels, scores.groups)
    tests = compare_shares(comparison, shares_above, correlations, target_above)
    surpluses, errors = _surpluses_by_threshold(comparison, shares_above.T, target_above)

    # Every threshold gives a lower bound, since some new rows lie below it. Those near the best one are averaged.
    bounds = surpluses - 1.5 * errors
    weights = softmax(bounds / errors[bounds.argmax()] * 2)
    share = float(np.clip(weights @ surpluses, 0, 1))
    margin = Z_95 * np.sqrt(weights @ (errors**2 + (surpluses - share) ** 2))
    highest = min(HIDDEN * share + margin, 1)
    is_significant = tests.p_values.min() <= LEVEL and (surpluses - 3 * errors).max() > 0
    if share < LEAST_SHARE or not is_significant:
        return Novelty(share=0, interval=(0, highest))
    return Novelty(share=share, interval=(max(share - margin, share / 10), highest))


def _surpluses_by_threshold(
    comparison: Comparison, shares_above: np.ndarray, target_above: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The surplus above each threshold, and its standard error. `shares_above` is (thresholds, K), for the source."""
    # The estimate counts new rows among the known classes, so the known rows' proportions come from below a threshold.
    probabilities = softmax(comparison.scores.target[0] + comparison.log_weights, axis=1)
    counts_below = (1 - target_above).T @ probabilities + 1e-9
    priors = normalised(counts_below / (1 - shares_above).clip(0.2))
    expected = (priors * shares_above).sum(axis=1).clip(max=0.99)
    surpluses = (target_above.mean(axis=0) - expected) / (1 - expected)

    sizes = comparison.class_sizes
    smoothed = (shares_above * sizes + 0.5) / (sizes + 1)
    source_variances = (priors**2 * smoothed * (1 - smoothed) / sizes).sum(axis=1)
    target_variances = expected * (1 - expected) / len(target_above)
    return surpluses, np.sqrt(source_variances + target_variances) / (1 - expected)


def _is_new_class(comparison: Comparison, inputs: Inputs | None, novelty_scores: np.ndarray, share: float) -> bool:
    """A new class stands apart, and leaves the other rows as they were. Drift moves them too, or leaves too few."""
    if share > (0.9 if inputs else 0.5):
        return False
    is_known = novelty_scores <= np.quantile(novelty_scores, 1 - share)
    if is_known.all():
        return False
    gap = np.median(novelty_scores[~is_known]) - np.median(novelty_scores[is_known])
    if gap < LEAST_GAP * novelty_scores[is_known].std():
        return False
    return inputs is None or not _has_drifted(comparison, inputs, is_known)


def _has_drifted(comparison: Comparison, inputs: Inputs, is_known: np.ndarray) -> bool:
    """Whether much of the drift in the inputs' means is left among the rows of known classes."""
    scores = comparison.scores
    moments = inputs.profile.moments(scores)
    x = inputs.target[comparison.target_rows][:, inputs.profile.features]

    def drift(rows: np.ndarray) -> float:
        prior = mixture_weights_by_em(scores.target[0, rows] - np.log(scores.implied_prior), scores.implied_prior, 0.25)
        residual = moments.residual(x[rows].mean(axis=0, dtype=float), rows.sum(), prior)
        return float(np.sqrt(max(residual.square - residual.chance, 0)))

    all_rows = np.ones(len(x), bool)
    return drift(is_known) > max(DRIFT_LEFT * drift(all_rows), LEAST_DRIFT)
