"""ROGD (Wu et al., 2021): projected gradient steps on the prior that reweights the scores."""

from functools import cached_property

import numpy as np
from scipy.special import softmax

from reprior.numerics.simplex import project_on_simplex
from reprior.online.heads import spread_rows
from reprior.online.method import Method, Step
from reprior.online.state import State


class Rogd(Method):
    """The loss is Σₖ q̂ₖ(1 − class k's mean probability of itself), a smooth stand-in for the error."""

    def step(self, state: State, step: Step) -> State:
        gradient = self.gradient(state["prior"], step.estimate)
        # The step size is √(2/T)/L for gradients no longer than L. Near a class at zero they have no bound.
        direction = gradient / max(self._bound, float(np.linalg.norm(gradient)))
        return {"prior": project_on_simplex(state["prior"] - np.sqrt(2 / self.horizon(step.number)) * direction)}

    def gradient(self, prior: np.ndarray, estimate: np.ndarray) -> np.ndarray:
        likelihoods, labels, shares = self._rows
        prior = prior.clip(1e-3 * self.source.prior)
        densities = likelihoods @ prior
        pull = estimate[labels] * shares * likelihoods[np.arange(len(labels)), labels] / densities
        return (pull * prior[labels] / densities) @ likelihoods - np.bincount(labels, pull)

    @cached_property
    def _rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        reference = self.source.reference
        rows, shares = spread_rows(reference)
        return softmax(reference.logits[rows] - np.log(self.source.prior), axis=1), reference.labels[rows], shares

    @cached_property
    def _bound(self) -> float:
        """L: the longest gradient at equal proportions, over streams of a single class."""
        corners = np.eye(len(self.first))
        return max(1e-6, *(float(np.linalg.norm(self.gradient(corners.mean(axis=0), q))) for q in corners[:100]))
