"""Refuse a graph that could do more than compute: an artifact may come from anyone."""

from collections.abc import Iterator

import onnx
from google.protobuf.message import DecodeError

from reprior.core.errors import InvalidInputError, quoted

# What the learners and the exported encoders use. No loops, no custom code.
ALLOWED_OPERATORS = frozenset(
    """
    Abs Add And Asinh AveragePool BatchNormalization Cast CastLike Clip Concat Constant ConstantOfShape Conv Cos CumSum
    Div Einsum Equal Erf Exp Expand Flatten Gather GatherElements GatherND Gelu Gemm GlobalAveragePool Greater
    GreaterOrEqual HardSigmoid HardSwish Identity IsNaN LayerNormalization Less LessOrEqual Log LogSoftmax MatMul Max
    MaxPool Min Mul Neg Not Or Pad Pow Range Reciprocal ReduceL2 ReduceMax ReduceMean ReduceSum ReduceSumSquare Relu
    Reshape Resize Shape Sigmoid Sin Slice Softmax Split Sqrt Squeeze Sub Sum Tanh Tile Transpose TreeEnsembleRegressor
    Unsqueeze Where
    """.split()  # noqa: SIM905 - a list of 70 quoted names reads worse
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
        f"{node.domain}.{node.op_type}".lstrip(".")
        for node in graph.node
        if node.op_type not in ALLOWED_OPERATORS or node.domain not in ("", "ai.onnx.ml")
    }
    if refused:
        raise _unsafe(f"uses operators that are not allowed: {quoted(sorted(refused))}")
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    nested = any(a.HasField("g") or a.graphs or a.HasField("sparse_tensor") or a.sparse_tensors for a in attributes)
    if nested or model.functions or model.training_info or graph.sparse_initializer:
        raise _unsafe("holds subgraphs, functions or sparse tensors")
    tensors = [*graph.initializer, *(tensor for a in attributes for tensor in (a.t, *a.tensors))]
    if any(map(_is_external, tensors)):
        raise _unsafe("refers to data in other files")


def screen_foreign(model: onnx.ModelProto) -> None:
    """A user's own classifier may use any standard operator that ends by itself."""
    graphs = list(all_graphs(model.graph))
    nodes = [node for graph in graphs for node in graph.node]
    if model.functions or model.training_info:
        raise _unsafe_classifier("holds functions of its own. Inline them with onnx.inliner.inline_local_functions")
    if refused := {f"{node.domain}.{node.op_type}".lstrip(".") for node in nodes if not _is_standard(node)}:
        raise _unsafe_classifier(f"uses custom operators or loops, which are not allowed: {quoted(sorted(refused))}")
    attributes = [attribute for node in nodes for attribute in node.attribute]
    scattered = [t for graph in graphs for t in graph.sparse_initializer]
    scattered += [tensor for a in attributes for tensor in (a.sparse_tensor, *a.sparse_tensors)]
    tensors = [t for graph in graphs for t in graph.initializer] + [t for a in attributes for t in (a.t, *a.tensors)]
    if any(map(_is_external, [*tensors, *(part for tensor in scattered for part in (tensor.values, tensor.indices))])):
        raise _unsafe_classifier("refers to external data in other files. Export it as one, with external_data=False")


def all_graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        for inner in [*attribute.graphs, *[attribute.g] * attribute.HasField("g")]:
            yield from all_graphs(inner)


def _is_standard(node: onnx.NodeProto) -> bool:
    """skl2onnx's text models need onnxruntime's own Tokenizer, for which the standard has no operator."""
    domain = "" if node.domain == "ai.onnx" else node.domain
    if domain in ("", "ai.onnx.ml"):
        return node.op_type != "Loop" and onnx.defs.has(node.op_type, domain)
    return (domain, node.op_type) == ("com.microsoft", "Tokenizer")


def _is_external(tensor: onnx.TensorProto) -> bool:
    return bool(tensor.external_data) or tensor.data_location != onnx.TensorProto.DEFAULT


def _unsafe_classifier(reason: str) -> InvalidInputError:
    return InvalidInputError("unsafe_classifier", f"The classifier {reason}.")


def _unsafe(reason: str) -> InvalidInputError:
    return InvalidInputError("unsafe_artifact", f"model.onnx {reason}. Import an artifact as a job wrote it.")
