"""Rows as JSON objects: JSON Lines files, and the instances of a request."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from reprior.core.errors import InvalidInputError
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.formats.text_files import open_text
from reprior.io.table import Table, cell_text, name_key, table_from_rows

# Far past real data, and well within Python's limit on recursion.
MAX_DEPTH = 32
_SCALARS = {str, int, float, bool, type(None)}


def read_json_lines(path: Path, options: ReadOptions, settings: Settings) -> Table:
    return table_from_records(lambda: _records(path, settings), settings)


def table_from_instances(instances: list[Any], settings: Settings) -> Table:
    """As `table_from_records`, but flat records that all have the same keys keep their values as they are."""
    first = instances[0]
    if first and all(isinstance(row, dict) and row.keys() == first.keys() for row in instances):
        settings.enforce("max_columns", len(first), "Columns")
        values = [[row[key] for row in instances] for key in first]
        if _SCALARS.issuperset(map(type, chain.from_iterable(values))):

            def load(position: int) -> pl.Series:
                return pl.Series([cell_text(value) for value in values[position]], dtype=pl.String)

            return Table([cell_text(f"{key}") for key in first], len(instances), load, values=values)
    return table_from_records(lambda: instances, settings)


def table_from_records(records: Callable[[], Iterable[Any]], settings: Settings) -> Table:
    """Goes through the records twice, since any of them may bring a new key."""
    names: dict[str, None] = {}
    variants: dict[str, str] = {}
    for number, record in enumerate(records(), 1):
        if not isinstance(record, dict):
            raise InvalidInputError("malformed_json", f"Row {number} must be an object with a value for each column.")
        flat = _flatten(record)
        for key in flat:
            if key not in variants:
                # Two spellings are one column, unless a record holds both.
                twin = variants.setdefault("\0" + name_key(key), key)
                variants[key] = key if twin in flat else twin
                names[variants[key]] = None
        settings.enforce("max_columns", len(names), "Columns")
        settings.enforce("max_unpacked_bytes", 8 * number * len(names), "Unpacked bytes")
    if not names:
        raise InvalidInputError("no_rows", "There are no rows with values.")
    rows = ({variants[key]: value for key, value in _flatten(record).items()} for record in records())
    return table_from_rows(list(names), ([row.get(name) for name in names] for row in rows))


def _flatten(record: dict[Any, Any], prefix: str = "", depth: int = 0) -> dict[str, str]:
    if depth > MAX_DEPTH:
        raise InvalidInputError("nested_column", f"Values are nested more than {MAX_DEPTH} deep. Flatten them.")
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict | list):
            flat |= _flatten(value if isinstance(value, dict) else dict(enumerate(value)), f"{prefix}{key}.", depth + 1)
        else:
            flat[cell_text(f"{prefix}{key}")] = cell_text(value)
    return flat


def _records(path: Path, settings: Settings) -> Iterator[Any]:
    with open_text(path) as file:
        if file.read(4096).lstrip().startswith("["):
            settings.enforce("max_json_bytes", path.stat().st_size, "Bytes in a JSON array (JSON Lines may be larger)")
            file.seek(0)
            yield from _parse(file.read(), 1)
            return
        file.seek(0)
        for number, line in enumerate(file, 1):
            if line := line.strip().lstrip("\ufeff"):
                yield _parse(line, number)


def _parse(text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidInputError(
            "malformed_json",
            f"Line {line + error.lineno - 1}, column {error.colno} is not valid JSON: {error.msg}. "
            "JSON Lines has one whole object on each line.",
        ) from error
