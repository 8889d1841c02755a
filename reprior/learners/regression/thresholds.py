"""From predictions to a probability for each ordered class: a cumulative logit model whose spread varies.

P(class ≤ k) = sigmoid((threshold k − location) / spread). The location is linear in the predictions, and the log spread
follows a curve in the last of them, since errors often grow with the label.
"""

import numpy as np
import torch
from scipy.special import logit
from torch.nn import functional

from reprior.artifact.graph import Graph
from reprior.assessment.distribution import logistic_slope
from reprior.learners.base import Params, to_array

# No class is ruled out, so that one wild row cannot rule the fit.
LEAST_PROBABILITY = 1e-5
# The curve of the log spread is a sum of soft steps at these normal scores.
STEPS = np.linspace(-1.5, 1.5, 5, dtype=np.float32)
# These penalties, counted in rows, keep the spread's curve flat, and the fit finite where predictions are never wrong.
CURVE_RIDGE = 3
SLOPE_RIDGE = 1e-3
# With this slope the logistic curve is close to the normal distribution's.
NORMAL_SLOPE = 1.7
# It stands for the infinite thresholds below the first class and above the last.
FAR = 1e6


def fit_thresholds(predictions: np.ndarray, ranks: np.ndarray, weights: np.ndarray, classes: int) -> Params:
    """`predictions` are held out, and the last of their columns is a normal score. `ranks` go from 0."""
    counts = np.bincount(ranks, weights, classes) + 0.1
    start = logit(counts.cumsum()[:-1] / counts.sum())
    x = torch.tensor(predictions, dtype=torch.float64)
    row_weights = torch.tensor(weights).double()
    steps = torch.tanh(x[:, -1:] - torch.tensor(STEPS))
    # (n, 2): the positions of the thresholds below and above each row's class.
    own_ends = torch.tensor(ranks)[:, None] + torch.arange(2)

    first = _parameter(start[:1])
    log_gaps = _parameter(np.log(np.diff(start)))
    slopes = _parameter(NORMAL_SLOPE * np.eye(x.shape[1])[-1])
    curve = _parameter(np.zeros(len(STEPS)))
    level = _parameter(0.0)
    optimiser = torch.optim.LBFGS(
        [first, log_gaps, slopes, curve, level], max_iter=100, tolerance_change=1e-8, line_search_fn="strong_wolfe"
    )

    def thresholds() -> torch.Tensor:
        return torch.cat([first, log_gaps.exp()]).cumsum(0)

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        padded = functional.pad(functional.pad(thresholds(), (1, 0), value=-FAR), (0, 1), value=FAR)
        gaps = padded[own_ends] - (x @ slopes)[:, None]
        sharpness = (steps @ curve + level).clamp(-8, 8).exp()
        below = torch.sigmoid(gaps * sharpness[:, None])
        log_loss = -(below[:, 1] - below[:, 0] + LEAST_PROBABILITY).log() @ row_weights
        penalised = log_loss + CURVE_RIDGE * curve.square().sum() + SLOPE_RIDGE * slopes.square().sum() + level**2 / 4
        mean = penalised / len(x)
        mean.backward()
        return mean.detach()

    with torch.enable_grad():
        optimiser.step(loss)
    fitted = {"thresholds": thresholds(), "slopes": slopes[:, None], "curve": curve[:, None], "level": level[None]}
    return {name: to_array(value.float()) for name, value in fitted.items()}


def _parameter(start: np.ndarray | float) -> torch.Tensor:
    return torch.tensor(start, dtype=torch.float64, requires_grad=True)


def thresholds_about(edges: np.ndarray, error: float) -> Params:
    """The model for a single prediction, in the edges' unit, whose errors have this standard deviation everywhere."""
    slope = logistic_slope(error)
    return {
        "thresholds": edges * slope,
        "slopes": np.full((1, 1), slope),
        "curve": np.zeros((len(STEPS), 1)),
        "level": np.zeros(1),
    }


def emit_thresholds(params: Params, graph: Graph, predictions: str) -> str:
    """Add the nodes for the log probabilities, from the lowest class to the highest."""
    steps = graph.op("Tanh", graph.op("Sub", graph.op("Gather", predictions, [-1], axis=1), STEPS))
    sharpness = graph.op("Exp", graph.op("Gemm", steps, params["curve"], params["level"]))
    gaps = graph.op("Sub", params["thresholds"], graph.op("MatMul", predictions, params["slopes"]))
    below = graph.op("Sigmoid", graph.op("Mul", gaps, sharpness))
    size = len(params["thresholds"])
    # A class's probability is the difference of two neighbouring columns of `below`. The last one's is from 1.
    differences = np.eye(size, size + 1) - np.eye(size, size + 1, 1)
    shares = graph.op("Relu", graph.op("Gemm", below, differences, np.eye(size + 1)[-1]))
    return graph.op("Log", graph.op("Add", shares, LEAST_PROBABILITY))
