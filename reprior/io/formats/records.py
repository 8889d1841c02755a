"""Rows as JSON objects: those of a file, and the instances of a request."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior.io.table import Table, cell_text, name_key, table_from_rows

# Far past real data, and well within Python's limit on recursion.
MAX_DEPTH = 32
_SCALARS = {str, int, float, bool, type(None)}


def table_from_instances(instances: list[Any], settings: Settings) -> Table:
    """As `table_from_records`, but flat records that all have the same keys keep their values as they are."""
    if values := _flat_columns(instances):
        settings.enforce("max_columns", len(values), "Columns")

        def load(position: int) -> pl.Series:
            return pl.Series([cell_text(value) for value in values[position]], dtype=pl.String)

        return Table([cell_text(f"{key}") for key in instances[0]], len(instances), load, values=values)
    return table_from_records(lambda: instances, settings)


def _flat_columns(records: list[Any]) -> list[Sequence[Any]] | None:
    """No loop here is Python's own, which would take longer than the model."""
    if set(map(type, records)) != {dict} or len(set(map(len, records))) > 1 or not (keys := list(records[0])):
        return None
    try:
        rows = list(map(itemgetter(*keys), records))
    except KeyError:
        return None
    columns: list[Sequence[Any]] = [*zip(*rows, strict=True)] if len(keys) > 1 else [rows]
    return columns if _SCALARS.issuperset(map(type, chain.from_iterable(columns))) else None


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
        settings.enforce_shape(number, len(names))
    if not names:
        raise InvalidInputError("no_rows", "There are no rows with values.")
    rows = ({variants[key]: value for key, value in _flatten(record).items()} for record in records())
    return table_from_rows(list(names), ([row.get(name) for name in names] for row in rows))


def is_ranking(row: Any) -> bool:
    """A row that is nothing but a list of {label, score}."""
    return isinstance(row, list) and bool(row) and (isinstance(row[0], dict) or is_ranking(row[0]))


def as_record(row: Any) -> Any:
    return {"scores": row} if is_ranking(row) else row


def _flatten(record: dict[Any, Any], prefix: str = "", depth: int = 0) -> dict[str, str]:
    if depth > MAX_DEPTH:
        raise InvalidInputError("nested_column", f"Values are nested more than {MAX_DEPTH} deep. Flatten them.")
    flat: dict[str, Any] = {}
    for key, value in record.items():
        value = value.tolist() if isinstance(value, np.ndarray) else value
        if isinstance(value, dict | list):
            flat |= _flatten(value if isinstance(value, dict) else dict(enumerate(value)), f"{prefix}{key}.", depth + 1)
        else:
            flat[cell_text(f"{prefix}{key}")] = cell_text(value)
    return flat
