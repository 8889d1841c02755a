"""Views: the forms in which learners see the rows. Each is computed once for a dataset, and once in the graph."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import onnx

from reprior.artifact.graph import Graph
from reprior.features.schema import ImageSchema
from reprior.features.tensors import Tensors

# It is called with the share of the work that is done.
OnProgress = Callable[[float], None]


class View(ABC):
    # Its rough cost beside a job's other steps, for the progress figure.
    cost: float = 0.1

    @abstractmethod
    def compute(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        """The view of every row of a dataset."""

    @abstractmethod
    def emit(self, graph: Graph) -> str:
        """Add the inputs and the nodes that compute the same in the served model."""


@dataclass(frozen=True)
class Features(View):
    width: int

    def compute(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        return tensors.features

    def emit(self, graph: Graph) -> str:
        return graph.input("features", np.float32, [self.width])


@dataclass(frozen=True)
class Squashed(Features):
    """Features that are about linear within two deviations and logarithmic beyond, so that outliers count less."""

    def compute(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        return squashed(tensors.features)

    def emit(self, graph: Graph) -> str:
        return emit_squashed(graph, super().emit(graph))


def squashed(x: np.ndarray) -> np.ndarray:
    return 2 * np.arcsinh(x / 2)


def emit_squashed(graph: Graph, x: str) -> str:
    """Log would be quicker, but its last bit depends on a row's place, and copies of a row must stay equal."""
    return graph.op("Mul", graph.op("Asinh", graph.op("Mul", x, 0.5)), 2.0)


@dataclass(frozen=True, eq=False)
class Pixels(View):
    """Bytes, as (rows, height, width, channels)."""

    schema: ImageSchema

    def compute(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        return tensors.take(range(len(tensors.dataset)))["pixels"]

    def emit(self, graph: Graph) -> str:
        return graph.input("pixels", np.uint8, [self.schema.height, self.schema.width, self.schema.channels])


@dataclass(frozen=True, eq=False)
class FlatPixels(Pixels):
    """Each picture as one vector of numbers from 0 to 1."""

    def compute(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        return super().compute(tensors, on_progress).reshape(len(tensors.dataset), -1) / np.float32(255)

    def emit(self, graph: Graph) -> str:
        floats = graph.op("Cast", super().emit(graph), to=onnx.TensorProto.FLOAT)
        return graph.op("Div", graph.op("Flatten", floats), 255.0)


@dataclass(frozen=True, eq=False)
class CentredPixels(FlatPixels):
    """Numbers from −1 to 1. A photo's pixels would all lie far from 0, which slows plain gradient descent."""

    def compute(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        return 2 * super().compute(tensors, on_progress) - 1

    def emit(self, graph: Graph) -> str:
        return graph.op("Sub", graph.op("Mul", super().emit(graph), 2.0), 1.0)


@dataclass(frozen=True)
class Joined(View):
    """The columns of several views, side by side."""

    parts: tuple[View, ...]

    @cached_property
    def cost(self) -> float:  # type: ignore[override]
        return sum(part.cost for part in self.parts)

    def compute(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        return np.hstack([part.compute(tensors, on_progress) for part in self.parts])

    def emit(self, graph: Graph) -> str:
        return graph.op("Concat", *(part.emit(graph) for part in self.parts), axis=1)
