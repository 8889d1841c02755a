"""Find the table in a grid of cells, as CSV files and spreadsheets hold them."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.formats.headers import (
    Row,
    cells_of,
    check_is_header,
    count_filled,
    has_row_names,
    header_position,
    starts_with_second_header,
    starts_with_units,
)
from reprior.io.table import Table, name_key, table_from_rows

# The column names are looked for among this many first rows.
HEAD_ROWS = 60
MOST_FOOTER_ROWS = 5
_TOTAL = re.compile(r"\s*(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|average|mean)\s*:?\s*", re.IGNORECASE)


def table_from_grid(grid: Iterable[Row], options: ReadOptions, settings: Settings) -> Table:
    first_number = options.header_row or 0
    rows = _without_blank_rows((number, cells) for number, cells in grid if number >= first_number)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise InvalidInputError("no_rows", "The file has no rows.")
    names, below, warnings = _find_header(head, options, settings)
    if has_row_names(names, cells_of(below)):
        names = ["", *names]
    if len(below) > 3 and starts_with_units(cells_of(below)):
        warnings.append(_skipped(below.pop(0), "holds units or a rule below the header"))
    # Survey tools write the questions below the names, and some a third row of their own ids.
    while options.header_row != 0 and len(below) > 10 and starts_with_second_header(names, cells_of(below)):
        warnings.append(_skipped(below.pop(0), "is a further header, unlike the rows below it"))
    table = table_from_rows(names, _data_rows(chain(below, rows), names, warnings, settings))
    table.warnings = warnings
    return table


def _without_blank_rows(rows: Iterable[Row]) -> Iterator[Row]:
    """In a single column, pandas writes an empty cell as "", which is a row. A blank line has no cell at all."""
    width = 0
    for number, cells in rows:
        if any(map(str.strip, cells)):
            width = max(width, len(cells))
            yield number, cells
        elif width == 1 and cells == [""]:
            yield number, cells


def _find_header(
    head: list[Row], options: ReadOptions, settings: Settings
) -> tuple[list[str], list[Row], list[Notice]]:
    """The columns' names, and the rows below them."""
    label = name_key(options.label_column or "label")
    is_guessed = options.header_row is None
    position = header_position(head, label) if is_guessed else 0
    number, names = head[position]
    below = head[position + 1 :]
    settings.enforce("max_columns", len(names), "Columns")
    if options.header_row == 0:
        numbered = [str(column) for column in range(len(names))]
        # pandas writes these very numbers above a frame that has no names.
        data = below if names == numbered else head
        return numbered, data, []
    # A row that has the label column's name is a header, unless that name is a number.
    if is_guessed and (label not in map(name_key, names) or label.isdigit()):
        check_is_header(number, names, cells_of(below))
    message = f"Row {number} was read as the header and the text above it skipped. header_row overrides that."
    return names, below, [Notice(code="title_skipped", message=message)] if position else []


def _skipped(row: Row, reason: str) -> Notice:
    number, _ = row
    return Notice(code="rows_skipped", message=f"Row {number} {reason}, and was skipped.")


def _data_rows(
    rows: Iterator[Row], names: list[str], warnings: list[Notice], settings: Settings
) -> Iterator[list[str]]:
    """The rows without repeated headers, totals and footnotes. At its end it adds to `warnings` what it skipped."""
    width = len(names)
    skipped = []
    # Rows that may be a footer wait here until a row of data shows that they are not.
    waiting: list[Row] = []
    # What such rows of data looked like: a class may be called "average", and a row may hold one text only.
    kinds_in_data: set[str | None] = set()
    for count, (number, cells) in enumerate(rows):
        if count % 256 == 0:
            settings.enforce_shape(count, width)
        if cells == names:
            skipped.append(number)
        elif _footer_kind(cells, width) and len(waiting) < MOST_FOOTER_ROWS:
            waiting.append((number, cells))
        else:
            while waiting:
                held_number, held_cells = waiting.pop(0)
                kinds_in_data.add(_footer_kind(held_cells, width))
                yield _trimmed(held_number, held_cells, width)
            yield cells if len(cells) == width else _trimmed(number, cells, width)
    for number, cells in waiting:
        if _footer_kind(cells, width) in kinds_in_data:
            yield _trimmed(number, cells, width)
        else:
            skipped.append(number)
    if skipped:
        message = f"Rows {quoted(skipped)} repeat the header or hold a total or a footnote, and were skipped."
        warnings.append(Notice(code="rows_skipped", message=message))


def _footer_kind(cells: list[str], width: int) -> str | None:
    """The word that marks the row as a total, or "note" for a lone sentence, or None for any other row."""
    first = cells[0] or next(filter(None, cells), "")
    if width > 1 and _TOTAL.fullmatch(first):
        return first
    is_lone_sentence = (width > 2 or len(cells) < width) and " " in cells[0].strip() and not any(cells[1:])
    return "note" if is_lone_sentence else None


def _trimmed(number: int, cells: list[str], width: int) -> list[str]:
    """Only empty cells may stand beyond the header's width."""
    if len(cells) < width or count_filled(cells[width:]):
        raise InvalidInputError(
            "ragged_row",
            f"Row {number} has {len(cells)} fields, but the header has {width}. "
            "Put quotes around values that hold the delimiter, and check that the file is complete. "
            "If it was split at the wrong character, send the right one in `delimiter`.",
        )
    return cells[:width]
