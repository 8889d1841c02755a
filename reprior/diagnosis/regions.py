"""Look for a region that holds more of the target than the reweighted source can explain."""

import numpy as np
from scipy.special import expit, logit, ndtr

from reprior.diagnosis.comparison import Comparison, Tests, group_correlations
from reprior.numerics.gram import at_most, squared_distances

# More centres would find smaller regions, but each test then needs a lower p-value.
CENTRES = 150
# The balls around each centre hold these shares of the target's rows.
SHARES = np.array([0.03, 0.06, 0.12])
# A ball with fewer rows could never pass the corrected test.
FEWEST_ROWS = 8
# A region is clearly overfull below this p-value.
OVERFULL_LEVEL = 1e-3


def scan(comparison: Comparison, points: np.ndarray) -> Tests:
    """Try balls of several sizes around target rows. `points` holds the source's rows, then the target's."""
    scores = comparison.scores
    in_source, in_target = np.split(_ball_membership(points, len(scores.labels)), [len(scores.labels)])
    shares = scores.class_averager.astype(np.float32) @ in_source
    tests = compare_shares(comparison, shares, group_correlations(in_source, scores.labels, scores.groups), in_target)

    # The balls overlap, so the surplus is that of their union.
    is_overfull = (tests.p_values < OVERFULL_LEVEL) & (in_target.mean(axis=0) > 2 * comparison.prior @ shares)
    observed = in_target[:, is_overfull].any(axis=1).mean()
    expected = comparison.prior @ (scores.class_averager @ in_source[:, is_overfull].any(axis=1))
    return Tests(tests.p_values, tests.effects, surplus=max(observed - expected, 0))


def _ball_membership(points: np.ndarray, source_rows: int) -> np.ndarray:
    """(rows, balls): 1 where a ball holds a row."""
    target = points[source_rows:]
    sizes = np.unique((SHARES * len(target)).astype(int).clip(FEWEST_ROWS))
    seeds = at_most(target, min(CENTRES, len(target) // 2))
    # The mean of a few neighbours lies nearer the middle of a cluster than one row does.
    few = sizes[0] // 3
    neighbours = np.argpartition(squared_distances(seeds, target), few, axis=1)[:, :few]
    distances = squared_distances(points, target[neighbours].mean(axis=1))
    # The margin keeps identical rows on one side of the edge.
    radii = np.sort(distances[source_rows:].T, axis=1)[:, sizes - 1].T + 1e-7
    return (distances[:, None] <= radii).reshape(len(points), -1).astype(np.float32)


def compare_shares(comparison: Comparison, shares: np.ndarray, correlations: np.ndarray, inside: np.ndarray) -> Tests:
    """Test each of R regions for a surplus of target rows. The effects are Cohen's h.

    `shares`, (K, R), is how much of each source class lies in each region. `inside`, (m, R), marks the target's rows.
    With no other shift, a region's surplus is Σₖ qₖ·(a binomial share of k's target rows − one of its source rows).
    A class with few source rows makes that far from normal, so the tail comes from a saddlepoint approximation.
    """
    shares = shares.astype(float)
    rows = len(inside)
    counts = comparison.target_counts[:, None]
    observed = inside.mean(axis=0, dtype=float)
    expected = (comparison.prior @ shares).clip(0, 1)
    gaps = (observed - expected).clip(0)

    source_effect, target_effect = comparison.design_effects(inside, correlations)
    source_trials = comparison.class_sizes[:, None] / source_effect
    target_trials = counts / target_effect
    hits = source_trials * shares + comparison.target_totals(inside) / target_effect
    chances = (hits / (source_trials + target_trials)).clip(1e-9, 1 - 1e-9)
    # A target row in a region adds to its gap, and a source row takes from it.
    steps = np.r_[np.broadcast_to(target_effect / rows, shares.shape), -counts / rows / source_trials]
    trials = np.r_[target_trials, source_trials]
    noise = comparison.prior_noise(shares) + 1e-12
    p_values = ndtr(-_signed_root(gaps, np.r_[chances, chances], trials, steps, noise))

    effects = 2 * (np.arcsin(np.sqrt(observed)) - np.arcsin(np.sqrt(expected))).clip(0)
    surpluses = gaps / (1 - expected).clip(1e-9)
    return Tests(p_values, effects, surplus=surpluses[p_values < OVERFULL_LEVEL].max(initial=0))


def _signed_root(
    gaps: np.ndarray, chances: np.ndarray, trials: np.ndarray, steps: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """√(2·max(θ·gap − K(θ))), K being the cumulant function of Σ step·Binomial(trials, chance) + Normal(0, noise)."""
    log_odds = logit(chances)
    tilt = np.zeros(len(gaps))
    longest_move = 1 / steps.max(axis=0)
    # The best tilt θ is found by Newton's method. Stopping short of the maximum only makes a p-value larger.
    for _ in range(8):
        tilted = expit(log_odds + tilt * steps)
        slope = (trials * steps * tilted).sum(axis=0) + tilt * noise
        curvature = (trials * steps**2 * tilted * (1 - tilted)).sum(axis=0) + noise
        tilt = (tilt + ((gaps - slope) / curvature).clip(-longest_move, longest_move)).clip(0)
    cumulants = (trials * (np.logaddexp(0, log_odds + tilt * steps) + np.log1p(-chances))).sum(axis=0)
    return np.sqrt(2 * (tilt * gaps - cumulants - tilt**2 * noise / 2).clip(0))
