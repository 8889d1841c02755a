"""Pictures in a table's cells, as Hugging Face datasets stores them. The other columns are their metadata."""

import base64
import io
from dataclasses import replace

import polars as pl

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset
from reprior.io.pictures import Pictures, is_picture
from reprior.io.roles import dataset_from_table
from reprior.io.scratch import Spill
from reprior.io.table import Table

# A column of text is only looked at in a table that is no wider than this.
MOST_COLUMNS_SEARCHED = 30


def picture_column(table: Table, options: ReadOptions, source: ReadOptions | None) -> str | None:
    if options.kind in ("table", "scores") or (source and source.kind in ("table", "scores")) or not table.rows:
        return None
    types = (source.column_types if source else {}) | options.column_types
    said = [name for name, kind in types.items() if kind == "picture"]
    if found := [name for stem in said for end in ("", ".bytes", ".b64") if (name := table.find(stem + end))]:
        candidates = found
    else:
        settled = set(map(table.find, [*types, *options.ignore_columns, *(source.ignore_columns if source else [])]))
        positions = range(len(table.names)) if len(table.names) <= MOST_COLUMNS_SEARCHED else table.nested
        candidates = [
            table.names[i] for i in positions if table.names[i] not in settled and _begins_with_picture(table, i)
        ]
    if len(candidates) > 1:
        raise InvalidInputError(
            "picture_columns",
            f"The columns {quoted(candidates)} all hold pictures. Put all but one of them in ignore_columns.",
        )
    return next(iter(candidates), None)


def dataset_from_picture_column(
    table: Table, name: str, options: ReadOptions, source: ReadOptions | None, settings: Settings
) -> Dataset:
    spill = Spill()
    names = list[str]()
    for cell in (cell for part in table.parts(name) for cell in part.to_list()):
        names.append(f"{name}, data row {len(names) + 1}")
        if not (content := _content(cell)):
            raise InvalidInputError(
                "broken_picture",
                f"Column {name!r}, data row {len(names)} holds no picture's bytes. If the table only names files, "
                "upload those in a zip, with the table as `metadata`.",
            )
        settings.enforce("max_unpacked_bytes", spill.size + len(content), "Unpacked bytes")
        spill.add(io.BytesIO(content))
    others = table.without([name])
    metadata = replace(others, load=lambda position: _named_classes(table, others.names[position]))
    described = dataset_from_table(metadata, options, source)
    return replace(described, kind="images", content=Pictures(names, spill.read, settings), metadata=metadata, roles={})


def _begins_with_picture(table: Table, position: int) -> bool:
    dtype = table.nested.get(position)
    if isinstance(dtype, pl.Struct) and {"bytes", "path"} == {field.name for field in dtype.fields}:
        return True
    cell = table.first_cell(table.names[position])
    return isinstance(cell, bytes | dict | str) and len(content := _content(cell)) > 40 and is_picture(content[:64])


def _content(cell: object) -> bytes:
    """From bytes, from {bytes, path}, or from base64 with or without the start of a data URL."""
    cell = cell.get("bytes") if isinstance(cell, dict) else cell
    try:
        return (
            base64.b64decode(cell.rpartition(",")[2])
            if isinstance(cell, str)
            else cell
            if isinstance(cell, bytes)
            else b""
        )
    except ValueError:
        return b""


def _named_classes(table: Table, name: str) -> pl.Series:
    """Hugging Face datasets stores a class as its number, with −1 for none."""
    cells = table.cells(name)
    classes = table.class_names.get(name)
    if not (classes and cells.dtype.is_integer()):
        return cells
    return cells.replace_strict(range(len(classes)), classes, default=None, return_dtype=pl.String)
