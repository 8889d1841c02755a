"""Write a torch network as ONNX nodes. For the few layers in use here this takes milliseconds; torch.onnx, seconds."""

import operator

import numpy as np
import onnx
import torch
from torch import fx, nn

from reprior.artifact.graph import Graph
from reprior.learners.base import to_array


def emit_module(network: nn.Module, graph: Graph, x: str) -> str:
    values: dict[object, str] = {}
    for node in fx.Tracer().trace(network).nodes:
        operands = [values[argument] for argument in node.args if isinstance(argument, fx.Node)]
        if node.op == "call_module":
            x = _emit_layer(network.get_submodule(node.target), graph, operands[0])
        elif node.op == "call_function":
            x = graph.op({operator.add: "Add", torch.flatten: "Flatten", torch.sqrt: "Sqrt"}[node.target], *operands)
        values[node] = x
    return x


def channels_first(pixels: torch.Tensor) -> torch.Tensor:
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
    kernel, stride, pad = (np.broadcast_to(v, 2).tolist() for v in (layer.kernel_size, layer.stride, layer.padding))
    return {"kernel_shape": kernel, "strides": stride, "pads": pad * 2}
