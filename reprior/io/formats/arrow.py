"""Arrow's own format, as a stream or as a file. Feather is that file."""

import json
import struct
from collections.abc import Iterator
from pathlib import Path

import flatbuffers
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from reprior.core.errors import InvalidInputError
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.table import Table

FILE_MARK = b"ARROW1"
# Offsets of fields in Arrow's Message.fbs: a message's header, a dictionary's batch, and two of a batch.
HEADER = 8
DICTIONARY_BATCH = 6
BUFFERS = 8
COMPRESSION = 10
# And in File.fbs: the footer's lists of dictionaries and of batches.
BLOCK_LISTS = (8, 10)


def read_arrow(path: Path, options: ReadOptions, settings: Settings) -> Table:
    data = pa.memory_map(str(path)).read_buffer()
    is_file = data[: len(FILE_MARK)] == FILE_MARK
    # What is compressed is unpacked all at once, as a column of another format is.
    unpacked = sum(map(_unpacked_bytes, _listed_messages(data) if is_file else pa.ipc.MessageReader.open_stream(data)))
    for limit in ("max_unpacked_bytes", "max_column_bytes"):
        settings.enforce(limit, unpacked, "Unpacked bytes")
    whole = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(data).read_all()
    settings.enforce_shape(whole.num_rows, whole.num_columns)
    whole.validate(full=True)
    if not whole.num_rows:
        raise InvalidInputError("no_rows", "The file has column names but no rows.")
    sizes = [sum(map(bytes_in, cells.chunks)) for cells in whole.columns]
    settings.enforce("max_column_bytes", max(sizes, default=0), "Unpacked bytes in a column")
    settings.enforce("max_unpacked_bytes", sum(sizes), "Unpacked bytes")
    return typed(Table(whole.column_names, whole.num_rows, lambda at: pl.Series(whole.column(at))), whole.schema)


def typed(table: Table, schema: pa.Schema) -> Table:
    """With what the schema says of lists, objects and bytes, and of the names that Hugging Face gives classes."""
    nested = {i: field for i, field in enumerate(schema) if field.type.num_fields or "binary" in str(field.type)}
    table.nested = {i: pl.Series(pa.array([], field.type)).dtype for i, field in nested.items()}
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    table.class_names = {name: list(map(str, kind["names"])) for name, kind in features.items() if "names" in kind}
    return table


def bytes_in(cells: pa.Array) -> int:
    """Once a value that many rows share is written out for each."""
    if isinstance(cells, pa.DictionaryArray):
        return int(_lengths(cells.dictionary)[cells.indices.drop_null().to_numpy()].sum())
    if isinstance(cells, pa.StructArray):
        return len(cells) + sum(map(bytes_in, cells.flatten()))
    if isinstance(cells, pa.ListViewArray | pa.LargeListViewArray | pa.RunEndEncodedArray | pa.UnionArray):
        raise ValueError(f"columns of the type {cells.type} are not read")
    if cells.type.num_fields:
        return bytes_in(cells.values)
    return int(_lengths(cells).sum()) if "view" in str(cells.type) else max(cells.nbytes, 8 * len(cells))


def _lengths(cells: pa.Array) -> np.ndarray:
    if "view" in str(cells.type):  # A view is four numbers, of which the first is its length.
        return np.frombuffer(cells.buffers()[1] or b"", np.uint32, 4 * (cells.offset + len(cells)))[::4].astype(int)
    if "string" in str(cells.type) or "binary" in str(cells.type):
        return pc.binary_length(cells).fill_null(0).to_numpy().astype(int)
    return np.full(len(cells), 8)


def _listed_messages(file: pa.Buffer) -> Iterator[pa.ipc.Message]:
    if file[-len(FILE_MARK) :] != FILE_MARK:
        raise ValueError("its end is missing")
    end = len(file) - len(FILE_MARK) - 4
    footer = _root(file[end - struct.unpack_from("<I", file, end)[0] : end])
    return (pa.ipc.read_message(file[start:]) for field in BLOCK_LISTS for start, _, _ in _structs(footer, field, 3))


def _unpacked_bytes(message: pa.ipc.Message) -> int:
    """Each compressed buffer begins with its full length, which pyarrow would allocate unseen."""
    if message.type == "schema":
        return 0
    batch = _part(_root(message.metadata), HEADER)
    batch = _part(batch, DICTIONARY_BATCH) if message.type == "dictionary" else batch
    buffers = _structs(batch, BUFFERS, 2) if batch.Offset(COMPRESSION) else []
    return sum(max(struct.unpack_from("<q", message.body, start)[0], 0) for start, length in buffers if length)


def _root(buffer: pa.Buffer) -> flatbuffers.Table:
    return flatbuffers.Table(buffer.to_pybytes(), struct.unpack_from("<I", buffer)[0])


def _part(table: flatbuffers.Table, field: int) -> flatbuffers.Table:
    return flatbuffers.Table(table.Bytes, table.Indirect(table.Pos + table.Offset(field)))


def _structs(table: flatbuffers.Table, field: int, numbers: int) -> list[list[int]]:
    if not (at := table.Offset(field)):
        return []
    return (
        np.frombuffer(table.Bytes, "<i8", numbers * table.VectorLen(at), table.Vector(at)).reshape(-1, numbers).tolist()
    )
