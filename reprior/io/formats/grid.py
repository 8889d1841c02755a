"""Find the table in a grid of cells, as CSV files and spreadsheets hold them."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.cells.numbers import MISSING_WORDS
from reprior.io.table import Table, name_key, table_from_rows

Row = tuple[int, list[str]]  # its number in the file, and its cells
# The column names are looked for among this many first rows.
HEAD_ROWS = 60
_MEASUREMENT = re.compile(r"\s*[-+]?\d*[.,]\d+([eE][-+]?\d+)?\s*")
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*")
_TOTAL = re.compile(r"\s*(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|average|mean)\s*:?\s*", re.IGNORECASE)
_UNIT = re.compile(r"\s*([-–—=]*|\(.*\)|\[.*\])\s*")


def table_from_grid(grid: Iterable[Row], options: ReadOptions, settings: Settings) -> Table:
    rows = (row for row in grid if any(map(str.strip, row[1])))
    if options.header_row:
        rows = (row for row in rows if row[0] >= options.header_row)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise InvalidInputError("no_rows", "The file has no rows.")
    label = name_key(options.label_column or "label")
    position = 0 if options.header_row else _header_position(head, label)
    number, names = head[position]
    settings.enforce("max_columns", len(names), "Columns")
    if not options.header_row and (label not in map(name_key, names) or _NUMBER.fullmatch(label)):
        _check_is_header(number, names, [cells for _, cells in head[position + 1 :]])

    warnings = []
    if position:
        message = f"Row {number} was read as the header and the text above it skipped. header_row overrides that."
        warnings.append(Notice(code="title_skipped", message=message))
    body = head[position + 1 :]
    if _has_row_names(names, [cells for _, cells in body]):
        names = ["", *names]
    if len(body) > 3 and _holds_units(body[0][1], [cells for _, cells in body[1:]]):
        message = f"Row {body.pop(0)[0]} holds units or a rule below the header, and was skipped."
        warnings.append(Notice(code="rows_skipped", message=message))
    table = table_from_rows(names, _body(chain(body, rows), names, warnings))
    table.warnings = warnings
    return table


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _header_position(head: list[Row], label: str) -> int:
    """A title may be padded to the table's width, so rows are judged by their filled cells."""
    widths = [_filled(cells) for _, cells in head]
    usual = sorted(widths)[len(widths) * 3 // 4]
    for position, (_, cells) in enumerate(head):
        if widths[position] >= usual - 1 and label in map(name_key, cells):
            return position
        # One short is a header too: pandas leaves its index unnamed.
        unnamed_index = widths[position] == usual - 1 and not cells[0].strip()
        if unnamed_index or widths[position] >= max(min(usual, 3), 0.8 * usual):
            return position
    return 0


def _check_is_header(number: int, names: list[str], body: list[list[str]]) -> None:
    numbers = [name.strip() for name in names if _NUMBER.fullmatch(name)]
    repeated_below = any(
        name.strip() and not _NUMBER.fullmatch(name) and name == cells[i]
        for cells in body
        if cells != names
        for i, name in enumerate(names[: len(cells)])
    )
    mostly_measurements = 2 * sum(bool(_MEASUREMENT.fullmatch(name)) for name in names) >= len(names)
    if mostly_measurements or len(set(numbers)) < len(numbers) or (numbers and repeated_below):
        raise InvalidInputError(
            "no_header",
            f"Row {number} looks like data, not column names: {quoted(names, 4)}. "
            f"Add a header row, or send header_row={number} if these are the names.",
        )


def _has_row_names(names: list[str], body: list[list[str]]) -> bool:
    """R's write.table gives the row names no header cell. An unquoted decimal comma also makes rows one too wide."""
    if not body or not all(len(cells) == len(names) + 1 for cells in body) or not any(c[-1].strip() for c in body):
        return False
    return len({cells[0] for cells in body}) == len(body) and not any(_MEASUREMENT.fullmatch(c[0]) for c in body)


def _holds_units(row: list[str], below: list[list[str]]) -> bool:
    """Words such as kg above the columns of numbers, and nothing but dashes or brackets above the others."""
    columns = [[cell for cell in column if cell.strip()] for column in zip(*below, strict=False)]
    numeric = [bool(column) and all(map(_NUMBER.fullmatch, column)) for column in columns]
    words = [(cell.strip(), above) for cell, above in zip(row, numeric, strict=False) if not _UNIT.fullmatch(cell)]
    if _filled(row) < 2:
        return False
    return any(numeric) and all(
        above_numbers and word.lower() not in MISSING_WORDS and not re.search(r"^\W*\d", word)
        for word, above_numbers in words
    )


def _body(rows: Iterator[Row], names: list[str], warnings: list[Notice]) -> Iterator[list[str]]:
    width, skipped = len(names), []
    # Rows that may be a footer wait here until a row of data shows that they are not.
    waiting: list[Row] = []
    # What such rows of data looked like: a class may be called "average", and a row may hold one text only.
    usual: set[str | None] = set()
    for row in rows:
        cells = row[1]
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
    if len(cells) < width or _filled(cells[width:]):
        raise InvalidInputError(
            "ragged_row",
            f"Row {number} has {len(cells)} fields, but the header has {width}. "
            "Put quotes around values that hold the delimiter, and check that the file is complete. "
            "If it was split at the wrong character, send the right one in `delimiter`.",
        )
    return cells[:width]
