"""The input tensors that a model takes, and the rows that they stand for."""

import base64
from typing import Any

import numpy as np
from pydantic import BaseModel

from reprior.artifact.manifest import Manifest
from reprior.core.errors import InvalidInputError, quoted
from reprior.features.schema import ImageSchema, ScoresSchema, TableSchema, VectorSchema
from reprior.io.table import python_values
from reprior_service.inference.tensors import bad_tensor
from reprior_service.prediction.columns import Cells, Columns, is_quicker_by_column, with_vectors_split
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
    datatypes = _datatypes(schema)
    if manifest.by:
        datatypes.setdefault(manifest.by, "BYTES")
    inputs = [TensorMetadata(name=name, datatype=datatype, shape=[-1]) for name, datatype in datatypes.items()]
    for name, length in _vectors(manifest).items():
        inputs.append(TensorMetadata(name=name, datatype="FP64", shape=[-1, length]))
    return inputs


def query_from(tensors: dict[str, np.ndarray], manifest: Manifest) -> Query:
    if len({len(values) for values in tensors.values()}) > 1:
        raise InvalidInputError("bad_tensor", "The inputs' first dimensions count the rows, so they must be equal.")
    for name, values in tensors.items():
        if not values.size:
            raise bad_tensor(name, "has rows, but no values in them")
    if isinstance(manifest.input, TableSchema | ScoresSchema):
        return _table_query(tensors, manifest)
    return _array_or_picture_query(tensors, manifest)


def _datatypes(schema: ImageSchema | ScoresSchema | TableSchema) -> dict[str, str]:
    """The datatype of each input that has one value a row."""
    if isinstance(schema, ImageSchema):
        return {"picture": "BYTES"}
    if isinstance(schema, ScoresSchema):
        datatypes = dict.fromkeys(schema.columns, "BYTES" if schema.score_type == "label" else "FP64")
        return datatypes | ({schema.columns[0]: "BYTES"} if schema.top_score else {})
    datatypes = dict.fromkeys(schema.columns, "BYTES") | dict.fromkeys(schema.number_names, "FP64")
    # The entries of a vector are columns named `vector.0` and so on, but the vector is one input.
    return {name: datatype for name, datatype in datatypes.items() if name.rpartition(".")[0] not in schema.vectors}


def _vectors(manifest: Manifest) -> dict[str, int]:
    return manifest.input.vectors if isinstance(manifest.input, TableSchema) else {}


def _table_query(tensors: dict[str, np.ndarray], manifest: Manifest) -> Query:
    columns: dict[str, Cells] = {}
    for name, values in tensors.items():
        is_vector = name in _vectors(manifest) and values.ndim == 2 and not values.dtype.hasobject
        columns[name] = values if is_vector else _texts_or_numbers(name, values)
    columns = with_vectors_split(columns)
    rows = len(next(iter(tensors.values())))
    if is_quicker_by_column(rows, manifest):
        return Query(columns=Columns.of(columns, manifest))
    return Query(instances=_records(columns))


def _array_or_picture_query(tensors: dict[str, np.ndarray], manifest: Manifest) -> Query:
    """The model takes one input of any name. Beside picture files there may be a second, with their segments."""
    segments = {name: values for name, values in tensors.items() if name == manifest.by}
    names = [name for name in tensors if name not in segments]
    if len(names) != 1:
        raise InvalidInputError("bad_tensor", f"The model takes one input, of any name, but got {quoted(tensors)}.")
    name = names[0]
    if not tensors[name].dtype.hasobject:
        if segments:
            raise bad_tensor(name, f"must hold picture files as BYTES, for {manifest.by!r} to go with them")
        return Query(array=tensors[name])
    if isinstance(manifest.input, VectorSchema):
        raise bad_tensor(name, "is BYTES, but the model takes numbers")
    files = _cells(name, tensors[name])
    pictures = [base64.b64encode(file).decode() if isinstance(file, bytes) else file for file in files]
    columns = {by: _texts_or_numbers(by, values) for by, values in segments.items()}
    return Query(instances=_records(columns | {"b64": pictures}))


def _records(columns: dict[str, Cells]) -> list[dict[str, Any]]:
    lists = map(python_values, columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def _texts_or_numbers(name: str, values: np.ndarray) -> Cells:
    cells = _cells(name, values)
    try:
        return [cell.decode() for cell in cells] if isinstance(cells[0], bytes) else cells
    except UnicodeDecodeError as error:
        raise bad_tensor(name, "holds text that is not UTF-8") from error


def _cells(name: str, values: np.ndarray) -> np.ndarray:
    if values.size != len(values):
        raise bad_tensor(
            name,
            f"has the shape {list(values.shape)}, but must have one value a row. "
            "A table has one input a column, which the model's metadata lists",
        )
    return values.ravel()
