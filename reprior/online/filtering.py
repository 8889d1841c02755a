"""A Bayesian filter over the class proportions, which may jump at any step.

A hypothesis says when the last jump was and of what kind, and holds the posterior given that. A jump leads near the
present estimate, to anywhere, or back to an estimate from the past. The rate of each kind is learned, so the filter
has no window or step size to tune.
"""

import numpy as np

from reprior.online.posteriors import GOLDEN, absorb
from reprior.online.state import State

# These bound the state's size and a step's time.
HYPOTHESES = 32
MEMORIES = 24
# A posterior's size is the number of rows that it counts for. A nearby jump leaves the present estimate one of these.
NEARBY_SIZES = 4.0 ** np.arange(1, 7)
# The source's prior and the stream's first one have this size.
ANCHOR_SIZE = 2000.0
# Sizes for each class: after a jump to a few classes, after a jump to any mix, and to let a class return from zero.
SPARSE_SIZE = 0.03
BROAD_SIZE = 1.0
LEAST_SIZE = 0.01
# How many new hypotheses each kind of jump makes in a step. Each nearby size is a kind. The others are sparse, broad,
# to the source's prior or the first one, and to a memory.
HYPOTHESES_OF_KIND = [1] * len(NEARBY_SIZES) + [1, 1, 2, MEMORIES]
# (new hypotheses, kinds) each.
IS_KIND = np.eye(len(HYPOTHESES_OF_KIND)).repeat(HYPOTHESES_OF_KIND, axis=0)
SHARE_OF_KIND = IS_KIND / IS_KIND.sum(axis=0)
# Each kind's rate starts as if this many jumps had been seen in this many steps.
FIRST_JUMPS = 0.1
FIRST_STEPS = 20
# Rates are judged over about this many steps, and memories last as long.
RECALL_STEPS = 5000
# Weak evidence lowers a rate too slowly, so each hypothesis is also weighed with the rates scaled by these.
RATE_SCALES = np.array([1, 0.1, 0.01])
# The chance that the scale changes in a step.
SCALE_CHANGE = 1e-3


class Filter:
    def __init__(self, source_prior: np.ndarray, start_prior: np.ndarray) -> None:
        classes = len(start_prior)
        self._start_mean = _floored(start_prior, ANCHOR_SIZE)
        # The jumps to a fixed place: sparse, broad, to the source's prior, and to the first one.
        self._fixed_means = np.stack([np.full(classes, 1 / classes), source_prior, source_prior, self._start_mean])
        sizes = np.r_[NEARBY_SIZES, SPARSE_SIZE * classes, BROAD_SIZE * classes, ANCHOR_SIZE, ANCHOR_SIZE]
        self._jump_sizes = np.outer(sizes, np.ones(classes))

    def start(self) -> State:
        """A posterior is a row of means and a row of sizes. `steady` is one more, which never jumps."""
        posterior = np.stack([self._start_mean, np.full(len(self._start_mean), ANCHOR_SIZE)])[:, None]
        return {
            "posteriors": posterior,
            "odds": np.full((1, len(RATE_SCALES)), 1 / len(RATE_SCALES)),
            "last_jumps": np.zeros(1, np.int64),
            "jump_counts": np.zeros((1, len(HYPOTHESES_OF_KIND))),
            "memories": posterior.repeat(MEMORIES, axis=1),
            "steady": posterior,
            "estimate": self._start_mean,
        }

    def step(self, state: State, likelihoods: np.ndarray, number: int) -> tuple[State, float]:
        """The next state, and the log of how much likelier the rows are with jumps than under `steady`."""
        odds, jump_counts = _with_jumps(state["odds"], state["jump_counts"], number)
        last_jumps = np.concatenate([state["last_jumps"], np.full(len(IS_KIND), number)])
        # `steady` is updated with the hypotheses, in the last place.
        stack = [state["posteriors"], self._after_jumps(state["estimate"]), state["memories"], state["steady"]]
        posteriors, log_likelihoods = absorb(np.concatenate(stack, axis=1), likelihoods)

        highest = log_likelihoods[:-1].max()
        odds = odds * np.exp(log_likelihoods[:-1] - highest)[:, None] + 1e-200
        weights = odds.sum(axis=1)
        total = weights.sum()
        draw = number * GOLDEN % 1
        kept, kept_weights = _resample(weights, draw)
        changed = {
            "posteriors": posteriors[:, kept],
            "odds": odds[kept] * (kept_weights / weights[kept])[:, None],
            "last_jumps": last_jumps[kept],
            "jump_counts": jump_counts[kept],
            "memories": _remember(state["memories"], posteriors[:, weights.argmax()], number, draw),
            "steady": posteriors[:, -1:],
            "estimate": weights @ posteriors[0, :-1] / total,
        }
        return changed, float(np.log(total) + highest - log_likelihoods[-1])

    def _after_jumps(self, estimate: np.ndarray) -> np.ndarray:
        """The posteriors that the jumps lead to, but for those to a memory."""
        means = np.concatenate([_floored(estimate, NEARBY_SIZES[:, None]), self._fixed_means])
        return np.stack([means, self._jump_sizes])


def _with_jumps(odds: np.ndarray, counts: np.ndarray, number: int) -> tuple[np.ndarray, np.ndarray]:
    """The odds and the counts of jumps, for the old hypotheses and then the new ones."""
    fading = 1 - 1 / RECALL_STEPS
    weights = odds.sum(axis=1)
    counts = counts * fading
    expected_counts = weights @ counts
    recalled_steps = RECALL_STEPS * (1 - fading ** (number - 1))
    rates = (expected_counts + FIRST_JUMPS) / (recalled_steps + FIRST_STEPS)

    change = min(SCALE_CHANGE, 1 / number)
    odds = odds * (1 - change) + weights[:, None] * (change / len(RATE_SCALES))
    odds_of_staying = odds * (1 - rates.sum() * RATE_SCALES)
    odds_of_jumping = (SHARE_OF_KIND @ rates)[:, None] * (odds.sum(axis=0) * RATE_SCALES)
    return np.concatenate([odds_of_staying, odds_of_jumping]), np.concatenate([counts, expected_counts + IS_KIND])


def _remember(memories: np.ndarray, posterior: np.ndarray, number: int, draw: float) -> np.ndarray:
    """By reservoir sampling, so that a mix is remembered as often as it has been seen."""
    slot = int(draw * min(max(number, MEMORIES), RECALL_STEPS))
    if slot < MEMORIES:
        memories = memories.copy()
        memories[:, slot] = posterior
    return memories


def _floored(mean: np.ndarray, size: np.ndarray | float) -> np.ndarray:
    return (mean * size + LEAST_SIZE) / (size + LEAST_SIZE * len(mean))


def _resample(weights: np.ndarray, draw: float) -> tuple[np.ndarray, np.ndarray]:
    """Which hypotheses stay, and their weights (Fearnhead and Clifford, 2003).

    Those above a threshold all stay. The lighter ones hand their weight to a few of their number, which are sampled
    systematically. To drop that weight would lose a slow change before it shows.
    """
    threshold = (np.sort(weights).cumsum()[-HYPOTHESES:] / np.arange(1, HYPOTHESES + 1)).min()
    chances = np.minimum(weights / threshold, 1)
    kept = np.flatnonzero((chances.cumsum() + draw) % 1 < chances)
    weights = np.maximum(weights[kept], threshold)
    return kept, weights / weights.sum()
