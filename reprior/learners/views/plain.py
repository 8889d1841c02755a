"""Views: the forms in which learners see the rows. Each is computed once for a dataset, and once in the graph."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx

from reprior.artifact.graph import Graph
from reprior.features.schema import ImageSchema
from reprior.features.tensors import Tensors

# Takes the share of the work that is done.
Tick = Callable[[float], None]


class View(ABC):
    # Roughly how much of a job computing it takes, for the progress figure.
    cost: float = 0.1

    @abstractmethod
    def compute(self, tensors: Tensors, tick: Tick) -> np.ndarray: ...

    @abstractmethod
    def emit(self, graph: Graph) -> str: ...


@dataclass(frozen=True)
class Features(View):
    width: int

    def compute(self, tensors: Tensors, tick: Tick) -> np.ndarray:
        return tensors.features

    def emit(self, graph: Graph) -> str:
        return graph.input("features", np.float32, [self.width])


@dataclass(frozen=True)
class Squashed(Features):
    """Near the identity within two deviations and logarithmic beyond, so that heavy tails do not rule distances."""

    def compute(self, tensors: Tensors, tick: Tick) -> np.ndarray:
        return squashed(tensors.features)

    def emit(self, graph: Graph) -> str:
        return emit_squashed(graph, super().emit(graph))


def squashed(x: np.ndarray) -> np.ndarray:
    return 2 * np.arcsinh(x / 2)


def emit_squashed(graph: Graph, x: str) -> str:
    return graph.op("Mul", graph.op("Asinh", graph.op("Mul", x, 0.5)), 2.0)


@dataclass(frozen=True, eq=False)
class Pixels(View):
    """uint8 [rows, height, width, channels]."""

    schema: ImageSchema

    def compute(self, tensors: Tensors, tick: Tick) -> np.ndarray:
        return tensors.take(range(len(tensors.dataset)))["pixels"]

    def emit(self, graph: Graph) -> str:
        return graph.input("pixels", np.uint8, [self.schema.height, self.schema.width, self.schema.channels])


@dataclass(frozen=True, eq=False)
class FlatPixels(Pixels):
    """Pixels over 255, in one row."""

    def compute(self, tensors: Tensors, tick: Tick) -> np.ndarray:
        return super().compute(tensors, tick).reshape(len(tensors.dataset), -1) / np.float32(255)

    def emit(self, graph: Graph) -> str:
        return graph.op(
            "Div", graph.op("Flatten", graph.op("Cast", super().emit(graph), to=onnx.TensorProto.FLOAT)), 255.0
        )


@dataclass(frozen=True, eq=False)
class CentredPixels(FlatPixels):
    """From −1 to 1. A photo's pixels all lie far from 0, which slows plain gradient descent severalfold."""

    def compute(self, tensors: Tensors, tick: Tick) -> np.ndarray:
        return 2 * super().compute(tensors, tick) - 1

    def emit(self, graph: Graph) -> str:
        return graph.op("Sub", graph.op("Mul", super().emit(graph), 2.0), 1.0)


@dataclass(frozen=True)
class Joined(View):
    parts: tuple[View, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "cost", sum(part.cost for part in self.parts))

    def compute(self, tensors: Tensors, tick: Tick) -> np.ndarray:
        return np.hstack([part.compute(tensors, tick) for part in self.parts])

    def emit(self, graph: Graph) -> str:
        return graph.op("Concat", *(part.emit(graph) for part in self.parts), axis=1)
