"""A vector that lists only its entries that are not 0, as Spark and pgvector write it."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from reprior.io.cells.printed import parse_printed

# (6,[0,2],[1.0,2.0]), SparseVector(6, {0: 1.0}), {1:1,3:2}/6, and Spark's struct as JSON.
SPARSE_START = (
    r"^(SparseVector)?\(\d+, ?[\[{]|^\{(\d+:[^}]*)?\}/\d+$"
    r"""|^\{\s*['"](type|vectorType)['"]: ?(0|1|['"](sparse|dense)['"]),.*['"]values['"]"""
)
_PGVECTOR = re.compile(r"(\{.*\})/(\d+)")
_SPARK_FIELDS = {"type", "vectorType", "size", "length", "indices", "values"}


class Entries(NamedTuple):
    length: int
    indices: np.ndarray
    values: np.ndarray


def is_spark_vector(fields: Collection[str]) -> bool:
    """Whether these are the fields of Spark's struct, in which some rows are sparse and others dense."""
    return "values" in fields and ("type" in fields or "vectorType" in fields) and _SPARK_FIELDS.issuperset(fields)


def entries_of(cell: Any) -> Entries:
    """For text or a struct. Raises ValueError for a cell that is no vector."""
    try:
        length, indices, values = _parts(_parsed(cell) if isinstance(cell, str) else cell)
        entries = Entries(int(length), np.array(indices, int), np.array(values, float))
    except (TypeError, KeyError, OverflowError) as error:
        raise ValueError("it is no vector") from error
    is_inside = (entries.indices >= 0) & (entries.indices < entries.length)
    if entries.values.ndim != 1 or entries.indices.shape != entries.values.shape or not is_inside.all():
        raise ValueError("its indices do not fit its length and its values")
    return entries


def _parsed(text: str) -> Any:
    if match := _PGVECTOR.fullmatch(text):
        # pgvector counts from 1.
        return match[2], {index - 1: value for index, value in parse_printed(match[1]).items()}
    return parse_printed(text.removeprefix("SparseVector"))


def _parts(vector: Any) -> tuple[Any, Any, Any]:
    match vector:
        case {"indices": list(indices), "values": values}:
            return vector.get("size") or vector["length"], indices, values
        case {"values": values}:
            return len(values), range(len(values)), values
        case (length, dict(by_index)):
            return length, list(by_index), list(by_index.values())
        case (length, list(indices), values):
            return length, indices, values
    return len(vector), range(len(vector)), vector
