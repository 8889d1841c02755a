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
from reprior.diagnosis.geometry import sketch, whitening
from reprior.diagnosis.inputs import Inputs
from reprior.diagnosis.profile import WIDTH
from reprior.diagnosis.regions import compare_shares
from reprior.estimators.scores import Scores
from reprior.numerics.gram import at_most, row_blocks, squared_distances
from reprior.numerics.simplex import likeliest_mixture, normalised
from reprior.numerics.weighted import Z_95, totals

# Neighbours in the source and in the target, and how much the second count. They were chosen on Letter, Dry Bean and
# Insects with one class left out of the source, where the choice mattered little.
SOURCE_NEIGHBOURS = 3
TARGET_NEIGHBOURS = 25
CLUSTERING = 0.5
# The thresholds to try, as the shares of the target that lie above them.
TAILS = np.geomspace(0.01, 0.7, 20)
# For any one threshold. It is strict, since a new class worth reporting is far beyond it.
LEVEL = 1e-4
# A smaller surplus is a handful of outliers.
LEAST_SHARE = 0.02
# Rows times neighbours that are searched, in scoring a large target. A million rows take about 15 s.
MOST_PAIRS = 3e8
FEWEST_NEIGHBOURS = 300
# The other rows have drifted too if this much of the drift is left without the strange ones, and it is this large.
DRIFT_LEFT = 0.4
LEAST_DRIFT = 0.06
# In standard deviations of the other rows' strangeness: a new class stands this far apart, and a drifted tail does not.
LEAST_GAP = 1.9
# Some of a new class looks like a known one, so the share can be this much larger than what is seen.
HIDDEN = 1.2


@dataclass(frozen=True)
class _Rows:
    points: np.ndarray
    groups: np.ndarray | None

    def at_most(self, most: int) -> "_Rows":
        rows = at_most(np.arange(len(self.points)), most)
        return _Rows(self.points[rows], None if self.groups is None else self.groups[rows])


class StrangeRows(NamedTuple):
    novelty: Novelty
    # (m,): about 0 for a typical row, and higher for stranger ones. None where there are too few rows to tell.
    scores: np.ndarray | None
    # There are more strange rows than chance gives, whether from a new class or from drift.
    are_many: bool


def find_novelty(scores: Scores, comparison: Comparison, inputs: Inputs | None) -> StrangeRows:
    sampled = comparison.scores
    rows = comparison.target_rows
    logits = scores.calibration([scores.target[0]])
    # Copies of a row get one fold's logits, so that they are seen to be copies.
    _, firsts, copies = np.unique(logits[rows], axis=0, return_index=True, return_inverse=True)
    logits[rows] = sampled.target[0, firsts[copies.ravel()]]
    spaces = [_score_space(sampled.source, logits)]
    if inputs is not None and inputs.source is not None:
        predicted = (np.r_[sampled.source, logits[rows]] + sampled.log_weights(comparison.prior)).argmax(axis=1)
        spaces.append(_input_space(inputs.source[comparison.source_rows], inputs.target, rows, predicted))
    source_points, target_points = (np.hstack(side, dtype=np.float32) for side in zip(*spaces, strict=True))
    source = _Rows(source_points, sampled.groups)
    everyone = _Rows(target_points, scores.target_groups)
    target = _Rows(target_points[rows], sampled.target_groups)

    shift = sampled.log_weights(comparison.prior)

    def strangeness(rows: _Rows, logits: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        neighbours = source.at_most(most), target.at_most(most)
        own = _strangeness(source, *neighbours, is_source=True)
        # A class with few source rows is far from them everywhere, so rows are compared with their own class's.
        usual = (totals(own[:, None], sampled.labels, len(shift))[:, 0] + own.mean()) / (
            np.bincount(sampled.labels) + 1
        )
        others = _strangeness(rows, *neighbours, is_source=False) - softmax(logits + shift, axis=1) @ usual
        return own - softmax(sampled.source + shift, axis=1) @ usual, others

    of_source, of_target = strangeness(target, logits[rows], len(source_points) + len(rows))
    novelty = _surplus(comparison, of_source, of_target)
    are_many = novelty.share > 0
    if are_many and not _is_new_class(comparison, inputs, of_target, novelty.share):
        novelty = Novelty(share=0, interval=(0, novelty.interval[1]))
    if len(rows) < len(logits):
        of_target = strangeness(everyone, logits, max(int(MOST_PAIRS / len(logits) / 2), FEWEST_NEIGHBOURS))[1]
    return StrangeRows(novelty, of_target, are_many)


def _score_space(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _on_one_scale(*(sketch(side - side.mean(axis=1, keepdims=True), WIDTH) for side in (source, target)))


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


def _strangeness(rows: _Rows, source: _Rows, target: _Rows, is_source: bool) -> np.ndarray:
    to_source = _log_distance(rows, source, SOURCE_NEIGHBOURS, shares_groups=is_source)
    return to_source - CLUSTERING * _log_distance(rows, target, TARGET_NEIGHBOURS, shares_groups=not is_source)


def _log_distance(rows: _Rows, among: _Rows, neighbours: int, shares_groups: bool) -> np.ndarray:
    """The mean over the nearest rows. A row's copies and the rest of its group are no evidence, and do not count."""
    count = min(neighbours, len(among.points) - 1)
    means = []
    for block in row_blocks(len(rows.points), len(among.points)):
        squares = squared_distances(rows.points[block], among.points)
        is_same = squares < 1e-5 * (1 + np.square(rows.points[block]).sum(axis=1, keepdims=True))
        if shares_groups and rows.groups is not None and among.groups is not None:
            is_same |= rows.groups[block, None] == among.groups
        squares[is_same] = 1e3
        squares.partition(count, axis=1)
        means.append(np.log(squares[:, :count]).mean(axis=1) / 2)
    return np.concatenate(means).astype(float)


def _surplus(comparison: Comparison, of_source: np.ndarray, of_target: np.ndarray) -> Novelty:
    scores = comparison.scores
    thresholds = np.quantile(of_target, 1 - TAILS) + 1e-6
    in_source, in_target = ((side[:, None] > thresholds).astype(np.float32) for side in (of_source, of_target))
    shares = scores.class_averager @ in_source
    correlations = group_correlations(in_source, scores.labels, scores.groups)
    tests = compare_shares(comparison, shares, correlations, in_target)

    # The estimate counts new rows among the known classes, so the known rows' proportions come from below a threshold.
    probabilities = softmax(scores.target[0] + scores.log_weights(comparison.prior), axis=1)
    priors = normalised(((1 - in_target).T @ probabilities + 1e-9) / (1 - shares.T).clip(0.2))
    expected = (priors * shares.T).sum(axis=1).clip(max=0.99)
    surplus = (in_target.mean(axis=0) - expected) / (1 - expected)
    sizes = comparison.class_sizes
    smoothed = (shares.T * sizes + 0.5) / (sizes + 1)
    variances = (priors**2 * smoothed * (1 - smoothed) / sizes).sum(axis=1) + expected * (1 - expected) / len(of_target)
    errors = np.sqrt(variances) / (1 - expected)

    # Every threshold gives a lower bound, since some new rows lie below it. Those near the best one are averaged.
    bounds = surplus - 1.5 * errors
    weights = softmax(bounds / errors[bounds.argmax()] * 2)
    share = float(np.clip(weights @ surplus, 0, 1))
    reach = Z_95 * np.sqrt(weights @ (errors**2 + (surplus - share) ** 2))
    highest = min(HIDDEN * share + reach, 1)
    if share < LEAST_SHARE or tests.p_values.min() > LEVEL or (surplus - 3 * errors).max() <= 0:
        return Novelty(share=0, interval=(0, highest))
    return Novelty(share=share, interval=(max(share - reach, share / 10), highest))


def _is_new_class(comparison: Comparison, inputs: Inputs | None, strangeness: np.ndarray, share: float) -> bool:
    """A new class stands apart, and leaves the other rows as they were. Drift moves them too, or leaves too few."""
    if share > (0.9 if inputs else 0.5):
        return False
    familiar = strangeness <= np.quantile(strangeness, 1 - share)
    if familiar.all():
        return False
    gap = np.median(strangeness[~familiar]) - np.median(strangeness[familiar])
    if gap < LEAST_GAP * strangeness[familiar].std():
        return False
    return inputs is None or not _has_drifted(comparison, inputs, familiar)


def _has_drifted(comparison: Comparison, inputs: Inputs, familiar: np.ndarray) -> bool:
    scores = comparison.scores
    moments = inputs.profile.moments(scores)
    x = inputs.target[comparison.target_rows][:, inputs.profile.features]

    def drift(rows: np.ndarray) -> float:
        prior = likeliest_mixture(scores.target[0, rows] - np.log(scores.implied_prior), scores.implied_prior, 0.25)
        residual = moments.residual(x[rows].mean(axis=0, dtype=float), rows.sum(), prior)
        return float(np.sqrt(max(residual.square - residual.chance, 0)))

    return drift(familiar) > max(DRIFT_LEFT * drift(np.ones(len(x), bool)), LEAST_DRIFT)
