"""A table's cells as its upload parsed them, so that no job parses the file again.

The file is a zip of one Parquet file for each column, which lets a large table be written and read a column at a time.
"""

import zipfile
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import polars as pl
from pydantic import BaseModel

from reprior.core.checkpoints import checkpoint
from reprior.core.errors import Notice
from reprior.io.table import BATCH_CELLS, Table, as_parquet

# Part of the stored file's name. A job that finds no file of its own version reads the upload.
CELLS_VERSION = 1


class _Outline(BaseModel):
    names: list[str]
    rows: int
    delimiter: str | None
    warnings: list[Notice]


def write_cells(table: Table, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("table.json", _Outline.model_validate(table, from_attributes=True).model_dump_json())
        for position in range(len(table.names)):
            checkpoint()
            if table.load_in_parts and table.rows > BATCH_CELLS:
                _write_in_pieces(archive, f"{position}.parquet", table.load_in_parts(position))
            else:
                archive.writestr(f"{position}.parquet", as_parquet(table.load(position)))


def _write_in_pieces(archive: zipfile.ZipFile, name: str, pieces: Iterable[pl.Series]) -> None:
    """A long column is never in memory whole."""
    with TemporaryDirectory() as folder:
        paths: list[Path] = []
        for piece in pieces:
            paths.append(Path(folder, str(len(paths))))
            paths[-1].write_bytes(as_parquet(piece))
        whole = Path(folder, "whole")
        pl.scan_parquet(paths, glob=False).sink_parquet(whole, compression="lz4", statistics=False)
        archive.write(whole, name)


def read_cells(path: Path) -> Table:
    archive = zipfile.ZipFile(path)  # It stays open as long as the table lives.
    outline = _Outline.model_validate_json(archive.read("table.json"))

    def load(position: int) -> pl.Series:
        return pl.read_parquet(archive.read(f"{position}.parquet")).to_series()

    return Table(load=load, **dict(outline))
