"""Multinomial logistic regression."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.optimize import minimize

from reprior.learners.base import LinearModel, Params, TrainingSet, to_array

# The bias's small penalty keeps it finite for a class with no rows. The weights' is 1.
BIAS_PENALTY = 0.01

# It takes coefficients as (columns + 1, classes), with the bias last. It gives the summed log loss and its gradient.
LogLoss = Callable[[np.ndarray], tuple[float, np.ndarray]]


class Linear(LinearModel):
    """Logistic regression."""

    name = "linear"
    uses_torch = True
    is_thread_safe = True
    refit_effort = 1

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        centre = examples.x.mean(axis=0, dtype=float).astype(np.float32)
        x = self.tensor(np.c_[examples.x - centre, np.ones(len(examples.x), np.float32)])
        labels = self.tensor(examples.labels)[None]
        row_weights = self.tensor(examples.weights)

        def log_loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
            # Classes come first, since a softmax along a short last axis is several times as slow.
            logs = (self.tensor(coefficients).T @ x.T).log_softmax(dim=0)
            loss = -(logs.gather(0, labels) * row_weights).sum(dtype=torch.float64)
            residuals = logs.exp_().mul_(row_weights).scatter_add_(0, labels, -row_weights[None])
            return float(loss.cpu()), to_array(residuals @ x).T

        shape = (x.shape[1], examples.classes)
        coefficients = minimise_penalised(log_loss, shape, steps=max(self.scaled(60), 30), history=10)
        weight = coefficients[:-1]
        return {"weight": weight, "bias": coefficients[-1] - centre @ weight}


def minimise_penalised(log_loss: LogLoss, shape: tuple[int, int], steps: int, history: int) -> np.ndarray:
    """The coefficients that L-BFGS finds for the loss with a ridge penalty."""
    penalties = np.ones((shape[0], 1))
    penalties[-1] = BIAS_PENALTY

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = values.reshape(shape)
        loss, gradient = log_loss(coefficients.astype(np.float32))
        penalty_gradient = penalties * coefficients
        return loss + penalty_gradient.ravel() @ values / 2, (gradient + penalty_gradient).ravel()

    options = {"maxiter": steps, "maxcor": history, "ftol": 1e-6}
    fitted = minimize(loss_and_gradient, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options)
    return fitted.x.reshape(shape).astype(np.float32)
