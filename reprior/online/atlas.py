"""UOGD, ATLAS and ATLAS-ADA (Bai et al., 2022): online gradient descent on an unbiased estimate of the risk."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from reprior.numerics.simplex import project_on_simplex
from reprior.online.heads import onto_ball
from reprior.online.hints import HINTS
from reprior.online.method import HeadMethod, Step
from reprior.online.state import State

# The ball's radius, and the slowest step size times √T. Both are in logits, since the features are whitened.
RADIUS = 10.0
RATE = 4.0


class _Learners(NamedTuple):
    thetas: np.ndarray  # (N, K, features)
    losses: np.ndarray  # (N,): summed over the past steps
    step_sizes: np.ndarray  # (N,)
    hedge_rate: float

    def descended(self, gradients: np.ndarray) -> np.ndarray:
        """Each θ after a projected gradient step."""
        return onto_ball(self.thetas - self.step_sizes[:, None, None] * gradients, RADIUS)


class Atlas(HeadMethod):
    """Learners with step sizes that double, averaged by Hedge."""

    def start(self) -> State:
        return {"head": self.space.head(self.space.zero), "thetas": self.space.zero[None], "losses": np.zeros(1)}

    def step(self, state: State, step: Step) -> State:
        learners = self._learners(state, step.number)
        risks, gradients = self.space.risks(learners.thetas, step.estimate, self.space.shares)
        thetas = learners.descended(gradients)
        losses = learners.losses + risks @ step.estimate
        return {"head": self._averaged_head(thetas, learners.hedge_rate * losses), "thetas": thetas, "losses": losses}

    def learner_count(self, horizon: int) -> int:
        return 1 + int(np.ceil(np.log2(1 + 2 * horizon) / 2))

    def _learners(self, state: State, number: int) -> _Learners:
        horizon = self.horizon(number)
        count = self.learner_count(horizon)
        # A longer horizon has more learners. The new ones start as copies of the slowest, which is the first.
        stored = len(state["losses"])
        chosen = np.arange(stored - count, stored).clip(0)
        losses = state["losses"][chosen]
        if number > horizon:
            # Past the last horizon old losses fade, or the weights would never change again.
            losses = losses * (1 - 1 / horizon)
        step_sizes = 2.0 ** np.arange(count) * RATE / np.sqrt(horizon)
        return _Learners(state["thetas"][chosen], losses, step_sizes, hedge_rate=np.sqrt(8 * np.log(count) / horizon))

    def _averaged_head(self, thetas: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        return self.space.head(np.tensordot(softmax(-penalties), thetas, 1))


class Uogd(Atlas):
    """The slowest of those learners alone."""

    def learner_count(self, horizon: int) -> int:
        return 1


class AtlasAda(Atlas):
    """Each learner first takes an optimistic step along the risk under a hinted prior, and predicts from there."""

    def start(self) -> State:
        return super().start() | {"hints": np.empty((0, len(self.start_prior))), "hint_scores": np.empty(0)}

    def step(self, state: State, step: Step) -> State:
        learners = self._learners(state, step.number)
        next_hint = HINTS[self.options.hint or "kmeans"]
        hint = next_hint(state["hints"], state["hint_scores"], step.estimate)
        risks, hinted_gradients = self.space.risks(learners.thetas, project_on_simplex(hint.prior), self.space.shares)
        optimistic = learners.descended(hinted_gradients)
        optimistic_risks, gradients = self.space.risks(optimistic, step.estimate, self.space.shares)
        penalties = learners.hedge_rate * (learners.losses + optimistic_risks @ hint.prior)
        return {
            "head": self._averaged_head(optimistic, penalties),
            "thetas": learners.descended(gradients),
            # A hint has seen q̂, so a loss after the optimistic step would favour the learners that chase q̂'s noise.
            "losses": learners.losses + risks @ step.estimate,
            "hints": hint.vectors,
            "hint_scores": hint.scores,
        }
