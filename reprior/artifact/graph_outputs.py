"""Mend the outputs of a user's graph, where an exporter gives anything but a matrix with a score for each class."""

from collections.abc import Iterator

import onnx
from onnx import helper, numpy_helper

from reprior.core.errors import InvalidInputError

# These pass a value on, at most in another type or shape.
PASSING = ("Identity", "Cast", "Reshape")


def remove_zip_maps(model: onnx.ModelProto) -> list[str]:
    """A ZipMap turns a matrix of scores into dictionaries by class. Give the matrix instead, and return the classes."""
    matrices = {}  # by the name of the dictionaries that were made from each
    classes: list[str] = []
    kept = []
    for node in model.graph.node:
        if node.op_type == "ZipMap" and node.input and node.output:
            matrices[node.output[0]] = node.input[0]
            classes = next(_class_lists(node), [])
        elif node.op_type == "Identity" and node.output and set(node.input) & matrices.keys():
            matrices[node.output[0]] = matrices[node.input[0]]
        else:
            kept.append(node)
    if matrices:
        del model.graph.node[:]
        model.graph.node.extend(kept)
    for output in model.graph.output:
        if output.name in matrices:
            output.CopyFrom(helper.make_empty_tensor_value_info(matrices[output.name]))
    return classes


def listed_classes(model: onnx.ModelProto) -> list[str]:
    """An ensemble's inner models have classes of their own, so several lists say nothing."""
    lists = {tuple(names) for node in model.graph.node for names in _class_lists(node)}
    return list(lists.pop()) if len(lists) == 1 else []


def _class_lists(node: onnx.NodeProto) -> Iterator[list[str]]:
    for attribute in node.attribute:
        if attribute.name.startswith("classlabels_"):
            names = [name.decode(errors="replace") for name in attribute.strings]
            yield names or [str(number) for number in attribute.ints]


def join_columns(model: onnx.ModelProto) -> None:
    """With zipmap="columns", skl2onnx cuts the matrix of scores into an output for each class. Give the matrix."""
    makers = _makers(model)
    slices = {output.name: _origin(makers, output.name) for output in model.graph.output}
    matrices = {name: node.input[0] for name, node in slices.items() if node and node.op_type == "Slice"}
    if len(matrices) > 1 and len(set(matrices.values())) == 1:
        matrix = next(iter(matrices.values()))
        del model.graph.output[:]
        model.graph.output.append(helper.make_empty_tensor_value_info(matrix))


def oriented(model: onnx.ModelProto, scores: onnx.ValueInfoProto) -> onnx.ValueInfoProto:
    """Scores that rise with the chance of their class.

    An SVMClassifier with no probabilities gives a margin for each pair of classes. With two classes, each column then
    speaks against its class. skl2onnx's `raw_scores` negates that, and negates probabilities too.
    """
    makers = _makers(model)
    node = _origin(makers, scores.name)
    is_negated = node is not None and _negates(model, node)
    if node and is_negated:
        node = _origin(makers, node.input[0])
    if node is None or node.op_type != "SVMClassifier":
        return scores
    attributes = {attribute.name: attribute for attribute in node.attribute}
    gives_margins = "vectors_per_class" in attributes and "prob_a" not in attributes
    if gives_margins and len(attributes["vectors_per_class"].ints) > 2:
        raise InvalidInputError(
            "output_mismatch",
            "The graph gives a margin for each pair of classes, and no score for each class. Export it with "
            'probabilities, or with decision_function_shape="ovr".',
        )
    if gives_margins == is_negated:
        return scores
    mended = f"{scores.name} negated"
    model.graph.node.append(helper.make_node("Neg", [scores.name], [mended]))
    return helper.make_empty_tensor_value_info(mended)


def _makers(model: onnx.ModelProto) -> dict[str, onnx.NodeProto]:
    return {name: node for node in model.graph.node for name in node.output}


def _origin(makers: dict[str, onnx.NodeProto], value: str) -> onnx.NodeProto | None:
    """The node that computes this value. None for an input or a constant."""
    for _ in makers:  # A damaged graph may lead round in a circle.
        node = makers.get(value)
        if node is None or node.op_type not in PASSING or not node.input:
            return node
        value = node.input[0]
    return None


def _negates(model: onnx.ModelProto, node: onnx.NodeProto) -> bool:
    if node.op_type != "Mul":
        return node.op_type == "Neg"
    factors = [numpy_helper.to_array(tensor) for tensor in model.graph.initializer if tensor.name in node.input[1:]]
    return len(factors) == 1 and bool((factors[0] < 0).all())
