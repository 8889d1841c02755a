"""What a labeller's answer and its confidence say of a row's class."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from reprior.artifact.graph import Graph
from reprior.learners.base import Learner, Params, TrainingSet, to_array

# Ridge penalties. What a confidence means for one class alone is held closest to zero, as the fewest rows show it.
PENALTIES = {"bias": 0.01, "trust": 0.01, "confusion": 0.3, "slope": 0.3, "class_slope": 3.0, "class_hint": 3.0}


@dataclass(frozen=True, kw_only=True)
class ConfidentLabels(Learner):
    """A logistic model in which a surer answer adds more to the class that it names.

    A few hundred labels cannot fill a table of answer by confidence by class, so the classes share that slope.
    """

    # For each class, its column among the answers. The confidence's columns start at `answer_width`.
    columns: tuple[int, ...]
    answer_width: int

    name = "labels"
    # One fit, as for bare labels. Each fold's few distinct scores would look like a shift beside another fold's.
    trains = False

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        x, labels, weights = map(self.tensor, (examples.x, examples.labels, examples.weights))
        named = x[:, list(self.columns)]
        answers = x[:, : self.answer_width]
        sureness = x[:, self.answer_width :]
        size = examples.classes
        width = sureness.shape[1]
        shapes = {"bias": (size,), "trust": (1,), "confusion": (self.answer_width, size), "slope": (width, 1)}
        parts = {
            name: torch.zeros(shapes.get(name, (width, size)), device=self.device, requires_grad=True)
            for name in PENALTIES
        }
        optimiser = torch.optim.LBFGS(parts.values(), max_iter=100, line_search_fn="strong_wolfe")

        def combined() -> tuple[torch.Tensor, torch.Tensor]:
            return torch.cat([parts["confusion"], parts["class_hint"]]), parts["slope"] + parts["class_slope"]

        def loss() -> torch.Tensor:
            optimiser.zero_grad()
            direct, slopes = combined()
            logits = x @ direct + parts["bias"] + named * (sureness @ slopes + parts["trust"])
            penalty = sum(PENALTIES[name] * part.square().sum() for name, part in parts.items()) / 2
            value = (functional.cross_entropy(logits, labels, reduction="none") @ weights + penalty) / len(x)
            value.backward()
            return value.detach()

        optimiser.step(loss)
        direct, slopes = map(to_array, combined())
        slopes = np.r_[np.zeros((answers.shape[1], size), np.float32), slopes]
        trust = np.repeat(to_array(parts["trust"]), size)
        return {"direct": direct, "bias": to_array(parts["bias"]), "slopes": slopes, "trust": trust}

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        named = graph.op("Gather", x, list(self.columns), axis=1)
        gain = graph.op("Mul", named, graph.op("Gemm", x, params["slopes"], params["trust"]))
        return graph.op("Add", graph.op("Gemm", x, params["direct"], params["bias"]), gain)
