"""A small Arrow body as `Columns`, with no file between."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from reprior.artifact.manifest import Manifest
from reprior.core.settings import Settings
from reprior.features.schema import TableSchema
from reprior.io.formats.arrow import checked_table
from reprior_service.prediction.columns import Cells, Columns, number_columns_of, with_vectors_split

# The event loop does this work, so a body that unpacks to more goes the way of a file.
MOST_UNPACKED_BYTES = 2**22
TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


def columns_from_arrow(body: bytes, manifest: Manifest, settings: Settings) -> Columns | None:
    """None unless the table is small, sound and of simple types. The reader of files takes or refuses any other."""
    limit = min(settings.max_unpacked_bytes, settings.max_column_bytes, MOST_UNPACKED_BYTES)
    tight_settings = settings.model_copy(update={"max_unpacked_bytes": limit})
    with suppress(Exception):  # Damaged input raises many types, and the reader of files will name the cause.
        table = checked_table(pa.py_buffer(body), tight_settings)
        columns = _simple_columns(table, manifest)
        if len(columns) == table.num_columns > 0:
            return Columns.of(with_vectors_split(columns), manifest)
    return None


def _simple_columns(table: pa.Table, manifest: Manifest) -> dict[str, Cells]:
    assert isinstance(manifest.input, TableSchema)
    number_names = number_columns_of(manifest)
    columns: dict[str, Cells] = {}
    for field, cells in zip(table.schema, table.columns, strict=True):
        name = field.name
        if field.metadata and b"ARROW:extension:name" in field.metadata:
            continue
        if name in number_names and _is_number(field.type):
            columns[name] = cells.to_numpy()
        elif _prints_alike_in_python(field.type):
            columns[name] = cells.to_pylist()
        elif name in manifest.input.vectors and (vectors := _vectors(cells)) is not None:
            columns[name] = vectors
    return columns


def _is_number(cell_type: pa.DataType) -> bool:
    return pa.types.is_integer(cell_type) or pa.types.is_floating(cell_type)


def _prints_alike_in_python(cell_type: pa.DataType) -> bool:
    """A float of 32 bits does not, and 0.1 would become another category."""
    if pa.types.is_dictionary(cell_type):
        return cell_type.value_type in TEXT_TYPES
    return pa.types.is_integer(cell_type) or cell_type in (*TEXT_TYPES, pa.bool_(), pa.float64(), pa.null())


def _vectors(column: pa.ChunkedArray) -> np.ndarray | None:
    """A matrix, if every cell is a list of the same number of numbers."""
    if not (hasattr(column.type, "value_field") and _is_number(column.type.value_type)) or column.null_count:
        return None
    cells = column.combine_chunks()
    lengths = cells.value_lengths().to_numpy()
    if np.ptp(lengths) or not lengths[0]:
        return None
    return cells.flatten().to_numpy(zero_copy_only=False).reshape(len(cells), -1)
