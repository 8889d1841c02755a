"""Take in a classifier that another tool exported to ONNX: screen it, find its inputs and its scores, and try it."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from onnx import helper

from reprior.artifact.graph import open_session, row_count
from reprior.artifact.graph_outputs import join_columns, listed_classes, oriented, remove_zip_maps
from reprior.artifact.limits import timed
from reprior.artifact.screening import all_nodes, screen_foreign
from reprior.core.classifiers import ClassifierDescription, ClassifierOptions, GraphInput, Signature
from reprior.core.errors import InvalidInputError, quoted
from reprior.io.cells.categories import canonical
from reprior.io.table import name_key

# The first bytes of a pickle, a zip, and data compressed by zlib or gzip, as joblib and torch.save write them.
PICKLE_SIGNATURES = (b"\x80", b"PK\x03\x04", b"\x78", b"\x1f\x8b")
SCORE_WORDS = ("prob", "logit", "score")
# This length is tried where an input leaves one open. It is enough for a network that halves its pictures five times.
TRIAL_SIDE = 64

Shape = tuple[int | None, ...]


def import_graph(data: bytes, options: ClassifierOptions, name: str | None) -> tuple[bytes, ClassifierDescription]:
    """The graph with its scores as its only output, and what it takes and gives."""
    model = parse_foreign(data)
    own_classes = remove_zip_maps(model) or listed_classes(model)
    join_columns(model)
    classes = _classes(options.classes, own_classes)
    signature = _signature(model)
    scores = oriented(model, _score_output(model, signature, classes))
    del model.graph.output[:]
    model.graph.output.append(scores)
    fields = dict(options) | {"classes": classes, "signature": signature, "name": name}
    if 0 in options.pixel_std:
        raise InvalidInputError("invalid_options", "pixel_std must not be 0.")
    return model.SerializeToString(), ClassifierDescription(**fields)


def parse_foreign(data: bytes) -> onnx.ModelProto:
    try:
        model = onnx.ModelProto.FromString(data)
    except DecodeError:
        model = onnx.ModelProto()
    if not (model.graph.node and model.graph.output):
        is_pickle = data.startswith(PICKLE_SIGNATURES)
        cause = "a pickle or an archive, which is never loaded" if is_pickle else "no whole ONNX graph"
        message = f"The file is {cause}. Export the model with skl2onnx, onnxmltools or torch.onnx.export."
        raise InvalidInputError("bad_classifier", message)
    screen_foreign(model)
    return model


def open_foreign(data: bytes) -> onnxruntime.InferenceSession:
    if b"StringNormalizer" in data:
        data = _with_portable_locale(data)
    try:
        return open_session(data)
    except Exception as error:  # onnxruntime's errors share no base class.
        raise InvalidInputError("bad_classifier", f"The classifier cannot be opened: {str(error)[:300]}") from error


def run_foreign(session: onnxruntime.InferenceSession, batch: dict[str, np.ndarray], fixed_rows: int | None) -> list:
    """For a graph that takes a fixed number of rows, a short batch is filled by repeating its rows."""
    rows = row_count(batch)
    if fixed_rows:
        batch = {name: values[np.arange(fixed_rows) % rows] for name, values in batch.items()}
    try:
        with timed():
            outputs = session.run(None, batch)
    except Exception as error:
        raise InvalidInputError("model_failed", f"The classifier cannot run: {str(error)[:300]}") from error
    return [value[:rows] if np.shape(value)[:1] == (fixed_rows,) else value for value in outputs]


def _with_portable_locale(data: bytes) -> bytes:
    """StringNormalizer's default locale, en_US.UTF-8, is in few containers. C.UTF-8 changes letter case alike."""
    model = onnx.ModelProto.FromString(data)
    for node in model.graph.node:
        if node.op_type == "StringNormalizer":
            others = [attribute for attribute in node.attribute if attribute.name != "locale"]
            del node.attribute[:]
            node.attribute.extend([*others, helper.make_attribute("locale", "C.UTF-8")])
    return model.SerializeToString()


def _classes(given: list[str], own: list[str]) -> list[str]:
    classes = given or own
    if len(classes) < 2:
        raise InvalidInputError("class_mismatch", "Name two classes or more in `classes`, in the order of its outputs.")
    if repeated := [name for name, count in Counter(classes).items() if count > 1]:
        raise InvalidInputError("repeated_class", f"`classes` repeats {quoted(repeated)}. Name each class once.")
    keys = [canonical(name_key(name)) for name in classes]
    own_keys = [canonical(name_key(name)) for name in own]
    if keys != own_keys and sorted(keys) == sorted(own_keys):
        raise InvalidInputError(
            "class_mismatch",
            f"`classes` is {quoted(classes, 20)}, but the graph says that its outputs are {quoted(own, 20)}. "
            "Use its order, or leave `classes` out.",
        )
    return classes


def _signature(model: onnx.ModelProto) -> Signature:
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = []
    batch_rows = None
    try:
        for value in model.graph.input:
            if value.name in constants:
                continue
            tensor = value.type.tensor_type
            rows, *shape = [dimension.dim_value if dimension.dim_value > 0 else None for dimension in tensor.shape.dim]
            kind = helper.tensor_dtype_to_np_dtype(tensor.elem_type).name.replace("object", "string")
            inputs.append(GraphInput.model_validate({"name": value.name, "type": kind, "shape": shape}))
            batch_rows = batch_rows or rows
        return Signature(inputs=inputs, batch_rows=batch_rows, missing_text=_missing_text(model, inputs))
    except (KeyError, ValueError) as error:
        raise InvalidInputError(
            "input_mismatch",
            f"The graph's inputs are {quoted(value.name for value in model.graph.input)}. Each must be a tensor of "
            "numbers or text, whose first dimension counts the rows.",
        ) from error


def _missing_text(model: onnx.ModelProto, inputs: list[GraphInput]) -> str:
    """scikit-learn's encoders keep a missing value as a category, which skl2onnx writes as its str()."""
    # In a model of one text, those are only words of its vocabulary.
    if len(inputs) == 1 and any(node.op_type == "Tokenizer" for node in model.graph.node):
        return ""
    texts = {text for node in all_nodes(model.graph) for attribute in node.attribute for text in attribute.strings}
    return next((text for text in ("nan", "None") if text.encode() in texts), "")


def _score_output(model: onnx.ModelProto, signature: Signature, classes: list[str]) -> onnx.ValueInfoProto:
    """The output that has a number for each class. Two classes may share one number."""
    rows = min(signature.batch_rows or 2, 2)
    shapes = _float_output_shapes(model, signature, rows)
    score_shapes: list[Shape] = [(rows, len(classes)), (rows, None)]
    if len(classes) == 2:
        score_shapes += [(rows,), (rows, 1)]
    candidates = [output for output, shape in zip(model.graph.output, shapes, strict=True) if shape in score_shapes]
    if not candidates:
        outputs = ", ".join(map(_describe_output, model.graph.output[:8], shapes))
        raise InvalidInputError(
            "output_mismatch",
            f"The graph gives {outputs}, but the {len(classes)} classes {quoted(classes, 20)} need a score each. "
            "Correct `classes`, or export the model with its probabilities.",
        )
    named_as_scores = [output for output in candidates if any(word in output.name.lower() for word in SCORE_WORDS)]
    chosen = (named_as_scores or candidates)[0]
    # This is a copy, since the graph's own list of outputs is about to be cleared.
    return onnx.ValueInfoProto.FromString(chosen.SerializeToString())


def _float_output_shapes(model: onnx.ModelProto, signature: Signature, rows: int) -> list[Shape | None]:
    """Each output's shape in a trial on blank rows, or None for an output that does not hold floats."""
    session = open_foreign(model.SerializeToString())
    batch = {tensor.name: _blank_rows(tensor, rows) for tensor in signature.inputs}
    try:
        values = run_foreign(session, batch, signature.batch_rows)
    except InvalidInputError:
        if all(tensor.type != "string" and None not in tensor.shape for tensor in signature.inputs):
            raise
        # It may refuse a made-up category or length. Then what it declares must do, until a job runs it.
        return [
            (rows, *output.shape[1:]) if "float" in output.type or "double" in output.type else None
            for output in session.get_outputs()
        ]
    return [np.shape(value) if np.asarray(value).dtype.kind == "f" else None for value in values]


def _describe_output(output: onnx.ValueInfoProto, shape: Shape | None) -> str:
    content = "no scores" if shape is None else f"{list(shape[1:])} a row"
    return f"{output.name[:60]!r} ({content})"


def _blank_rows(tensor: GraphInput, rows: int) -> np.ndarray:
    open_length = TRIAL_SIDE if len(tensor.shape) > 1 else 1
    shape = (rows, *(length or open_length for length in tensor.shape))
    return np.full(shape, "a", object) if tensor.type == "string" else np.zeros(shape, tensor.type)
