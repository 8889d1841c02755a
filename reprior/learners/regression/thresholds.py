"""From predictions to a probability for each ordered class: a cumulative logit model whose spread varies.

P(class ≤ k) = sigmoid((threshold k − location) / spread). The location is linear in the predictions, and the log spread
follows a curve in the last of them, since errors often grow with the label.
"""

import numpy as np
import torch
from scipy.special import logit
from torch.nn import functional

from reprior.artifact.graph import Graph
from reprior.learners.base import Params, to_array

# No class is ruled out, so that one wild row cannot rule the fit.
LEAST_PROBABILITY = 1e-5
# The curve of the log spread is a sum of soft steps at these normal scores.
STEPS = np.linspace(-1.5, 1.5, 5, dtype=np.float32)
# In rows. They keep the spread's curve flat, and the fit finite on predictions that are never wrong.
CURVE_RIDGE = 3
SLOPE_RIDGE = 1e-3


def fit_thresholds(predictions: np.ndarray, ranks: np.ndarray, weights: np.ndarray, classes: int) -> Params:
    """`predictions` are held out, and the last of their columns is a normal score. `ranks` go from 0."""
    shares = np.bincount(ranks, weights, classes) + 0.1
    start = logit(shares.cumsum()[:-1] / shares.sum())
    x = torch.tensor(predictions, dtype=torch.float64)
    own = torch.tensor(ranks)[:, None]
    say = torch.tensor(weights)
    steps = torch.tanh(x[:, -1:] - torch.tensor(STEPS))
    first, gaps, slopes, curve, level = parts = [
        torch.tensor(values, dtype=torch.float64, requires_grad=True)
        for values in (start[:1], np.log(np.diff(start)), 1.7 * np.eye(x.shape[1])[-1], np.zeros(len(STEPS)), 0.0)
    ]
    optimiser = torch.optim.LBFGS(parts, max_iter=100, tolerance_change=1e-8, line_search_fn="strong_wolfe")

    def thresholds() -> torch.Tensor:
        return torch.cat([first, gaps.exp()]).cumsum(0)

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        ends = functional.pad(functional.pad(thresholds(), (1, 0), value=-1e6), (0, 1), value=1e6)[
            own + torch.arange(2)
        ]
        below = torch.sigmoid((ends - (x @ slopes)[:, None]) * (steps @ curve + level).clamp(-8, 8).exp()[:, None])
        fit = -(below[:, 1] - below[:, 0] + LEAST_PROBABILITY).log() @ say.double()
        value = (fit + CURVE_RIDGE * curve.square().sum() + SLOPE_RIDGE * slopes.square().sum() + level**2 / 4) / len(x)
        value.backward()
        return value.detach()

    with torch.enable_grad():
        optimiser.step(loss)
    fitted = {"thresholds": thresholds(), "slopes": slopes[:, None], "curve": curve[:, None], "level": level[None]}
    return {name: to_array(value.float()) for name, value in fitted.items()}


def thresholds_about(edges: np.ndarray, error: float) -> Params:
    """For one prediction, in the edges' unit, whose errors have this standard deviation everywhere."""
    spread = error * np.sqrt(3) / np.pi
    return {
        "thresholds": edges / spread,
        "slopes": np.full((1, 1), 1 / spread),
        "curve": np.zeros((len(STEPS), 1)),
        "level": np.zeros(1),
    }


def emit_thresholds(params: Params, graph: Graph, predictions: str) -> str:
    """Log probabilities, from the lowest class to the highest."""
    steps = graph.op("Tanh", graph.op("Sub", graph.op("Gather", predictions, [-1], axis=1), STEPS))
    sharpness = graph.op("Exp", graph.op("Gemm", steps, params["curve"], params["level"]))
    gaps = graph.op("Sub", params["thresholds"], graph.op("MatMul", predictions, params["slopes"]))
    below = graph.op("Sigmoid", graph.op("Mul", gaps, sharpness))
    size = len(params["thresholds"])
    differences = np.eye(size, size + 1) - np.eye(size, size + 1, 1)
    shares = graph.op("Relu", graph.op("Gemm", below, differences, np.eye(size + 1)[-1]))
    return graph.op("Log", graph.op("Add", shares, LEAST_PROBABILITY))
