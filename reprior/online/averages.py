"""Methods that average the steps' estimates."""

import numpy as np

from reprior.numerics.simplex import project_on_simplex
from reprior.online.method import Method, Step
from reprior.online.state import State

# The steps that `ftfwh` averages over.
WINDOW = 100
# An average that starts at a multiple of 2^k lives for LIFETIME · 2^k steps, so few are alive at once.
LIFETIME = 16
MOST_LEVEL = 12


class FollowTheHistory(Method):
    """FTH (Wu et al., 2021): the mean of every q̂ so far."""

    def start(self) -> State:
        return {"prior": self.first, "mean": self.first}

    def step(self, state: State, step: Step) -> State:
        mean = state["mean"] + (step.estimate - state["mean"]) / step.number
        return {"prior": project_on_simplex(mean), "mean": mean}


class FollowTheWindow(Method):
    """FTFWH (Wu et al., 2021): the mean of the latest ones."""

    def start(self) -> State:
        return {"prior": self.first, "window": np.empty((0, len(self.first)))}

    def step(self, state: State, step: Step) -> State:
        window = np.vstack([state["window"], step.estimate])[-WINDOW:]
        return {"prior": project_on_simplex(window.mean(axis=0)), "window": window}


class FollowTheLeadingHistory(Method):
    """FLH-FTL (Baby et al., 2023): a running mean from each start, weighted by how well it has foretold q̂."""

    def start(self) -> State:
        return {"prior": self.first, "means": self.first[None], "weights": np.ones(1), "starts": np.ones(1, np.int64)}

    def step(self, state: State, step: Step) -> State:
        means = state["means"]
        starts = state["starts"]
        t = step.number
        losses = ((means - step.estimate) ** 2).mean(axis=1)
        weights = state["weights"] * np.exp(losses.min() - losses) + 1e-300
        means = means + (step.estimate - means) / (t + 1 - starts)[:, None]
        mean = weights @ means / weights.sum()

        # Hazan and Seshadhri's pruning: a start that 2ʲ divides lives 2ʲ times as long, so that every age is covered.
        alive = t + 1 - starts < LIFETIME * np.minimum(starts & -starts, 2**MOST_LEVEL)
        alive[0] = True
        weights = weights[alive] / weights[alive].sum()
        return {
            "prior": project_on_simplex(mean),
            "means": np.vstack([means[alive], mean]),
            "weights": np.append(weights * t / (t + 1), 1 / (t + 1)),
            "starts": np.append(starts[alive], t + 1),
        }
