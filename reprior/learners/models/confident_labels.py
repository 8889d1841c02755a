"""What a labeller's answer and its confidence say of a row's class."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from reprior.artifact.graph import Graph
from reprior.learners.base import Learner, Params, TrainingSet, to_array

# The ridge penalty of each coefficient. Those of the confidence for one class alone rest on the fewest rows.
PENALTIES = {"bias": 0.01, "trust": 0.01, "confusion": 0.3, "slope": 0.3, "class_slope": 3.0, "class_hint": 3.0}


@dataclass(frozen=True, kw_only=True)
class ConfidentLabels(Learner):
    """A logistic model in which a surer answer adds more to the class that it names.

    A class's logit is its bias + answer · confusion + confidence · class_hint. If the answer names the class, it gains
    trust + confidence · (slope + class_slope). A few hundred labels cannot fill a table of answer by confidence by
    class, so the classes share `trust` and `slope`.
    """

    # For each class, its column among the answers. The confidence's columns start at `answer_width`.
    columns: tuple[int, ...]
    answer_width: int

    name = "labels"
    # It is fitted once, as bare labels are. A fold's few distinct scores would look like a shift beside another fold's.
    trains = False

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        x = self.tensor(examples.x)
        labels = self.tensor(examples.labels)
        weights = self.tensor(examples.weights)
        is_named = x[:, list(self.columns)]
        confidence = x[:, self.answer_width :]
        classes = examples.classes
        shapes = {
            "bias": (classes,),
            "trust": (1,),
            "confusion": (self.answer_width, classes),
            "slope": (confidence.shape[1], 1),
            "class_slope": (confidence.shape[1], classes),
            "class_hint": (confidence.shape[1], classes),
        }
        theta = {name: torch.zeros(shape, device=self.device, requires_grad=True) for name, shape in shapes.items()}

        def direct_and_slopes() -> tuple[torch.Tensor, torch.Tensor]:
            return torch.cat([theta["confusion"], theta["class_hint"]]), theta["slope"] + theta["class_slope"]

        optimiser = torch.optim.LBFGS(theta.values(), max_iter=100, line_search_fn="strong_wolfe")

        def evaluate() -> torch.Tensor:
            optimiser.zero_grad()
            direct, slopes = direct_and_slopes()
            logits = x @ direct + theta["bias"] + is_named * (confidence @ slopes + theta["trust"])
            penalty = sum(PENALTIES[name] * values.square().sum() for name, values in theta.items()) / 2
            loss = (functional.cross_entropy(logits, labels, reduction="none") @ weights + penalty) / len(x)
            loss.backward()
            return loss.detach()

        optimiser.step(evaluate)
        direct, slopes = direct_and_slopes()
        return {
            "direct": to_array(direct),
            "bias": to_array(theta["bias"]),
            # The graph applies the slopes to all columns, so those of the answers get zeros.
            "slopes": np.pad(to_array(slopes), [(self.answer_width, 0), (0, 0)]),
            "trust": np.repeat(to_array(theta["trust"]), classes),
        }

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        is_named = graph.op("Gather", x, list(self.columns), axis=1)
        gain = graph.op("Mul", is_named, graph.op("Gemm", x, params["slopes"], params["trust"]))
        return graph.op("Add", graph.op("Gemm", x, params["direct"], params["bias"]), gain)
