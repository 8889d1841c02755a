"""UOGD, ATLAS and ATLAS-ADA (Bai et al., 2022): online gradient descent on an unbiased estimate of the risk."""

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


class Atlas(HeadMethod):
    """Learners with step sizes that double, averaged by Hedge."""

    def start(self) -> State:
        return {"head": self.space.head(self.space.zero), "thetas": self.space.zero[None], "losses": np.zeros(1)}

    def step(self, state: State, step: Step) -> State:
        thetas, losses, rates, hedge = self._learners(state, step.number)
        risks, gradients = self.space.risks(thetas, step.estimate, self.space.shares)
        thetas = onto_ball(thetas - rates * gradients, RADIUS)
        losses = losses + risks @ step.estimate
        return {"head": self._average(thetas, hedge * losses), "thetas": thetas, "losses": losses}

    def count(self, horizon: int) -> int:
        return 1 + int(np.ceil(np.log2(1 + 2 * horizon) / 2))

    def _learners(self, state: State, number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Their θ, past losses and step sizes, and Hedge's rate. A longer horizon adds copies of the slowest."""
        horizon = self.horizon(number)
        count = self.count(horizon)
        learners = np.arange(len(state["losses"]) - count, len(state["losses"])).clip(0)
        # Past the last horizon old losses fade, or the weights would harden for good.
        losses = state["losses"][learners] * (1 - (number > horizon) / horizon)
        rates = 2.0 ** np.arange(count) * RATE / np.sqrt(horizon)
        return state["thetas"][learners], losses, rates[:, None, None], np.sqrt(8 * np.log(count) / horizon)

    def _average(self, thetas: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        return self.space.head(np.tensordot(softmax(-penalties), thetas, 1))


class Uogd(Atlas):
    """The slowest of those learners alone."""

    def count(self, horizon: int) -> int:
        return 1


class AtlasAda(Atlas):
    """Each learner first moves along the risk under a hinted prior, and plays from there."""

    def start(self) -> State:
        return super().start() | {"hints": np.empty((0, len(self.first))), "hint_scores": np.empty(0)}

    def step(self, state: State, step: Step) -> State:
        thetas, losses, rates, hedge = self._learners(state, step.number)
        hint, hints, scores = HINTS[self.options.hint or "kmeans"](state["hints"], state["hint_scores"], step.estimate)
        risks, gradients = self.space.risks(thetas, project_on_simplex(hint), self.space.shares)
        played = onto_ball(thetas - rates * gradients, RADIUS)
        played_risks, gradients = self.space.risks(played, step.estimate, self.space.shares)
        return {
            "head": self._average(played, hedge * (losses + played_risks @ hint)),
            "thetas": onto_ball(thetas - rates * gradients, RADIUS),
            # A hint has seen q̂, so a loss after the move would favour the learners that chase q̂'s noise.
            "losses": losses + risks @ step.estimate,
            "hints": hints,
            "hint_scores": scores,
        }
