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
        direction = gradient / max(self._gradient_bound, float(np.linalg.norm(gradient)))
        step_size = np.sqrt(2 / self.horizon(step.number))
        return {"prior": project_on_simplex(state["prior"] - step_size * direction)}

    def gradient(self, prior: np.ndarray, estimate: np.ndarray) -> np.ndarray:
        likelihoods, labels, shares = self._rows
        prior = prior.clip(1e-3 * self.source.prior)
        densities = likelihoods @ prior
        # A row's probability of its own class is prior · likelihood / density, so the gradient has two terms.
        ratios = estimate[labels] * shares * likelihoods[np.arange(len(labels)), labels] / densities
        through_density = (ratios * prior[labels] / densities) @ likelihoods
        through_prior = np.bincount(labels, ratios)
        return through_density - through_prior

    @cached_property
    def _rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The likelihoods and the labels of a sample of the source, and each row's share of its class."""
        reference = self.source.reference
        rows, shares = spread_rows(reference)
        return softmax(reference.logits[rows] - np.log(self.source.prior), axis=1), reference.labels[rows], shares

    @cached_property
    def _gradient_bound(self) -> float:
        """L: the longest gradient at equal proportions, over streams of a single class."""
        corners = np.eye(len(self.start_prior))
        equal = corners.mean(axis=0)
        lengths = [float(np.linalg.norm(self.gradient(equal, corner))) for corner in corners[:100]]
        return max(1e-6, *lengths)
