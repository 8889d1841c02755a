"""Find the table in a grid of cells, as CSV files and spreadsheets hold them."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.formats.headers import (
    Row,
    check_is_header,
    filled,
    has_row_names,
    header_position,
    holds_units,
    is_second_header,
)
from reprior.io.table import Table, name_key, table_from_rows

# The column names are looked for among this many first rows.
HEAD_ROWS = 60
_TOTAL = re.compile(r"\s*(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|average|mean)\s*:?\s*", re.IGNORECASE)


def table_from_grid(grid: Iterable[Row], options: ReadOptions, settings: Settings) -> Table:
    rows = (row for row in grid if any(map(str.strip, row[1])))
    if options.header_row:
        rows = (row for row in rows if row[0] >= options.header_row)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise InvalidInputError("no_rows", "The file has no rows.")
    label = name_key(options.label_column or "label")
    if options.header_row == 0 and head[0][1] != (names := list(map(str, range(len(head[0][1]))))):
        head.insert(0, (0, names))
    is_told = options.header_row is not None
    position = 0 if is_told else header_position(head, label)
    number, names = head[position]
    settings.enforce("max_columns", len(names), "Columns")
    if not is_told and (label not in map(name_key, names) or label.isdigit()):
        check_is_header(number, names, [cells for _, cells in head[position + 1 :]])

    warnings = []
    if position:
        message = f"Row {number} was read as the header and the text above it skipped. header_row overrides that."
        warnings.append(Notice(code="title_skipped", message=message))
    body = head[position + 1 :]
    if has_row_names(names, [cells for _, cells in body]):
        names = ["", *names]
    if len(body) > 3 and holds_units(body[0][1], [cells for _, cells in body[1:]]):
        message = f"Row {body.pop(0)[0]} holds units or a rule below the header, and was skipped."
        warnings.append(Notice(code="rows_skipped", message=message))
    # Survey tools write the questions below the names, and some a third row of their own ids.
    while options.header_row != 0 and len(body) > 10 and is_second_header(names, body[0][1], [c for _, c in body[2:]]):
        message = f"Row {body.pop(0)[0]} is a further header, unlike the rows below it, and was skipped."
        warnings.append(Notice(code="rows_skipped", message=message))
    table = table_from_rows(names, _body(chain(body, rows), names, warnings, settings))
    table.warnings = warnings
    return table


def _body(rows: Iterator[Row], names: list[str], warnings: list[Notice], settings: Settings) -> Iterator[list[str]]:
    width = len(names)
    skipped = []
    # Rows that may be a footer wait here until a row of data shows that they are not.
    waiting: list[Row] = []
    # What such rows of data looked like: a class may be called "average", and a row may hold one text only.
    usual: set[str | None] = set()
    for count, row in enumerate(rows):
        cells = row[1]
        if not count % 256:
            settings.enforce_shape(count, width)
        if cells == names:
            skipped.append(row[0])
        elif _footer_kind(cells, width) and len(waiting) < 5:
            waiting.append(row)
        else:
            if waiting:
                usual.update(_footer_kind(held, width) for _, held in waiting)
                yield from (_fit(held, width) for held in waiting)
                waiting.clear()
            yield cells if len(cells) == width else _fit(row, width)
    for row in waiting:
        if _footer_kind(row[1], width) in usual:
            yield _fit(row, width)
        else:
            skipped.append(row[0])
    if skipped:
        message = f"Rows {quoted(skipped)} repeat the header or hold a total or a footnote, and were skipped."
        warnings.append(Notice(code="rows_skipped", message=message))


def _footer_kind(cells: list[str], width: int) -> str | None:
    first = cells[0] or next(filter(None, cells))
    if width > 1 and _TOTAL.fullmatch(first):
        return first
    lone = (width > 2 or len(cells) < width) and " " in cells[0].strip() and not any(cells[1:])
    return "note" if lone else None


def _fit(row: Row, width: int) -> list[str]:
    number, cells = row
    if len(cells) < width or filled(cells[width:]):
        raise InvalidInputError(
            "ragged_row",
            f"Row {number} has {len(cells)} fields, but the header has {width}. "
            "Put quotes around values that hold the delimiter, and check that the file is complete. "
            "If it was split at the wrong character, send the right one in `delimiter`.",
        )
    return cells[:width]
