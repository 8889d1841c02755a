"""Arrow's own format, as a stream or as a file. Feather is that file."""

import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from reprior.core.errors import InvalidInputError
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.extensions import without_extension
from reprior.io.table import Table, is_nested

FILE_MARK = b"ARROW1"
# Offsets of fields in Arrow's Message.fbs: a message's header, a dictionary's batch, and two of a batch.
HEADER = 8
DICTIONARY_BATCH = 6
BUFFERS = 8
COMPRESSION = 10
# And in File.fbs: the footer's lists of dictionaries and of batches.
BLOCK_LISTS = (8, 10)


def read_arrow(path: Path, options: ReadOptions, settings: Settings) -> Table:
    whole = checked_table(pa.memory_map(str(path)).read_buffer(), settings)
    table = Table(whole.column_names, whole.num_rows, lambda position: as_series(whole.select([position])))
    apply_schema(table, whole.schema)
    return table


def checked_table(data: pa.Buffer, settings: Settings) -> pa.Table:
    """Refuses a table that is damaged, or that would unpack past the limits."""
    is_file = data[: len(FILE_MARK)] == FILE_MARK
    messages = _messages_of_file(data) if is_file else pa.ipc.MessageReader.open_stream(data)
    unpacked = sum(map(_unpacked_bytes, messages))
    settings.enforce("max_unpacked_bytes", unpacked, "Unpacked bytes")
    # All that is compressed is unpacked at once, so it must also fit the limit for one column.
    settings.enforce("max_column_bytes", unpacked, "Unpacked bytes")
    reader = pa.ipc.open_file(data) if is_file else pa.ipc.open_stream(data)
    whole = reader.read_all()
    settings.enforce_shape(whole.num_rows, whole.num_columns)
    whole.validate(full=True)
    if not whole.num_rows:
        raise InvalidInputError("no_rows", "The file has column names but no rows.")
    sizes = [sum(map(bytes_in, cells.chunks)) for cells in whole.columns]
    settings.enforce("max_column_bytes", max(sizes, default=0), "Unpacked bytes in a column")
    settings.enforce("max_unpacked_bytes", sum(sizes), "Unpacked bytes")
    return whole


def as_series(column: pa.Table | pa.RecordBatch) -> pl.Series:
    """From a table of one column, since only its schema names an extension type that pyarrow does not know."""
    return without_extension(pl.DataFrame(column).to_series())


def apply_schema(table: Table, schema: pa.Schema) -> None:
    """Notes which columns hold lists, objects or bytes, and the names that Hugging Face gives classes."""
    for position, field in enumerate(schema):
        stored = getattr(field.type, "storage_type", field.type)
        may_be_nested = stored.num_fields or "binary" in str(stored)
        if may_be_nested and is_nested(dtype := as_series(pa.Table.from_batches([], pa.schema([field]))).dtype):
            table.nested[position] = dtype
    hugging_face = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = hugging_face.get("info", {}).get("features", {})
    table.class_names = {name: names for name, feature in features.items() if (names := _class_names(feature))}


def _class_names(feature: Any) -> list[str]:
    """Of a ClassLabel, or of a list of them."""
    match feature:
        case {"names": list(names)}:
            return list(map(str, names))
        case {"feature": inner} | [inner]:
            return _class_names(inner)
    return []


def bytes_in(cells: pa.Array) -> int:
    """The size of the cells once a value that many rows share is written out for each of them."""
    if isinstance(cells, pa.NumericArray):
        return 8 * len(cells)
    if isinstance(cells, pa.ExtensionArray):
        return bytes_in(cells.storage)
    if isinstance(cells, pa.DictionaryArray):
        return int(_lengths(cells.dictionary)[cells.indices.drop_null().to_numpy()].sum())
    if isinstance(cells, pa.StructArray):
        return len(cells) + sum(map(bytes_in, cells.flatten()))
    if isinstance(cells, pa.ListViewArray | pa.LargeListViewArray | pa.RunEndEncodedArray | pa.UnionArray):
        raise ValueError(f"columns of the type {cells.type} are not read")
    if cells.type.num_fields:
        return bytes_in(cells.values)
    if "view" in str(cells.type):
        return int(_lengths(cells).sum())
    return max(cells.nbytes, 8 * len(cells))


def _lengths(cells: pa.Array) -> np.ndarray:
    """Each cell's size in bytes."""
    if "view" in str(cells.type):
        # A view is four numbers, of which the first is its length.
        views = np.frombuffer(cells.buffers()[1] or b"", np.uint32, count=4 * (cells.offset + len(cells)))
        return views[::4].astype(int)
    if "string" in str(cells.type) or "binary" in str(cells.type):
        return pc.binary_length(cells).fill_null(0).to_numpy().astype(int)
    return np.full(len(cells), 8)


def _messages_of_file(file: pa.Buffer) -> Iterator[pa.ipc.Message]:
    """A file ends with a footer that lists its messages, the footer's length in four bytes, and the mark."""
    if file[-len(FILE_MARK) :] != FILE_MARK:
        raise ValueError("its end is missing")
    footer_end = len(file) - len(FILE_MARK) - 4
    (footer_length,) = struct.unpack_from("<I", file, footer_end)
    footer = _root(file[footer_end - footer_length : footer_end])
    for field in BLOCK_LISTS:
        for start, _, _ in _structs(footer, field, width=3):
            yield pa.ipc.read_message(file[start:])


def _unpacked_bytes(message: pa.ipc.Message) -> int:
    """Each compressed buffer begins with its full length, which pyarrow would allocate unseen."""
    if message.type == "schema":
        return 0
    batch = _child(_root(message.metadata), HEADER)
    if message.type == "dictionary":
        batch = _child(batch, DICTIONARY_BATCH)
    if not batch.Offset(COMPRESSION):
        return 0
    starts = [start for start, length in _structs(batch, BUFFERS, width=2) if length]
    full_lengths = [struct.unpack_from("<q", message.body, start)[0] for start in starts]
    # A buffer that was left uncompressed has −1 there.
    return sum(length for length in full_lengths if length > 0)


def _root(buffer: pa.Buffer) -> flatbuffers.Table:
    return flatbuffers.Table(buffer.to_pybytes(), struct.unpack_from("<I", buffer)[0])


def _child(table: flatbuffers.Table, field: int) -> flatbuffers.Table:
    return flatbuffers.Table(table.Bytes, table.Indirect(table.Pos + table.Offset(field)))


def _structs(table: flatbuffers.Table, field: int, width: int) -> list[list[int]]:
    """A field that is a list of structs, each of `width` 64-bit numbers."""
    offset = table.Offset(field)
    if not offset:
        return []
    numbers = np.frombuffer(table.Bytes, "<i8", count=width * table.VectorLen(offset), offset=table.Vector(offset))
    return numbers.reshape(-1, width).tolist()
