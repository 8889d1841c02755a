"""Parquet."""

from pathlib import Path

import pyarrow.parquet as pq

from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.table import Table, table_from_parquet


def read_parquet(path: Path, options: ReadOptions, settings: Settings) -> Table:
    file = pq.ParquetFile(path)
    metadata = file.metadata
    settings.enforce("max_columns", metadata.num_columns, "Columns")
    # Runs of equal values take almost no room in the file, so cells are counted too.
    stored = sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
    settings.enforce("max_unpacked_bytes", max(stored, 8 * metadata.num_rows * metadata.num_columns), "Unpacked bytes")
    return table_from_parquet(file)
