"""Build one ONNX graph from the parts that views and learners emit."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Self

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from reprior.artifact.limits import timed

OPSETS = {"": 18, "ai.onnx.ml": 3}
IR_VERSION = 9
OUTPUT_SHAPES: dict[str, list[str | int]] = {
    "fold_logits": ["rows", "folds", "classes"],
    "representation": ["rows", "width"],
    "offsets": ["rows", 1],
    "values": ["rows", 1],
}


class Graph:
    """Values are names. An array given as an operand becomes a constant, and equal constants are stored once."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: dict[str, onnx.ValueInfoProto] = {}
        self.constants: dict[str, onnx.TensorProto] = {}
        self._prefix = "v"
        self._shared: dict[Hashable, str] = {}

    @classmethod
    def reopen(cls, data: bytes) -> tuple[Self, dict[str, str]]:
        """Open a finished graph, to add to it or to cut it down. Also gives the value behind each of its outputs."""
        graph = cls()
        stored = onnx.ModelProto.FromString(data).graph
        graph._prefix = f"r{hashlib.sha256(data).hexdigest()[:8]}_"
        graph.inputs = {value.name: value for value in stored.input}
        graph.constants = {tensor.name: tensor for tensor in stored.initializer}
        outputs = {value.name: graph._prefix + value.name for value in stored.output}
        for node in stored.node:
            for side in (node.input, node.output):
                side[:] = [outputs.get(name, name) for name in side]
        graph.nodes = list(stored.node)
        return graph, outputs

    def input(self, name: str, dtype: type, shape: Sequence[int | str]) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs[name] = helper.make_tensor_value_info(name, kind, ["rows", *shape])
        return name

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = "c" + hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes()).hexdigest()[:16]
        if name not in self.constants:
            self.constants[name] = numpy_helper.from_array(array, name)
        return name

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        names = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        output = f"{self._prefix}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def once(self, key: Hashable, emit: Callable[[], str]) -> str:
        """Emit a part that several outputs use only the first time that it is asked for."""
        if key not in self._shared:
            self._shared[key] = emit()
        return self._shared[key]

    def describe_last(self, **lists: np.ndarray) -> None:
        """Give the last node long lists as attributes. onnx's own helper would check each item's type."""
        for name, values in lists.items():
            field = {"i": "ints", "f": "floats", "S": "strings"}[values.dtype.kind]
            self.nodes[-1].attribute.add(name=name, type=field.upper(), **{field: values.tolist()})

    def inline(self, part: onnx.GraphProto, operand: str) -> str:
        """Copy in a graph that has one input and one output."""
        prefix = f"g{len(self.nodes)}_"
        names = {tensor.name: self.constant(numpy_helper.to_array(tensor)) for tensor in part.initializer}
        names[part.input[0].name] = operand
        names[""] = ""  # An empty name stands for an optional input that is left out.
        for node in part.node:
            inputs = [names.get(name, prefix + name) for name in node.input]
            outputs = [names.get(name, prefix + name) for name in node.output]
            self.nodes.append(helper.make_node(node.op_type, inputs, outputs, domain=node.domain))
            self.nodes[-1].attribute.extend(node.attribute)
        return prefix + part.output[0].name

    def ancestors(self, values: Iterable[str]) -> tuple[list[onnx.NodeProto], set[str]]:
        """The nodes that these values depend on, in order, and every name that those use."""
        nodes = []
        needed = set(values)
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        return nodes[::-1], needed

    def finish(self, **outputs: str) -> bytes:
        """The model's bytes. What no output depends on is left out."""
        nodes, needed = self.ancestors(outputs.values())
        nodes += [helper.make_node("Identity", [value], [name]) for name, value in reversed(outputs.items())]
        described = [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, OUTPUT_SHAPES.get(name, ["rows", "classes"]))
            for name in outputs
        ]
        constants = [tensor for name, tensor in self.constants.items() if name in needed]
        graph = helper.make_graph([], "reprior", [*self.inputs.values()], described)
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        # `make_model` copies its graph, so the large parts are added afterwards.
        model.graph.node.extend(nodes)
        model.graph.initializer.extend(constants)
        return model.SerializeToString()


def row_count(batch: dict[str, np.ndarray]) -> int:
    return len(next(iter(batch.values())))


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Idle threads would otherwise spin, and take the cores from whatever runs next.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    with timed():
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
