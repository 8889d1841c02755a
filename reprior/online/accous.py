"""Accous (Zhang et al., 2023): follow a covariate shift by an online density ratio that weights the head's training."""

from functools import cached_property

import numpy as np
from scipy.special import expit

from reprior.online.heads import HeadSpace, head_inputs, onto_ball
from reprior.online.method import HeadMethod, Step
from reprior.online.state import State

# One learner runs on each of these lengths of interval, and starts again when its interval ends.
LENGTHS = 2 ** np.arange(2, 12)
# These bound the norm of a log ratio's coefficients, and a row's weight.
RADIUS = 20.0
MOST_RATIO = 100.0
# A typical source row's features are about 1.4 long. One wild row must not outweigh all the others.
MOST_LENGTH = 10.0
# The step size and the ridge of the online Newton step that learns the ratio.
NEWTON_RATE = 0.2
NEWTON_RIDGE = 0.05
# The head's penalty, and its Newton steps for each step of the stream. Few are needed, as it starts from the last head.
HEAD_RIDGE = 1.0
HEAD_STEPS = 2
# Weights leave few rows that count, so the head needs more than it does under label shift.
SOURCE_ROWS = 5000


class Accous(HeadMethod):
    """The ratio is exp(v · features), by logistic regression of the step's rows against the source's."""

    @cached_property
    def space(self) -> HeadSpace:
        return HeadSpace(self.source.reference, np.zeros(len(self.start_prior)), SOURCE_ROWS)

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
        learners = self._learn_ratio(state, step)
        theta = self._fit_head(state["theta"], self._row_weights(learners))
        return learners | {"head": self.space.head(theta), "theta": theta}

    def _row_weights(self, state: State) -> np.ndarray:
        """Each source row's share of the stream's present distribution."""
        coefficients = _learner_weights(state) @ state["ratios"]
        log_ratios = (self.space.features @ coefficients).clip(max=np.log(MOST_RATIO))
        weights = self._source_shares * np.exp(log_ratios)
        return weights / weights.sum()

    def _learn_ratio(self, state: State, step: Step) -> State:
        learner_weights = _learner_weights(state)
        ratios = state["ratios"]
        mixture = learner_weights @ ratios
        all_gradients = self._logistic_gradients(np.vstack([ratios, mixture]), step)
        gradients = all_gradients[:-1]
        mixture_gradient = all_gradients[-1]

        # Adapt-ML-Prod weighs the learners, by the loss linearised at their mixture.
        gains = (mixture - ratios) @ mixture_gradient
        gains /= max(1, np.abs(gains).max())
        regrets = state["regrets"] + gains**2
        old_rates = _prod_rates(state["regrets"])
        potentials = (state["potentials"] + np.log1p(old_rates * gains)) * _prod_rates(regrets) / old_rates

        # Each learner takes an online Newton step.
        curvatures = state["curvatures"] + gradients[:, :, None] * gradients[:, None]
        directions = np.linalg.solve(curvatures, gradients[:, :, None])[..., 0]
        ratios = onto_ball(ratios - NEWTON_RATE * directions, RADIUS)

        # A learner whose interval has ended starts again from the mixture.
        has_ended = step.number % LENGTHS == 0
        ratios[has_ended] = learner_weights @ ratios
        curvatures[has_ended] = NEWTON_RIDGE * np.eye(ratios.shape[1])
        potentials[has_ended] = 0
        regrets[has_ended] = 0
        return {"ratios": ratios, "curvatures": curvatures, "potentials": potentials, "regrets": regrets}

    def _logistic_gradients(self, coefficients: np.ndarray, step: Step) -> np.ndarray:
        """For each row of `coefficients`: the gradient of the loss in telling the step's rows from the source's."""
        source = self.space.features
        target = onto_ball(head_inputs(step.fold_logits, step.representation) @ self.space.basis, MOST_LENGTH)
        from_source = (expit(coefficients @ source.T) * self._source_shares) @ source
        from_target = expit(-coefficients @ target.T) @ target / len(target)
        return from_source - from_target

    def _fit_head(self, theta: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """A few steps from the last head, each of which lowers the weighted loss (Böhning's bound on the Hessian)."""
        features = self.space.features
        # The fewer rows carry the weight, the nearer the head stays to the model.
        ridge = HEAD_RIDGE * (weights @ weights)
        inverse_hessian = np.linalg.inv((features.T * weights) @ features / 2 + ridge * np.eye(features.shape[1]))
        for _ in range(HEAD_STEPS):
            _, gradients = self.space.risks(theta[None], np.ones(len(theta)), weights)
            theta = theta - (gradients[0] + ridge * theta) @ inverse_hessian
        return theta

    @cached_property
    def _source_shares(self) -> np.ndarray:
        return self.source.prior[self.space.labels] * self.space.shares


def _prod_rates(regrets: np.ndarray) -> np.ndarray:
    """Adapt-ML-Prod's learning rates, from each learner's sum of squared regrets."""
    return np.minimum(0.5, np.sqrt(np.log(len(LENGTHS)) / (1 + regrets)))


def _learner_weights(state: State) -> np.ndarray:
    weights = _prod_rates(state["regrets"]) * np.exp(state["potentials"] - state["potentials"].max())
    return weights / weights.sum()
