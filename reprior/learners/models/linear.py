"""Multinomial logistic regression."""

import numpy as np
import torch
from torch.nn import functional

from reprior.artifact.graph import Graph
from reprior.learners.base import Learner, Params, TrainingSet, to_array


class Linear(Learner):
    name = "linear"
    uses_torch = is_thread_safe = is_refitted = True

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        x, labels, weights = map(self.tensor, (examples.x, examples.labels, examples.weights))
        centre = x.mean(dim=0)
        x = x - centre
        weight = torch.zeros(x.shape[1], examples.classes, device=self.device, requires_grad=True)
        bias = torch.zeros(examples.classes, device=self.device, requires_grad=True)
        optimiser = torch.optim.LBFGS(
            [weight, bias],
            max_iter=max(self.scaled(60), 30),
            history_size=10,
            tolerance_change=1e-6,
            line_search_fn="strong_wolfe",
        )

        def loss() -> torch.Tensor:
            optimiser.zero_grad()
            fit = functional.cross_entropy(x @ weight + bias, labels, reduction="none") @ weights
            # The bias's small penalty keeps it finite for a class with no rows.
            value = (fit + weight.square().sum() / 2 + bias.square().sum() / 200) / len(x)
            value.backward()
            return value.detach()

        optimiser.step(loss)
        return {"weight": to_array(weight), "bias": to_array(bias - centre @ weight)}

    def logits(self, params: Params, x: np.ndarray) -> np.ndarray:
        return x @ params["weight"] + params["bias"]

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return graph.op("Gemm", x, params["weight"], params["bias"])
