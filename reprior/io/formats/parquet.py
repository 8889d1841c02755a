"""Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from reprior.core.errors import InvalidInputError
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.formats.arrow import apply_schema, as_series, bytes_in
from reprior.io.table import PART_ROWS, Table

# Rows that are smaller than this hold no photos, and are read in larger parts.
LARGE_ROW_BYTES = 2**12
SMALL_PART_ROWS = 2**14


def read_parquet(path: Path, options: ReadOptions, settings: Settings) -> Table:
    file = pq.ParquetFile(path)
    _enforce_limits(path, file.metadata, settings)
    table = _table_of(file)
    apply_schema(table, file.schema_arrow)
    return table


def _enforce_limits(path: Path, metadata: pq.FileMetaData, settings: Settings) -> None:
    """A small file may unpack to any size, so that size is worked out before a column is read."""
    settings.enforce_shape(metadata.num_rows, metadata.num_columns)
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    settings.enforce("max_unpacked_bytes", sum(group.total_byte_size for group in groups), "Unpacked bytes")
    # A list's entries count as cells. Runs of equal values take almost no room in the file.
    chunks = [[group.column(position) for group in groups] for position in range(metadata.num_columns)]
    cell_counts = [sum(chunk.num_values for chunk in column) for column in chunks]
    settings.enforce("max_cells", sum(cell_counts), "Cells")
    total = 0
    for position, count in enumerate(cell_counts):
        column = metadata.schema.column(position)
        size = count * max(column.length, 4)
        if column.physical_type == "BYTE_ARRAY":
            size += _bytes_of_texts(path, column.path, chunks[position])
        if column.path.rpartition(".")[2] != "bytes":  # Pictures are read a few at a time.
            settings.enforce("max_column_bytes", size, f"Unpacked bytes in the column {column.path[:60]!r}")
        total += size
        settings.enforce("max_unpacked_bytes", total, "Unpacked bytes")


def _bytes_of_texts(path: Path, column: str, chunks: list[pq.ColumnChunkMetaData]) -> int:
    """A long text that many rows share is stored once, in a dictionary, so its uses are counted."""
    stored = sum(chunk.total_uncompressed_size for chunk in chunks)
    at_most = sum(chunk.num_values * chunk.total_uncompressed_size for chunk in chunks)
    if at_most < 2**20 or not any(chunk.has_dictionary_page for chunk in chunks):
        return stored
    with pq.ParquetFile(path, read_dictionary=[column]) as file:
        total = 0
        for group, chunk in enumerate(chunks):
            if chunk.total_uncompressed_size > 2**28:  # It is too large to read just for counting.
                total += chunk.total_uncompressed_size
            else:
                total += sum(map(bytes_in, file.read_row_group(group, [column]).column(0).chunks))
        return total


def _table_of(file: pq.ParquetFile) -> Table:
    names = file.schema_arrow.names
    stored_bytes = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
    part_rows = PART_ROWS if stored_bytes > LARGE_ROW_BYTES * file.metadata.num_rows else SMALL_PART_ROWS

    def load(position: int) -> pl.Series:
        with _reading(names[position]):
            cells = file.read([names[position]], use_threads=False).select([0])
            cells.validate(full=True)
            if len(cells) != file.metadata.num_rows:
                raise ValueError(f"it has {len(cells)} of {file.metadata.num_rows} rows")
            return as_series(cells)

    def load_in_parts(position: int) -> Iterator[pl.Series]:
        with _reading(names[position]):
            for batch in file.iter_batches(part_rows, columns=[names[position]], use_threads=False):
                batch.validate(full=True)
                yield as_series(batch.select([0]))

    return Table(names, file.metadata.num_rows, load, load_in_parts=load_in_parts)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (Exception, pl.exceptions.PanicException) as error:  # Damaged pages raise many types.
        raise InvalidInputError(
            "unreadable_file", f"Column {name!r} cannot be read: {str(error)[:200]}. Save it again."
        ) from error
