"""Refuse a graph that could do more than compute: an artifact may come from anyone."""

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
    if any(tensor.external_data or tensor.data_location != onnx.TensorProto.DEFAULT for tensor in tensors):
        raise _unsafe("refers to data in other files")


def _unsafe(reason: str) -> InvalidInputError:
    return InvalidInputError("unsafe_artifact", f"model.onnx {reason}. Import an artifact as a job wrote it.")
