"""Tensors on the wire: in JSON, or as bytes after it."""

import io
import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt

from reprior.core.errors import InvalidInputError, quoted

NUMBER_TYPES = {
    "BOOL": "?",
    **{f"UINT{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}
Datatype = Literal[*NUMBER_TYPES, "BYTES"]  # type: ignore[valid-type]
# In a binary BYTES tensor, each item follows its length in this many bytes.
LENGTH_BYTES = 4


class TensorParameters(BaseModel, extra="allow"):
    binary_data_size: NonNegativeInt | None = Field(None, description="The tensor's bytes follow the JSON.")
    content_type: str | None = Field(None, description="MLServer's clients send it. It has no effect.")


class Tensor(BaseModel, extra="forbid"):
    name: str
    shape: list[Annotated[int, Field(ge=0, lt=2**40)]] = Field(min_length=1, max_length=8, fail_fast=True)
    datatype: Datatype
    parameters: TensorParameters | None = None
    data: list[Any] | None = Field(None, description="Flat, in row-major order, or nested.")

    @property
    def binary_size(self) -> int | None:
        return self.parameters.binary_data_size if self.parameters else None


def read_tensors(tensors: list[Tensor], binary: bytes) -> dict[str, np.ndarray]:
    """A BYTES tensor is an array of objects: bytes where it came as binary, and text where it came in JSON."""
    declared = sum(tensor.binary_size or 0 for tensor in tensors)
    if declared != len(binary):
        raise InvalidInputError(
            "bad_tensor",
            f"The inputs' binary_data_size adds up to {declared:,}, but {len(binary):,} bytes follow the JSON. "
            "Check them, and the header Inference-Header-Content-Length.",
        )
    arrays = {}
    stream = io.BytesIO(binary)
    for tensor in tensors:
        if tensor.name in arrays:
            raise bad_tensor(tensor.name, "is given twice. Give it once")
        if (tensor.data is None) == (tensor.binary_size is None):
            raise bad_tensor(tensor.name, "needs either `data` or the parameter binary_data_size")
        if tensor.binary_size is None:
            values = _from_json(tensor)
        else:
            values = _from_binary(tensor, stream.read(tensor.binary_size))
        flat_shape = (math.prod(tensor.shape),)
        if values.shape not in (flat_shape, tuple(tensor.shape)):
            raise bad_tensor(tensor.name, f"has the shape {tensor.shape}, but its data has {list(values.shape)}")
        arrays[tensor.name] = values.reshape(tensor.shape)
    return arrays


def write_tensor(name: str, values: np.ndarray | list[str], as_binary: bool) -> tuple[dict[str, Any], bytes]:
    """An output's entry in the JSON, and the bytes that it adds after it."""
    if isinstance(values, np.ndarray):
        entry = {"name": name, "datatype": "FP64", "shape": values.shape}
        values = values.astype("<f8").ravel()
    else:
        entry = {"name": name, "datatype": "BYTES", "shape": [len(values)]}
    if not as_binary:
        return entry | {"data": values}, b""
    if isinstance(values, np.ndarray):
        binary = values.tobytes()
    else:
        binary = b"".join(len(text).to_bytes(LENGTH_BYTES, "little") + text for text in map(str.encode, values))
    return entry | {"parameters": {"binary_data_size": len(binary)}}, binary


def bad_tensor(name: str, fault: str) -> InvalidInputError:
    return InvalidInputError("bad_tensor", f"The input {quoted([name])} {fault}.")


def _from_json(tensor: Tensor) -> np.ndarray:
    mismatch = f"has data that is not {tensor.datatype}, or is nested unevenly"
    try:
        values = np.array(tensor.data, object if tensor.datatype == "BYTES" else None)
        if tensor.datatype.startswith("FP") and values.dtype.hasobject:
            values = values.astype(float)  # null is a missing value.
    except (ValueError, TypeError, OverflowError) as error:
        raise bad_tensor(tensor.name, mismatch) from error
    if tensor.datatype == "BYTES":
        fits = set(map(type, values.ravel())) <= {str, type(None)}
    elif tensor.datatype.startswith("FP"):
        fits = values.dtype.kind in "biuf"
    else:
        fits = values.dtype.kind in "biu"
    if not fits:
        raise bad_tensor(tensor.name, mismatch)
    return values


def _from_binary(tensor: Tensor, data: bytes) -> np.ndarray:
    if tensor.datatype != "BYTES":
        dtype = np.dtype(NUMBER_TYPES[tensor.datatype])
        if len(data) % dtype.itemsize:
            raise bad_tensor(tensor.name, f"has {len(data):,} bytes, which are no whole number of {tensor.datatype}")
        return np.frombuffer(data, dtype)
    items = []
    end = 0
    for _ in range(tensor.shape[0]):
        start = end + LENGTH_BYTES
        end = start + int.from_bytes(data[end:start], "little")
        items.append(data[start:end])
    if end != len(data):
        raise bad_tensor(tensor.name, "must hold one item a row, each after its length in 4 little-endian bytes")
    return np.array(items, object)
