"""Multinomial logistic regression."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from reprior.learners.base import LinearModel, Params, TrainingSet, to_array


class Linear(LinearModel):
    """Logistic regression."""

    name = "linear"
    uses_torch = True
    is_thread_safe = True
    is_refitted = True

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        x = self.tensor(examples.x)
        labels = self.tensor(examples.labels)
        row_weights = self.tensor(examples.weights)
        centre = x.mean(dim=0)
        x = x - centre
        weight = torch.zeros(x.shape[1], examples.classes, device=self.device, requires_grad=True)
        bias = torch.zeros(examples.classes, device=self.device, requires_grad=True)

        def loss() -> torch.Tensor:
            log_loss = functional.cross_entropy(x @ weight + bias, labels, reduction="none") @ row_weights
            # The bias's small penalty keeps it finite for a class with no rows.
            return (log_loss + weight.square().sum() / 2 + bias.square().sum() / 200) / len(x)

        minimise(loss, [weight, bias], max_iter=max(self.scaled(60), 30), history_size=10, tolerance_change=1e-6)
        return {"weight": to_array(weight), "bias": to_array(bias - centre @ weight)}


def minimise(loss: Callable[[], torch.Tensor], parameters: list[torch.Tensor], **options: Any) -> None:
    """Change the parameters in place, by L-BFGS with these options."""
    optimiser = torch.optim.LBFGS(parameters, line_search_fn="strong_wolfe", **options)

    def evaluate() -> torch.Tensor:
        optimiser.zero_grad()
        value = loss()
        value.backward()
        return value.detach()

    optimiser.step(evaluate)
