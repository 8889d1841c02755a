"""Accous (Zhang et al., 2023): follow a covariate shift by an online density ratio that weights the head's training."""

from functools import cached_property

import numpy as np
from scipy.special import expit

from reprior.online.heads import HeadSpace, head_inputs, onto_ball
from reprior.online.method import HeadMethod, Step
from reprior.online.state import State

# One learner runs on each of these lengths of interval, and starts again when its interval ends.
LENGTHS = 2 ** np.arange(2, 12)
# They bound the norm of a log-ratio's coefficients, and a row's weight.
RADIUS = 20.0
MOST_RATIO = 100.0
# A typical source row's features are about 1.4 long. One wild row must not outweigh all the others.
MOST_LENGTH = 10.0
# Of the online Newton step that learns the ratio.
NEWTON_RATE = 0.2
NEWTON_RIDGE = 0.05
# The head's penalty, and its Newton steps for each step of the stream: it starts from the last head.
HEAD_RIDGE = 1.0
HEAD_STEPS = 2
# Weights leave few rows that count, so the head needs more than it does under label shift.
SOURCE_ROWS = 5000


class Accous(HeadMethod):
    """The ratio is exp(v · features), by logistic regression of the step's rows against the source's."""

    @cached_property
    def space(self) -> HeadSpace:
        return HeadSpace(self.source.reference, np.zeros(len(self.first)), SOURCE_ROWS)

    def start(self) -> State:
        count = len(LENGTHS)
        width = self.space.zero.shape[1]
        return {
            "head": self.space.head(self.space.zero),
            "theta": self.space.zero,
            "ratios": np.zeros((count, width)),
            "curvatures": np.tile(NEWTON_RIDGE * np.eye(width), (count, 1, 1)),
            "potentials": np.zeros(count),
            "regrets": np.zeros(count),
        }

    def step(self, state: State, step: Step) -> State:
        state = self._learn_ratio(state, step)
        theta = self._fit(state["theta"], self.row_weights(state))
        return state | {"head": self.space.head(theta), "theta": theta}

    def row_weights(self, state: State) -> np.ndarray:
        """Each source row's share of the stream's present distribution."""
        logs = (self.space.features @ (_trust(state) @ state["ratios"])).clip(max=np.log(MOST_RATIO))
        weights = self._shares * np.exp(logs)
        return weights / weights.sum()

    def _learn_ratio(self, state: State, step: Step) -> State:
        trust = _trust(state)
        ratios = state["ratios"]
        points = np.vstack([ratios, trust @ ratios])
        source = self.space.features
        rows = onto_ball(head_inputs(step.fold_logits, step.representation) @ self.space.basis, MOST_LENGTH)
        slopes = (expit(points @ source.T) * self._shares) @ source - expit(-points @ rows.T) @ rows / len(rows)

        # Adapt-ML-Prod, on the loss linearised at the mixture.
        gains = (points[-1] - ratios) @ slopes[-1]
        gains /= max(1, np.abs(gains).max())
        regrets = state["regrets"] + gains**2
        before = _prod_rates(state["regrets"])
        potentials = (state["potentials"] + np.log1p(before * gains)) * _prod_rates(regrets) / before

        # An online Newton step for each learner.
        curvatures = state["curvatures"] + slopes[:-1, :, None] * slopes[:-1, None]
        ratios = onto_ball(ratios - NEWTON_RATE * np.linalg.solve(curvatures, slopes[:-1, :, None])[..., 0], RADIUS)

        ended = step.number % LENGTHS == 0
        ratios[ended], curvatures[ended] = trust @ ratios, NEWTON_RIDGE * np.eye(ratios.shape[1])
        potentials[ended] = regrets[ended] = 0
        return state | {"ratios": ratios, "curvatures": curvatures, "potentials": potentials, "regrets": regrets}

    def _fit(self, theta: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """A few steps from the last head, each of which lowers the weighted loss (Böhning's bound on the Hessian)."""
        features = self.space.features
        # The fewer rows carry the weight, the nearer the head stays to the model.
        ridge = HEAD_RIDGE * (weights @ weights)
        inverse = np.linalg.inv((features.T * weights) @ features / 2 + ridge * np.eye(features.shape[1]))
        for _ in range(HEAD_STEPS):
            theta = (
                theta - (self.space.risks(theta[None], np.ones(len(theta)), weights)[1][0] + ridge * theta) @ inverse
            )
        return theta

    @cached_property
    def _shares(self) -> np.ndarray:
        return self.source.prior[self.space.labels] * self.space.shares


def _prod_rates(regrets: np.ndarray) -> np.ndarray:
    return np.minimum(0.5, np.sqrt(np.log(len(LENGTHS)) / (1 + regrets)))


def _trust(state: State) -> np.ndarray:
    weights = _prod_rates(state["regrets"]) * np.exp(state["potentials"] - state["potentials"].max())
    return weights / weights.sum()
