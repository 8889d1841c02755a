"""JSON Lines, and one JSON document in any of the layouts that pandas writes."""

import json
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from reprior.core.errors import InvalidInputError
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.formats.records import as_record, is_ranking, table_from_records
from reprior.io.formats.text_files import open_text
from reprior.io.labels.label_studio import Rows, with_tasks_flattened
from reprior.io.table import Table

# An object of objects with fewer keys than this is one row with nested values.
FEWEST_KEYS = 10
# Where files were joined end to end, it stands before later lines too.
_BYTE_ORDER_MARK = "\ufeff"


def read_json(path: Path, options: ReadOptions, settings: Settings) -> Table:
    with open_text(path) as file:
        if _is_json_lines(file, settings.max_json_bytes):
            return _table_of(lambda: _lines(path), options, settings)
        settings.enforce("max_json_bytes", path.stat().st_size, "Bytes in a JSON document (JSON Lines may be larger)")
        file.seek(0)
        document = _parse(file.read(), 1)
    return _table_of(lambda: _rows(document), options, settings)


def _table_of(rows: Rows, options: ReadOptions, settings: Settings) -> Table:
    records = with_tasks_flattened(rows, options)
    return table_from_records(lambda: map(_checked_record, records()), settings)


def _is_json_lines(file: TextIO, longest_line: int) -> bool:
    """Whether the first line closes a value, and the second does not go on with the same document."""
    lines = (line.strip() for line in iter(lambda: file.readline(longest_line), ""))
    first, *more = islice(filter(None, lines), 2)
    if not more:
        return False
    return first.endswith(("}", "]")) and more[0].lstrip(_BYTE_ORDER_MARK)[:1] not in ("", ",", "]")


def _lines(path: Path) -> Iterator[Any]:
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if text := line.strip().lstrip(_BYTE_ORDER_MARK):
                yield _parse(text, number)


def _checked_record(row: Any) -> Any:
    if isinstance(row, list) and not is_ranking(row):
        raise InvalidInputError(
            "malformed_json",
            "The rows are lists, which name no columns. Write objects, as to_json(orient='records') does.",
        )
    return as_record(row)


def _rows(document: Any) -> Iterable[Any]:
    """The comments name the layouts as the `orient` of pandas does."""
    if isinstance(document, list):  # records
        return document
    values = list(document.values())
    data = document.get("data")
    if isinstance(data, list) and data:
        if isinstance(data[0], list) and "columns" in document:  # split
            return (dict(zip(document["columns"], row, strict=True)) for row in data)
        if isinstance(data[0], dict) and (len(document) == 1 or "schema" in document):  # table
            return data
    are_columns = all(isinstance(value, list) and len(value) == len(values[0]) >= FEWEST_KEYS for value in values)
    if len(values) > 1 and are_columns:  # list
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if values and all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        return _rows_of_nested_objects(document)
    return [document]


def _rows_of_nested_objects(document: dict[str, dict[str, Any]]) -> Iterable[Any]:
    """One level of keys numbers the rows and the other names the columns. If both are numbers, rows are the more."""
    inner_keys = next(iter(document.values())).keys()
    outer_numbers = _count_if_numbers(document.keys())
    if _count_if_numbers(inner_keys) > outer_numbers:  # columns
        return ({name: cells[key] for name, cells in document.items()} for key in inner_keys)
    if outer_numbers:  # index
        return document.values()
    if max(len(document), len(inner_keys)) < FEWEST_KEYS:
        return [document]
    raise InvalidInputError(
        "malformed_json",
        "The file is an object of objects, whose outer keys could name the rows or the columns. "
        "Write it with to_json(orient='records').",
    )


def _count_if_numbers(keys: Collection[str]) -> int:
    return len(keys) if all(key.lstrip("-").isdigit() for key in keys) else 0


def _parse(text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidInputError(
            "malformed_json",
            f"Line {line + error.lineno - 1}, column {error.colno} is not valid JSON: {error.msg}. "
            "JSON Lines has one whole object on each line.",
        ) from error
