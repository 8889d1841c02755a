"""Take in a classifier that another tool exported to ONNX: screen it, find its inputs and its scores, and try it."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from onnx import helper
from pydantic import ValidationError

from reprior.artifact.graph import open_session
from reprior.artifact.limits import timed
from reprior.artifact.screening import all_graphs, screen_foreign
from reprior.core.classifiers import ClassifierDescription, ClassifierOptions, GraphInput, Signature
from reprior.core.errors import InvalidInputError, quoted
from reprior.io.cells.categories import canonical
from reprior.io.table import name_key

PICKLE_SIGNS = (b"\x80", b"PK\x03\x04", b"\x78", b"\x1f\x8b")
SCORE_WORDS = ("prob", "logit", "score")
# Lengths to try where an input leaves one open: enough for a network that halves its pictures five times.
TRIAL_SIDE = 64


def import_graph(data: bytes, options: ClassifierOptions, name: str | None) -> tuple[bytes, ClassifierDescription]:
    """The graph with its scores as its only output, and what it takes and gives."""
    model = parse_foreign(data)
    own_classes = _remove_zip_maps(model) or _listed_classes(model)
    classes = _classes(options.classes, own_classes)
    signature = _signature(model)
    kept = _score_output(model, signature, classes)
    del model.graph.output[:]
    model.graph.output.append(kept)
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
        cause = (
            "a pickle or an archive, which is never loaded" if data.startswith(PICKLE_SIGNS) else "no whole ONNX graph"
        )
        message = f"The file is {cause}. Export the model with skl2onnx, onnxmltools or torch.onnx.export."
        raise InvalidInputError("bad_classifier", message)
    screen_foreign(model)
    return model


def open_foreign(data: bytes) -> onnxruntime.InferenceSession:
    if b"StringNormalizer" in data:
        # Its default locale, en_US.UTF-8, is in few containers. This one changes letter case alike.
        model = onnx.ModelProto.FromString(data)
        for node in (node for node in model.graph.node if node.op_type == "StringNormalizer"):
            kept = [attribute for attribute in node.attribute if attribute.name != "locale"]
            del node.attribute[:]
            node.attribute.extend([*kept, helper.make_attribute("locale", "C.UTF-8")])
        data = model.SerializeToString()
    try:
        return open_session(data)
    except Exception as error:  # onnxruntime's errors share no base class.
        raise InvalidInputError("bad_classifier", f"The classifier cannot be opened: {str(error)[:300]}") from error


def run_foreign(session: onnxruntime.InferenceSession, batch: dict[str, np.ndarray], rows: int | None) -> list:
    """A graph that takes a fixed number of `rows` gets a short batch's over again, to fill it."""
    count = len(next(iter(batch.values())))
    filled = {name: values[np.arange(rows) % count] for name, values in batch.items()} if rows else batch
    try:
        with timed():
            outputs = session.run(None, filled)
    except Exception as error:
        raise InvalidInputError("model_failed", f"The classifier cannot run: {str(error)[:300]}") from error
    return [value[:count] if np.shape(value)[:1] == (rows,) else value for value in outputs]


def _remove_zip_maps(model: onnx.ModelProto) -> list[str]:
    """A ZipMap turns a matrix of scores into dictionaries by class. Gives the classes that it names."""
    matrices = {}
    classes = []
    kept = []
    for node in model.graph.node:
        if node.op_type == "ZipMap" and node.input and node.output:
            matrices[node.output[0]], classes = node.input[0], next(_class_lists(node), [])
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


def _listed_classes(model: onnx.ModelProto) -> list[str]:
    """An ensemble's inner models have classes of their own, so several lists say nothing."""
    lists = {tuple(names) for node in model.graph.node for names in _class_lists(node)}
    return list(lists.pop()) if len(lists) == 1 else []


def _class_lists(node: onnx.NodeProto) -> Iterator[list[str]]:
    for attribute in node.attribute:
        if attribute.name.startswith("classlabels_"):
            yield [name.decode(errors="replace") for name in attribute.strings] or list(map(str, attribute.ints))


def _classes(given: list[str], own: list[str]) -> list[str]:
    classes = given or own
    if len(classes) < 2:
        raise InvalidInputError("class_mismatch", "Name two classes or more in `classes`, in the order of its outputs.")
    if repeated := [name for name, count in Counter(classes).items() if count > 1]:
        raise InvalidInputError("repeated_class", f"`classes` repeats {quoted(repeated)}. Name each class once.")
    keys, own_keys = ([canonical(name_key(name)) for name in names] for names in (classes, own))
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
    texts = {text for graph in all_graphs(model.graph) for n in graph.node for a in n.attribute for text in a.strings}
    # scikit-learn's encoders keep a missing value as a category, which skl2onnx writes as its str().
    missing_text = next((text for text in ("nan", "None") if text.encode() in texts), "")
    is_text_model = any(node.op_type == "Tokenizer" for node in model.graph.node)
    try:
        for value in (value for value in model.graph.input if value.name not in constants):
            tensor = value.type.tensor_type
            rows, *shape = [dimension.dim_value if dimension.dim_value > 0 else None for dimension in tensor.shape.dim]
            kind = helper.tensor_dtype_to_np_dtype(tensor.elem_type).name.replace("object", "string")
            inputs.append(GraphInput.model_validate({"name": value.name, "type": kind, "shape": shape}))
            batch_rows = batch_rows or rows
        missing_text = "" if is_text_model and len(inputs) == 1 else missing_text
        return Signature(inputs=inputs, batch_rows=batch_rows, missing_text=missing_text)
    except (KeyError, ValueError, ValidationError) as error:
        raise InvalidInputError(
            "input_mismatch",
            f"The graph's inputs are {quoted(value.name for value in model.graph.input)}. Each must be a tensor of "
            "numbers or text, whose first dimension counts the rows.",
        ) from error


def _score_output(model: onnx.ModelProto, signature: Signature, classes: list[str]) -> onnx.ValueInfoProto:
    """The output that has a number for each class, by a trial on blank rows. Two classes may share one number."""
    session = open_foreign(model.SerializeToString())
    rows = min(signature.batch_rows or 2, 2)
    try:
        values = run_foreign(session, dict(_blank(tensor, rows) for tensor in signature.inputs), signature.batch_rows)
        shapes = [np.shape(value) if np.asarray(value).dtype.kind == "f" else None for value in values]
    except InvalidInputError:
        if all(tensor.type != "string" and None not in tensor.shape for tensor in signature.inputs):
            raise
        # It may refuse a made-up category or length. Then what it declares must do, until a job runs it.
        shapes = [
            (rows, *out.shape[1:]) if "float" in out.type or "double" in out.type else None
            for out in session.get_outputs()
        ]
    fitting = [(rows, len(classes)), (rows, None), *[(rows,), (rows, 1)] * (len(classes) == 2)]
    found = [output for output, shape in zip(model.graph.output, shapes, strict=True) if shape in fitting]
    found = [output for output in found if any(word in output.name.lower() for word in SCORE_WORDS)] or found
    if not found:
        outputs = ", ".join(
            f"{output.name[:60]!r} ({'no scores' if shape is None else f'{list(shape[1:])} a row'})"
            for output, shape in zip(model.graph.output[:8], shapes, strict=False)
        )
        raise InvalidInputError(
            "output_mismatch",
            f"The graph gives {outputs}, but the {len(classes)} classes {quoted(classes, 20)} need a score each. "
            "Correct `classes`, or export the model with its probabilities.",
        )
    return onnx.ValueInfoProto.FromString(found[0].SerializeToString())


def _blank(tensor: GraphInput, rows: int) -> tuple[str, np.ndarray]:
    shape = (rows, *(size or (TRIAL_SIDE if len(tensor.shape) > 1 else 1) for size in tensor.shape))
    return tensor.name, np.full(shape, "a", object) if tensor.type == "string" else np.zeros(shape, tensor.type)
