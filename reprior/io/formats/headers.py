"""Tell the rows that name a grid's columns from those that hold its data."""

import re
from itertools import islice

from reprior.core.errors import InvalidInputError, quoted
from reprior.io.cells.numbers import MISSING_WORDS
from reprior.io.table import name_key

Row = tuple[int, list[str]]  # its number in the file, and its cells
# So many are enough to judge a row by.
MOST_COLUMNS = 500
_MEASUREMENT = re.compile(r"\s*[-+]?\d*[.,]\d+([eE][-+]?\d+)?\s*")
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*")
_UNIT = re.compile(r"\s*([-–—=]*|\(.*\)|\[.*\])\s*")


def filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def header_position(head: list[Row], label: str) -> int:
    """A title may be padded to the table's width, so rows are judged by their filled cells."""
    widths = [filled(cells) for _, cells in head]
    usual = sorted(widths)[len(widths) * 3 // 4]
    for position, (_, cells) in enumerate(head):
        if widths[position] >= usual - 1 and label in map(name_key, cells):
            return position
        # Headings over groups of columns, as in a spreadsheet's merged cells, repeat or leave gaps.
        below = head[position + 1][1] if position + 1 < len(head) else []
        if len(set(map(str.strip, cells))) < len(cells) and _are_names(below, [c for _, c in head[position + 2 :]]):
            return position + 1
        # One short is a header too: pandas leaves its index unnamed.
        unnamed_index = widths[position] == usual - 1 and not cells[0].strip()
        if unnamed_index or widths[position] >= max(min(usual, 3), 0.8 * usual):
            return position
    return 0


def check_is_header(number: int, names: list[str], body: list[list[str]]) -> None:
    numbers = [name.strip() for name in names if _NUMBER.fullmatch(name)]
    repeated_below = any(
        name.strip() and not _NUMBER.fullmatch(name) and name == cells[i]
        for cells in body
        if cells != names
        for i, name in enumerate(names[: len(cells)])
    )
    mostly_measurements = 2 * sum(bool(_MEASUREMENT.fullmatch(name)) for name in names) >= len(names)
    if mostly_measurements or len(set(numbers)) < len(numbers) or (numbers and repeated_below) or _is_data(names, body):
        raise InvalidInputError(
            "no_header",
            f"Row {number} looks like data, not column names: {quoted(names, 4)}. "
            f"Add a header row, or send header_row=0 if there is none, or header_row={number} if these are the names.",
        )


def _columns(rows: list[list[str]]) -> list[list[str]]:
    return [
        [cell.strip() for cell in column if cell.strip()] for column in islice(zip(*rows, strict=False), MOST_COLUMNS)
    ]


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    """Every cell is a sentence above sentences, or stands again below. One alone may be the name of a class column."""
    sentences = 0
    recurring = 0
    for cell, column in zip(map(str.strip, row), _columns([other for other in below if other != row]), strict=False):
        words = [len(text.split()) for text in column]
        sentences += len(cell.split()) >= 4 and not cell.endswith(("?", ":", ")")) and sum(words) >= 3 * len(words) > 0
        recurring += cell in column
    return max(sentences, recurring - 1) > 0 and (
        sentences + recurring >= min(len(row), MOST_COLUMNS)
        or (len(row) == 2 and len(max(row, key=len)) > 40 and sentences > 0)
    )


def _misfits(row: list[str], below: list[list[str]]) -> list[bool]:
    """For each column of numbers or of a few categories: whether the row has a word that does not belong there."""
    return [
        bool(re.match(r"[^\W\d]|\{", cell)) and cell.lower() not in MISSING_WORDS and cell not in column
        for cell, column in zip(map(str.strip, row), _columns(below), strict=False)
        if column and (all(map(_NUMBER.fullmatch, column)) or 4 * len(set(column)) <= len(column))
    ]


def _are_names(row: list[str], below: list[list[str]]) -> bool:
    misfits = _misfits(row, below)
    return len(below) > 3 and len(misfits) > 1 and all(misfits) and len(set(row)) == len(row)


def is_second_header(names: list[str], row: list[str], below: list[list[str]]) -> bool:
    misfits = _misfits(row, below)
    is_wordy = any(cell.endswith("?") or cell.startswith('{"') for cell in row)
    echoes = all(name_key(name) in name_key(cell) for name, cell in zip(names, row, strict=False))
    return bool(misfits) and all(misfits) and (len(misfits) > 2 or echoes or (is_wordy and len(misfits) > 1))


def has_row_names(names: list[str], body: list[list[str]]) -> bool:
    """R's write.table gives the row names no header cell. An unquoted decimal comma also makes rows one too wide."""
    if not body or not all(len(cells) == len(names) + 1 for cells in body) or not any(c[-1].strip() for c in body):
        return False
    return len({cells[0] for cells in body}) == len(body) and not any(_MEASUREMENT.fullmatch(c[0]) for c in body)


def holds_units(row: list[str], below: list[list[str]]) -> bool:
    """Words such as kg above the columns of numbers, and nothing but dashes or brackets above the others."""
    columns = _columns(below)
    numeric = [bool(column) and all(map(_NUMBER.fullmatch, column)) for column in columns]
    words = [(cell.strip(), above) for cell, above in zip(row, numeric, strict=False) if not _UNIT.fullmatch(cell)]
    if filled(row) < 2:
        return False
    return any(numeric) and all(
        above_numbers and word.lower() not in MISSING_WORDS and not re.search(r"^\W*\d", word)
        for word, above_numbers in words
    )
