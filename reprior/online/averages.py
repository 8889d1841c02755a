"""Methods that average the steps' estimates."""

import numpy as np

from reprior.numerics.simplex import project_on_simplex
from reprior.online.method import Method, Step
from reprior.online.state import State

# The steps that `ftfwh` averages over.
WINDOW = 100
# A mean that starts at a multiple of 2ᵏ lives for LIFETIME · 2ᵏ steps, so few are alive at once.
LIFETIME = 16
MOST_POWER_OF_TWO = 2**12


class FollowTheHistory(Method):
    """FTH (Wu et al., 2021): the mean of every q̂ so far."""

    def start(self) -> State:
        return {"prior": self.start_prior, "mean": self.start_prior}

    def step(self, state: State, step: Step) -> State:
        mean = state["mean"] + (step.estimate - state["mean"]) / step.number
        return {"prior": project_on_simplex(mean), "mean": mean}


class FollowTheWindow(Method):
    """FTFWH (Wu et al., 2021): the mean of the latest ones."""

    def start(self) -> State:
        return {"prior": self.start_prior, "window": np.empty((0, len(self.start_prior)))}

    def step(self, state: State, step: Step) -> State:
        window = np.vstack([state["window"], step.estimate])[-WINDOW:]
        return {"prior": project_on_simplex(window.mean(axis=0)), "window": window}


class FollowTheLeadingHistory(Method):
    """FLH-FTL (Baby et al., 2023): a running mean from each start, weighted by how well it has predicted q̂."""

    def start(self) -> State:
        prior = self.start_prior
        return {"prior": prior, "means": prior[None], "weights": np.ones(1), "starts": np.ones(1, np.int64)}

    def step(self, state: State, step: Step) -> State:
        t = step.number
        starts = state["starts"]
        ages = t + 1 - starts
        losses = ((state["means"] - step.estimate) ** 2).mean(axis=1)
        weights = state["weights"] * np.exp(losses.min() - losses) + 1e-300
        means = state["means"] + (step.estimate - state["means"]) / ages[:, None]
        mean = weights @ means / weights.sum()

        # Hazan and Seshadhri's pruning leaves a few means of every age, and the first one.
        alive = ages < LIFETIME * np.gcd(starts, MOST_POWER_OF_TWO)
        alive[0] = True
        weights = weights[alive] / weights[alive].sum()
        return {
            "prior": project_on_simplex(mean),
            "means": np.vstack([means[alive], mean]),
            "weights": np.append(weights * t / (t + 1), 1 / (t + 1)),
            "starts": np.append(starts[alive], t + 1),
        }
