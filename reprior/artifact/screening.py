"""Refuse a graph that could do more than compute: an artifact may come from anyone."""

from collections.abc import Iterator

import onnx
from google.protobuf.message import DecodeError

from reprior.core.errors import InvalidInputError, quoted

# The learners and the exported encoders use these. None of them loops, or runs custom code.
ALLOWED_OPERATORS = frozenset(
    """
    Abs Add And ArgMax Asinh AveragePool BatchNormalization Cast CastLike Ceil Clip Concat Constant ConstantOfShape Conv
    Cos CumSum Div Einsum Equal Erf Exp Expand Flatten Floor Gather GatherElements GatherND Gelu Gemm GlobalAveragePool
    Greater GreaterOrEqual HardSigmoid HardSwish Identity InstanceNormalization IsInf IsNaN LayerNormalization LeakyRelu
    Less LessOrEqual Log LogSoftmax MatMul Max MaxPool Min Mod Mul Neg NonZero Not Or Pad Pow Range Reciprocal ReduceL2
    ReduceMax ReduceMean ReduceMin ReduceSum ReduceSumSquare Relu Reshape Resize ScatterElements ScatterND Shape Sigmoid
    Sign Sin Slice Softmax Split Sqrt Squeeze Sub Sum Tanh Tile Transpose TreeEnsembleRegressor Trilu Unsqueeze Where
    """.split()  # noqa: SIM905 - a list of 80 quoted names reads worse
)


def screen_graph(data: bytes) -> None:
    try:
        model = onnx.ModelProto.FromString(data)
    except DecodeError as error:
        raise InvalidInputError("bad_artifact", "model.onnx is damaged. Download the artifact again.") from error
    if "logits" not in (output.name for output in model.graph.output):
        raise InvalidInputError("bad_artifact", "model.onnx has no output `logits`. Download the artifact again.")
    screen_model(model)


def screen_model(model: onnx.ModelProto) -> None:
    graph = model.graph
    refused = {
        _operator_name(node)
        for node in graph.node
        if node.op_type not in ALLOWED_OPERATORS or node.domain not in ("", "ai.onnx.ml")
    }
    if refused:
        raise _unsafe(f"uses operators that are not allowed: {quoted(sorted(refused))}")
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    if any(map(_is_nested, attributes)) or model.functions or model.training_info or graph.sparse_initializer:
        raise _unsafe("holds subgraphs, functions or sparse tensors")
    if _has_external_data(graph):
        raise _unsafe("refers to data in other files")


def screen_foreign(model: onnx.ModelProto) -> None:
    """A user's own classifier may use any standard operator that ends by itself."""
    if model.functions or model.training_info:
        raise _unsafe_classifier("holds functions of its own. Inline them with onnx.inliner.inline_local_functions")
    if refused := {_operator_name(node) for node in all_nodes(model.graph) if not _is_standard(node)}:
        raise _unsafe_classifier(f"uses custom operators or loops, which are not allowed: {quoted(sorted(refused))}")
    if any(map(_has_external_data, _all_graphs(model.graph))):
        raise _unsafe_classifier("refers to external data in other files. Export it as one, with external_data=False")


def all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    """Those of its subgraphs too."""
    for part in _all_graphs(graph):
        yield from part.node


def _all_graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            for subgraph in attribute.graphs:
                yield from _all_graphs(subgraph)
            if attribute.HasField("g"):
                yield from _all_graphs(attribute.g)


def _operator_name(node: onnx.NodeProto) -> str:
    return f"{node.domain}.{node.op_type}".lstrip(".")


def _is_nested(attribute: onnx.AttributeProto) -> bool:
    has_graph = attribute.HasField("g") or attribute.graphs
    has_sparse_tensor = attribute.HasField("sparse_tensor") or attribute.sparse_tensors
    return bool(has_graph or has_sparse_tensor)


def _is_standard(node: onnx.NodeProto) -> bool:
    """skl2onnx's text models need onnxruntime's own Tokenizer, for which the standard has no operator."""
    domain = "" if node.domain == "ai.onnx" else node.domain
    if domain in ("", "ai.onnx.ml"):
        return node.op_type != "Loop" and onnx.defs.has(node.op_type, domain)
    return (domain, node.op_type) == ("com.microsoft", "Tokenizer")


def _has_external_data(graph: onnx.GraphProto) -> bool:
    """This looks at the graph's own tensors, and not at those of its subgraphs."""
    tensors = list(graph.initializer)
    sparse_tensors = list(graph.sparse_initializer)
    for node in graph.node:
        for attribute in node.attribute:
            tensors += [attribute.t, *attribute.tensors]
            sparse_tensors += [attribute.sparse_tensor, *attribute.sparse_tensors]
    for sparse_tensor in sparse_tensors:
        tensors += [sparse_tensor.values, sparse_tensor.indices]
    return any(tensor.external_data or tensor.data_location != onnx.TensorProto.DEFAULT for tensor in tensors)


def _unsafe_classifier(reason: str) -> InvalidInputError:
    return InvalidInputError("unsafe_classifier", f"The classifier {reason}.")


def _unsafe(reason: str) -> InvalidInputError:
    return InvalidInputError("unsafe_artifact", f"model.onnx {reason}. Import an artifact as a job wrote it.")
