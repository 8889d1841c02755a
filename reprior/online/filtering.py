"""A Bayesian filter over the class proportions, which may jump at any step.

A hypothesis says when the last jump was and of what kind, and holds the posterior given that. A jump leads near the
present estimate, to anywhere, or back to an estimate from the past. The rate of each kind is learned, so the filter
has no window or step size to tune.
"""

import numpy as np

from reprior.online.posteriors import GOLDEN, absorb
from reprior.online.state import State

# They bound the state's size and a step's time.
HYPOTHESES = 32
MEMORIES = 24
# Sizes are in rows: how much trust a jump leaves in the present estimate, and how much the model's priors get.
NEARBY_SIZES = 4.0 ** np.arange(1, 7)
ANCHOR_SIZE = 2000.0
# For each class: a jump to a mix of a few classes, a jump to any mix, and what lets a class come back from zero.
SPARSE_SIZE = 0.03
BROAD_SIZE = 1.0
LEAST_SIZE = 0.01
# The kind of each new hypothesis: nearby, sparse, broad, to one of the model's two priors, or to a memory.
KINDS = np.repeat(np.arange(len(NEARBY_SIZES) + 4), [*[1] * len(NEARBY_SIZES), 1, 1, 2, MEMORIES])
IS_KIND = np.eye(KINDS.max() + 1)[KINDS]
SHARE_OF_KIND = IS_KIND / IS_KIND.sum(axis=0)
# Each kind's rate starts as if this many jumps had been seen in this many steps.
FIRST_JUMPS = 0.1
FIRST_STEPS = 20
# Rates are judged over about this many steps, and memories last as long.
RECALL_STEPS = 5000
# Weak evidence lowers a rate too slowly, so each hypothesis is also weighed with the rates scaled by these.
TEMPOS = np.array([1, 0.1, 0.01])
TEMPO_CHANGE = 1e-3


class Filter:
    def __init__(self, source_prior: np.ndarray, first: np.ndarray) -> None:
        classes = len(first)
        self._first = _floored(first, ANCHOR_SIZE)
        self._fixed_means = np.stack([np.full(classes, 1 / classes), source_prior, source_prior, self._first])
        sizes = np.r_[NEARBY_SIZES, SPARSE_SIZE * classes, BROAD_SIZE * classes, ANCHOR_SIZE, ANCHOR_SIZE]
        self._new_sizes = np.outer(sizes, np.ones(classes))

    def start(self) -> State:
        """A posterior is a row of means and a row of sizes. `steady` is one more, which never jumps."""
        posterior = np.stack([self._first, self._new_sizes[-1]])[:, None]
        return {
            "posteriors": posterior,
            "odds": np.full((1, len(TEMPOS)), 1 / len(TEMPOS)),
            "last_jumps": np.zeros(1, np.int64),
            "jump_counts": np.zeros((1, IS_KIND.shape[1])),
            "memories": posterior.repeat(MEMORIES, axis=1),
            "steady": posterior,
            "estimate": self._first,
        }

    def step(self, state: State, likelihoods: np.ndarray, number: int) -> tuple[State, float]:
        """The next state, and the log of how much likelier the rows are with jumps than under `steady`."""
        odds, counts = _with_jumps(state["odds"], state["jump_counts"], number)
        new = np.concatenate([_floored(state["estimate"], NEARBY_SIZES[:, None]), self._fixed_means]), self._new_sizes
        posteriors = np.concatenate([state["posteriors"], new, state["memories"], state["steady"]], axis=1)
        posteriors, log_likelihoods = absorb(posteriors, likelihoods)

        highest = log_likelihoods[:-1].max()
        odds = odds * np.exp(log_likelihoods[:-1] - highest)[:, None] + 1e-200
        weights = odds.sum(axis=1)
        total = weights.sum()
        draw = number * GOLDEN % 1
        kept, kept_weights = _resample(weights, draw)

        memories = state["memories"]
        # Reservoir sampling: a mix is remembered as often as it has been seen.
        if (slot := int(draw * min(max(number, MEMORIES), RECALL_STEPS))) < MEMORIES:
            memories = memories.copy()
            memories[:, slot] = posteriors[:, weights.argmax()]
        return {
            "posteriors": posteriors[:, kept],
            "odds": odds[kept] * (kept_weights / weights[kept])[:, None],
            "last_jumps": np.concatenate([state["last_jumps"], np.full(len(KINDS), number)])[kept],
            "jump_counts": counts[kept],
            "memories": memories,
            "steady": posteriors[:, -1:],
            "estimate": weights @ posteriors[0, :-1] / total,
        }, float(np.log(total) + highest - log_likelihoods[-1])


def _with_jumps(odds: np.ndarray, counts: np.ndarray, number: int) -> tuple[np.ndarray, np.ndarray]:
    """The odds and the counts of jumps, for the old hypotheses and then the new ones."""
    fading = 1 - 1 / RECALL_STEPS
    weights = odds.sum(axis=1)
    counts = counts * fading
    expected = weights @ counts
    rates = (expected + FIRST_JUMPS) / (RECALL_STEPS * (1 - fading ** (number - 1)) + FIRST_STEPS)
    change = min(TEMPO_CHANGE, 1 / number)
    odds = odds * (1 - change) + weights[:, None] * (change / len(TEMPOS))
    new = (SHARE_OF_KIND @ rates)[:, None] * (odds.sum(axis=0) * TEMPOS)
    return np.concatenate([odds * (1 - rates.sum() * TEMPOS), new]), np.concatenate([counts, expected + IS_KIND])


def _floored(mean: np.ndarray, size: np.ndarray | float) -> np.ndarray:
    return (mean * size + LEAST_SIZE) / (size + LEAST_SIZE * len(mean))


def _resample(weights: np.ndarray, draw: float) -> tuple[np.ndarray, np.ndarray]:
    """Which hypotheses stay, and their weights (Fearnhead and Clifford, 2003).

    The light ones hand their weight to a few of their number. To drop it would lose a slow change before it shows.
    """
    level = (np.sort(weights).cumsum()[-HYPOTHESES:] / np.arange(1, HYPOTHESES + 1)).min()
    chances = np.minimum(weights / level, 1)
    (kept,) = ((chances.cumsum() + draw) % 1 < chances).nonzero()
    weights = np.maximum(weights[kept], level)
    return kept, weights / weights.sum()
