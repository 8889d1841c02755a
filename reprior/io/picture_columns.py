"""Pictures in a table's cells, as Hugging Face datasets stores them. The other columns are their metadata."""

import base64
import io
from dataclasses import replace
from itertools import chain

import polars as pl

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset
from reprior.io.pictures import Pictures, is_picture
from reprior.io.scratch import Spill
from reprior.io.table import MOST_COLUMNS_SEARCHED, Table
from reprior.io.table_datasets import dataset_from_table


def picture_column(table: Table, options: ReadOptions, source: ReadOptions | None) -> str | None:
    """The column that `column_types` calls a picture, or else the one that is found to hold pictures."""
    source = source or ReadOptions()
    if not table.rows or options.kind in ("table", "scores") or source.kind in ("table", "scores"):
        return None
    types = source.column_types | options.column_types
    candidates = _declared_columns(table, [name for name, kind in types.items() if kind == "picture"])
    if not candidates:
        candidates = _detected_columns(table, skipped=[*types, *options.ignore_columns, *source.ignore_columns])
    if len(candidates) > 1:
        raise InvalidInputError(
            "picture_columns",
            f"The columns {quoted(candidates)} all hold pictures. Put all but one of them in ignore_columns.",
        )
    return candidates[0] if candidates else None


def _declared_columns(table: Table, names: list[str]) -> list[str]:
    """A picture that was an object in JSON is now in a column such as `image.bytes`."""
    spellings = [table.find(name + suffix) for name in names for suffix in ("", ".bytes", ".b64")]
    return [name for name in spellings if name]


def _detected_columns(table: Table, skipped: list[str]) -> list[str]:
    is_narrow = len(table.names) <= MOST_COLUMNS_SEARCHED
    searched = table.names if is_narrow else [table.names[position] for position in table.nested]
    skipped_names = set(map(table.find, skipped))
    return [name for name in searched if name not in skipped_names and _begins_with_picture(table, name)]


def dataset_from_picture_column(
    table: Table, name: str, options: ReadOptions, source: ReadOptions | None, settings: Settings
) -> Dataset:
    spill = Spill()
    cells = chain.from_iterable(part.to_list() for part in table.parts(name))
    for number, cell in enumerate(cells, 1):
        content = _picture_bytes(cell)
        if not content:
            raise InvalidInputError(
                "broken_picture",
                f"Column {name!r}, data row {number} holds no picture's bytes. If the table only names files, "
                "upload those in a zip, with the table as `metadata`.",
            )
        settings.enforce("max_unpacked_bytes", spill.size + len(content), "Unpacked bytes")
        spill.add(io.BytesIO(content))
    names = [f"{name}, data row {row + 1}" for row in range(len(spill))]
    others = table.without([name])
    metadata = replace(others, load=lambda position: _named_classes(table, others.names[position]))
    described = dataset_from_table(metadata, options, source)
    return replace(described, kind="images", content=Pictures(names, spill.read, settings), metadata=metadata, roles={})


def _begins_with_picture(table: Table, name: str) -> bool:
    dtype = table.nested.get(table.position(name))
    if isinstance(dtype, pl.Struct) and {field.name for field in dtype.fields} == {"bytes", "path"}:
        return True
    content = _picture_bytes(table.first_cell(name))
    # A short text could decode to a picture's signature by chance.
    return len(content) > 40 and is_picture(content[:64])


def _picture_bytes(cell: object) -> bytes:
    """From bytes, from {bytes, path}, or from base64 that may be a data URL. Anything else gives no bytes."""
    if isinstance(cell, dict):
        cell = cell.get("bytes")
    if not isinstance(cell, str):
        return cell if isinstance(cell, bytes) else b""
    try:
        return base64.b64decode(cell.rpartition(",")[2])
    except ValueError:
        return b""


def _named_classes(table: Table, name: str) -> pl.Series:
    """Hugging Face datasets stores a class as its number, with −1 for none."""
    cells = table.cells(name)
    classes = table.class_names.get(name)
    if not (classes and cells.dtype.is_integer()):
        return cells
    return cells.replace_strict(range(len(classes)), classes, default=None, return_dtype=pl.String)
