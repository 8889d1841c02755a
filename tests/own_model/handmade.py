"""ONNX graphs from x to y, written node by node."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper


def graph_of(nodes=None, constants=(), width=2, output=TensorProto.FLOAT):
    """By default its scores are its inputs."""
    graph = helper.make_graph(
        nodes or [helper.make_node("Identity", ["x"], ["y"])],
        "test",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, width])],
        [helper.make_tensor_value_info("y", output, None)],
        constants,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9).SerializeToString()


def greedy(side_per_unit, products=0):
    """It fills a square whose side grows with the largest input, so a blank row costs nothing, and multiplies it."""
    nodes = [
        helper.make_node("ReduceMax", ["x"], ["most"], keepdims=0),
        helper.make_node("Mul", ["most", "sides"], ["wanted"]),
        helper.make_node("Cast", ["wanted"], ["shape"], to=TensorProto.INT64),
        helper.make_node("Expand", ["most", "shape"], ["square0"]),
        *(helper.make_node("MatMul", [f"square{i}", "square0"], [f"square{i + 1}"]) for i in range(products)),
        helper.make_node("ReduceSum", [f"square{products}"], ["total"], keepdims=0),
        helper.make_node("Add", ["x", "total"], ["y"]),
    ]
    return graph_of(nodes, [numpy_helper.from_array(np.full(2, side_per_unit, np.float32), "sides")])
