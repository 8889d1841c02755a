"""Write a torch network as ONNX.

`emit_module` knows the few layers of our own networks, and takes milliseconds. `export_module` calls torch.onnx, which
knows any layer but takes seconds.
"""

import logging
import operator
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from torch import fx, nn

from reprior.artifact.graph import OPSETS, Graph
from reprior.learners.base import to_array

FUNCTIONS = {operator.add: "Add", torch.flatten: "Flatten", torch.sqrt: "Sqrt"}


def emit_module(network: nn.Module, graph: Graph, x: str) -> str:
    values: dict[object, str] = {}
    for node in fx.Tracer().trace(network).nodes:
        operands = [values[argument] for argument in node.args if isinstance(argument, fx.Node)]
        if node.op == "call_module":
            x = _emit_layer(network.get_submodule(node.target), graph, operands[0])
        elif node.op == "call_function":
            x = graph.op(FUNCTIONS[node.target], *operands)
        values[node] = x
    return x


def export_module(network: nn.Module, example: torch.Tensor, free_axes: tuple[int, ...] = (0,)) -> onnx.ModelProto:
    """The exported model takes inputs like `example`, with any length along the `free_axes`."""
    shapes = (dict.fromkeys(free_axes, torch.export.Dim.DYNAMIC),)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(network, (example,), dynamic_shapes=shapes, opset_version=OPSETS[""], verbose=False)
        assert program is not None
        return program.model_proto


def channels_first(pixels: torch.Tensor) -> torch.Tensor:
    """Bytes as (rows, height, width, channels) become numbers from 0 to 1 as (rows, channels, height, width)."""
    return pixels.permute(0, 3, 1, 2) / 255


def emit_channels_first(graph: Graph, pixels: str) -> str:
    floats = graph.op("Cast", pixels, to=onnx.TensorProto.FLOAT)
    return graph.op("Div", graph.op("Transpose", floats, perm=[0, 3, 1, 2]), 255.0)


def _emit_layer(layer: nn.Module, graph: Graph, x: str) -> str:
    state = {name: to_array(value) for name, value in layer.state_dict().items()}
    match layer:
        case nn.Linear():
            return graph.op("Gemm", x, *state.values(), transB=1)
        case nn.Conv2d():
            return graph.op("Conv", x, *state.values(), **_window(layer))
        case nn.BatchNorm2d():
            parts = (state[name] for name in ("weight", "bias", "running_mean", "running_var"))
            return graph.op("BatchNormalization", x, *parts, epsilon=layer.eps)
        case nn.MaxPool2d():
            return graph.op("MaxPool", x, **_window(layer))
        case nn.AvgPool2d():
            return graph.op("AveragePool", x, **_window(layer), count_include_pad=1)
        case nn.AdaptiveAvgPool2d():
            return graph.op("GlobalAveragePool", x)
        case nn.SiLU():
            return graph.op("Mul", x, graph.op("Sigmoid", x))
        case nn.ReLU():
            return graph.op("Relu", x)
        case nn.Flatten():
            return graph.op("Flatten", x)
        case nn.Dropout():
            return x
    raise NotImplementedError(f"No ONNX form is written for {type(layer).__name__}.")


def _window(layer: nn.Conv2d | nn.MaxPool2d | nn.AvgPool2d) -> dict[str, list[int]]:
    def per_axis(size: Any) -> list[int]:
        return np.broadcast_to(size, 2).tolist()

    pads = per_axis(layer.padding)  # ONNX lists those at the axes' starts, and then those at their ends.
    return {"kernel_shape": per_axis(layer.kernel_size), "strides": per_axis(layer.stride), "pads": pads + pads}
