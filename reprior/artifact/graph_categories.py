"""Find the categories that a user's graph knows for each column of text."""

from collections import defaultdict

import numpy as np
import onnx
from onnx import helper

from reprior.artifact.foreign import open_foreign, run_foreign
from reprior.artifact.graph import Graph
from reprior.features.feed import Feed

# The attributes in which ONNX's encoders list the texts that they know.
CATEGORY_LISTS = ("cats_strings", "keys_strings", "classes_strings")


def known_categories(data: bytes, feed: Feed) -> dict[str, list[str]]:
    """A graph may join its inputs and pick them apart again. So a mark is sent in for each column, and followed."""
    model = onnx.ModelProto.FromString(data)
    known_by_value: dict[str, list[str]] = defaultdict(list)
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name in CATEGORY_LISTS and attribute.strings:
                known_by_value[node.input[0]] += [text.decode(errors="replace") for text in attribute.strings]
    if not (known_by_value and feed.columns):
        return {}

    marks = {name: f"\x01{position}" for position, name in enumerate(feed.columns)}
    batch = feed.batch([_marked_row(tensor.type, [marks[name] for name in names]) for tensor, names in feed.inputs])
    # The encoders themselves are cut off, since they may refuse a mark.
    session = open_foreign(_up_to(model, list(known_by_value)))
    outputs = run_foreign(session, batch, feed.signature.batch_rows)
    column_of = {mark: name for name, mark in marks.items()}
    categories: dict[str, list[str]] = defaultdict(list)
    for known, values in zip(known_by_value.values(), outputs, strict=True):
        for mark in column_of.keys() & set(np.ravel(values)):
            categories[column_of[mark]] += known
    return categories


def _marked_row(tensor_type: str, marks: list[str]) -> np.ndarray:
    return np.array([marks], object) if tensor_type == "string" else np.zeros((1, len(marks)))


def _up_to(model: onnx.ModelProto, values: list[str]) -> bytes:
    """The part of the graph that computes these values, which become its outputs."""
    whole = Graph()
    whole.nodes = list(model.graph.node)
    nodes, _ = whole.ancestors(values)
    outputs = [helper.make_empty_tensor_value_info(name) for name in values]
    part = helper.make_graph(nodes, "part", model.graph.input, outputs, model.graph.initializer)
    return helper.make_model(part, opset_imports=model.opset_import, ir_version=model.ir_version).SerializeToString()
