"""Rows as JSON objects: those of a file, and the instances of a request."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior.io.cells.sparse_vectors import is_spark_vector
from reprior.io.table import Table, cell_text, name_key, table_from_rows

# Far past real data, and well within Python's limit on recursion.
MAX_DEPTH = 32
_SCALARS = {str, int, float, bool, type(None)}


def table_from_instances(instances: list[Any], settings: Settings) -> Table:
    """As `table_from_records`, but flat records that all have the same keys keep their values as they are."""
    if columns := flat_columns(instances):
        return table_from_values(list(columns), list(columns.values()), settings)
    return table_from_records(lambda: instances, settings)


def table_from_values(names: list[Any], values: Sequence[Sequence[Any] | np.ndarray], settings: Settings) -> Table:
    """A column holds JSON's plain values, or is an array of floats."""
    settings.enforce("max_columns", len(values), "Columns")

    def load(position: int) -> pl.Series:
        cells = values[position]
        if isinstance(cells, np.ndarray):
            return pl.Series(cells)
        return pl.Series([cell_text(value) for value in cells], dtype=pl.String)

    return Table([cell_text(str(name)) for name in names], len(values[0]), load, values=values)


def flat_columns(records: list[Any]) -> dict[Any, Sequence[Any]] | None:
    """The values by column, or None unless all records are flat and have the same keys.

    All the loops run in C, since one in Python would take longer than the model.
    """
    if set(map(type, records)) != {dict} or len(set(map(len, records))) > 1 or not records[0]:
        return None
    keys = list(records[0])
    try:
        rows = list(map(itemgetter(*keys), records))
    except KeyError:
        return None
    columns: list[Sequence[Any]] = [*zip(*rows, strict=True)] if len(keys) > 1 else [rows]
    is_flat = _SCALARS.issuperset(map(type, chain.from_iterable(columns)))
    return dict(zip(keys, columns, strict=True)) if is_flat else None


def table_from_records(records: Callable[[], Iterable[Any]], settings: Settings) -> Table:
    """Goes through the records twice, since any of them may bring a new key."""
    column_of = _column_of_each_key(records(), settings)
    names = list(dict.fromkeys(column_of.values()))
    if not names:
        raise InvalidInputError("no_rows", "There are no rows with values.")

    def cells(record: dict[Any, Any]) -> list[str | None]:
        by_column = {column_of[key]: value for key, value in _flatten(record).items()}
        return [by_column.get(name) for name in names]

    return table_from_rows(names, map(cells, records()))


def _column_of_each_key(records: Iterable[Any], settings: Settings) -> dict[str, str]:
    """Two spellings such as `Age` and `age` are one column, unless a record holds both."""
    column_of: dict[str, str] = {}
    first_spellings: dict[str, str] = {}
    columns = set()
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InvalidInputError("malformed_json", f"Row {number} must be an object with a value for each column.")
        flat = _flatten(record)
        for key in flat:
            if key not in column_of:
                first_spelling = first_spellings.setdefault(name_key(key), key)
                column_of[key] = key if first_spelling in flat else first_spelling
                columns.add(column_of[key])
        settings.enforce_shape(number, len(columns))
    return column_of


def is_ranking(row: Any) -> bool:
    """Whether the row is nothing but a list of {label, score}."""
    return isinstance(row, list) and bool(row) and (isinstance(row[0], dict) or is_ranking(row[0]))


def as_record(row: Any) -> Any:
    return {"scores": row} if is_ranking(row) else row


def _flatten(record: dict[Any, Any], prefix: str = "", depth: int = 0) -> dict[str, str]:
    """Each value as text, under a name such as `address.city` or `scores.0`."""
    if depth > MAX_DEPTH:
        raise InvalidInputError("nested_column", f"Values are nested more than {MAX_DEPTH} deep. Flatten them.")
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if key == "bytes" and "logprob" in record:  # OpenAI repeats each token as a list of numbers.
            continue
        if isinstance(value, np.ndarray):
            value = value.tolist()
        if isinstance(value, dict) and is_spark_vector(value):
            value = repr(value)  # It stays one cell, which is read as a vector.
        if isinstance(value, list | tuple):
            # An empty list keeps one empty cell, which tells "no tags" from "no label".
            value = dict(enumerate(value or [None]))
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key}.", depth + 1)
        else:
            flat[cell_text(f"{prefix}{key}")] = cell_text(value)
    return flat
