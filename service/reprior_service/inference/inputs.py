"""The input tensors that a model takes, and the rows that they stand for."""

import base64
from typing import Any

import numpy as np
from pydantic import BaseModel

from reprior.artifact.manifest import Manifest
from reprior.core.errors import InvalidInputError, quoted
from reprior.features.schema import ImageSchema, ScoresSchema, TableSchema, VectorSchema
from reprior_service.inference.tensors import bad_tensor
from reprior_service.prediction.queries import Query


class TensorMetadata(BaseModel):
    name: str
    datatype: str
    shape: list[int]


def describe_inputs(manifest: Manifest) -> list[TensorMetadata]:
    schema = manifest.input
    if isinstance(schema, VectorSchema):
        return [TensorMetadata(name="x", datatype="FP64", shape=[-1, schema.width])]
    if isinstance(schema, ImageSchema) and manifest.source_kind == "array":
        return [TensorMetadata(name="x", datatype="UINT8", shape=[-1, schema.height, schema.width, schema.channels])]
    if isinstance(schema, ImageSchema):
        datatypes = {"picture": "BYTES"}
    elif isinstance(schema, ScoresSchema):
        datatypes = dict.fromkeys(schema.columns, "BYTES" if schema.score_type == "label" else "FP64")
    else:
        numbers = [feature.name for feature in schema.features if feature.type == "number"]
        datatypes = dict.fromkeys(schema.columns, "BYTES") | dict.fromkeys(numbers, "FP64")
        datatypes = {name: kind for name, kind in datatypes.items() if name.rpartition(".")[0] not in schema.vectors}
    if manifest.by:
        datatypes.setdefault(manifest.by, "BYTES")
    vectors = [
        TensorMetadata(name=name, datatype="FP64", shape=[-1, size]) for name, size in _vectors(manifest).items()
    ]
    return [TensorMetadata(name=name, datatype=datatype, shape=[-1]) for name, datatype in datatypes.items()] + vectors


def _vectors(manifest: Manifest) -> dict[str, int]:
    return manifest.input.vectors if isinstance(manifest.input, TableSchema) else {}


def query_from(tensors: dict[str, np.ndarray], manifest: Manifest) -> Query:
    if len({len(values) for values in tensors.values()}) > 1:
        raise InvalidInputError("bad_tensor", "The inputs' first dimensions count the rows, so they must be equal.")
    if empty := [name for name, values in tensors.items() if not values.size]:
        raise bad_tensor(empty[0], "has rows, but no values in them")
    if isinstance(manifest.input, TableSchema | ScoresSchema):
        lists = {
            name: cells.tolist()
            for name, cells in tensors.items()
            if name in _vectors(manifest) and cells.dtype.kind != "O"
        }
        columns = {name: _texts_or_numbers(name, cells) for name, cells in tensors.items() if name not in lists}
        return Query(instances=_records(columns | lists))
    segments = {name: cells for name, cells in tensors.items() if name == manifest.by}
    if len(own := [name for name in tensors if name not in segments]) != 1:
        raise InvalidInputError("bad_tensor", f"The model takes one input, of any name, but got {quoted(tensors)}.")
    if not (values := tensors[own[0]]).dtype.hasobject:
        if segments:
            raise bad_tensor(own[0], f"must hold picture files as BYTES, for {manifest.by!r} to go with them")
        return Query(array=values)
    if isinstance(manifest.input, VectorSchema):
        raise bad_tensor(own[0], "is BYTES, but the model takes numbers")
    pictures = [base64.b64encode(cell).decode() if isinstance(cell, bytes) else cell for cell in _cells(own[0], values)]
    columns = {name: _texts_or_numbers(name, cells) for name, cells in segments.items()}
    return Query(instances=_records(columns | {"b64": pictures}))


def _records(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _texts_or_numbers(name: str, values: np.ndarray) -> list[Any]:
    cells = _cells(name, values)
    try:
        return [cell.decode() for cell in cells] if isinstance(cells[0], bytes) else cells
    except UnicodeDecodeError as error:
        raise bad_tensor(name, "holds text that is not UTF-8") from error


def _cells(name: str, values: np.ndarray) -> list[Any]:
    if values.size != len(values):
        raise bad_tensor(
            name,
            f"has the shape {list(values.shape)}, but must have one value a row. "
            "A table has one input a column, which the model's metadata lists",
        )
    return values.ravel().tolist()
