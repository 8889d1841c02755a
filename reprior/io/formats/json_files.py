"""JSON Lines, and one JSON document in any of the layouts that pandas writes."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from reprior.core.errors import InvalidInputError
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.formats.records import as_record, is_ranking, table_from_records
from reprior.io.formats.text_files import open_text
from reprior.io.table import Table

# An object of objects with fewer keys than this is one row with nested values.
FEWEST_KEYS = 10


def read_json(path: Path, options: ReadOptions, settings: Settings) -> Table:
    with open_text(path) as file:
        first, *more = islice(filter(None, map(str.strip, iter(lambda: file.readline(settings.max_json_bytes), ""))), 2)
        if more and first[-1] in "}]" and more[0].lstrip("\ufeff")[:1] not in ",]":
            return table_from_records(lambda: map(_checked_record, _lines(path)), settings)
        settings.enforce("max_json_bytes", path.stat().st_size, "Bytes in a JSON document (JSON Lines may be larger)")
        file.seek(0)
        document = _parse(file.read(), 1)
    return table_from_records(lambda: map(_checked_record, _rows(document)), settings)


def _lines(path: Path) -> Iterator[Any]:
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if line := line.strip().lstrip("\ufeff"):
                yield _parse(line, number)


def _checked_record(row: Any) -> Any:
    if isinstance(row, list) and not is_ranking(row):
        raise InvalidInputError(
            "malformed_json",
            "The rows are lists, which name no columns. Write objects, as to_json(orient='records') does.",
        )
    return as_record(row)


def _rows(document: Any) -> Iterable[Any]:
    if isinstance(document, list):
        return document
    values = list(document.values())
    if isinstance(rows := document.get("data"), list) and rows:
        if isinstance(rows[0], list) and "columns" in document:
            return (dict(zip(document["columns"], row, strict=True)) for row in rows)
        if isinstance(rows[0], dict) and (len(document) == 1 or "schema" in document):
            return rows
    if len(values) > 1 and all(isinstance(v, list) and len(v) == len(values[0]) >= FEWEST_KEYS for v in values):
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if not (values and all(isinstance(v, dict) and v.keys() == values[0].keys() for v in values)):
        return [document]
    # One level of keys names the columns and the other the rows. Where both are numbers, there are more rows.
    outer, inner = (len(keys) * all(key.lstrip("-").isdigit() for key in keys) for keys in (document, values[0]))
    if inner > outer:
        return ({name: cells[key] for name, cells in document.items()} for key in values[0])
    if outer:
        return values
    if max(len(values), len(values[0])) < FEWEST_KEYS:
        return [document]
    raise InvalidInputError(
        "malformed_json",
        "The file is an object of objects, whose outer keys could name the rows or the columns. "
        "Write it with to_json(orient='records').",
    )


def _parse(text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidInputError(
            "malformed_json",
            f"Line {line + error.lineno - 1}, column {error.colno} is not valid JSON: {error.msg}. "
            "JSON Lines has one whole object on each line.",
        ) from error
