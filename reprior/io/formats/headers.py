"""Tell the rows that name a grid's columns from those that hold its data."""

import re
from itertools import islice

from reprior.core.errors import InvalidInputError, quoted
from reprior.io.cells.numbers import MISSING_WORDS
from reprior.io.number_text import ANY_NUMBER, MEASUREMENT
from reprior.io.table import name_key

# A row's number in the file, and its cells.
Row = tuple[int, list[str]]
# This many columns are enough to judge a row by.
MOST_COLUMNS = 500
_MEASUREMENT = re.compile(rf"\s*{MEASUREMENT}\s*")
_NUMBER = re.compile(rf"\s*{ANY_NUMBER}\s*")
_RULE_OR_BRACKETS = re.compile(r"\s*([-–—=]*|\(.*\)|\[.*\])\s*")
_STARTS_WITH_LETTER_OR_BRACE = re.compile(r"[^\W\d]|\{")
_STARTS_WITH_NUMBER = re.compile(r"\W*\d")


def count_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def cells_of(rows: list[Row]) -> list[list[str]]:
    return [cells for _, cells in rows]


def header_position(head: list[Row], label: str) -> int:
    """A title may be padded to the table's width, so rows are judged by their filled cells."""
    rows = cells_of(head)
    widths = [count_filled(cells) for cells in rows]
    usual_width = sorted(widths)[len(widths) * 3 // 4]
    for position, (cells, width) in enumerate(zip(rows, widths, strict=True)):
        # A name that is merged down two rows of a header stands in both. The lower row has all the names.
        if _is_upper_header(cells, rows[position + 1 : position + 2], label):
            continue
        if width >= usual_width - 1 and label in map(name_key, cells):
            return position
        # Headings over groups of columns, as in a spreadsheet's merged cells, repeat or leave gaps.
        has_repeats = len(set(map(str.strip, cells))) < len(cells)
        if has_repeats and _starts_with_names(rows[position + 1 :]):
            return position + 1
        # pandas leaves its index unnamed, so a header may be one cell short.
        has_unnamed_index = width == usual_width - 1 and not cells[0].strip()
        is_wide_enough = width >= min(usual_width, 3) and width >= 0.8 * usual_width
        if has_unnamed_index or is_wide_enough:
            return position
    return 0


def _is_upper_header(cells: list[str], next_rows: list[list[str]], label: str) -> bool:
    return any(
        count_filled(below) > count_filled(cells) and all(label in map(name_key, row) for row in (cells, below))
        for below in next_rows
    )


def check_is_header(number: int, names: list[str], below: list[list[str]]) -> None:
    """Refuses a first row that looks like data, since it would be lost and the columns misnamed."""
    data = [cells for cells in below if cells != names]
    numbers = [name.strip() for name in names if _NUMBER.fullmatch(name)]
    measurements = [name for name in names if _MEASUREMENT.fullmatch(name)]
    if (
        2 * len(measurements) >= len(names)
        or len(set(numbers)) < len(numbers)
        or (numbers and _has_word_that_recurs(names, data))
        or _is_like_the_data(names, data)
    ):
        raise InvalidInputError(
            "no_header",
            f"Row {number} looks like data, not column names: {quoted(names, 4)}. "
            f"Add a header row, or send header_row=0 if there is none, or header_row={number} if these are the names.",
        )


def starts_with_second_header(names: list[str], rows: list[list[str]]) -> bool:
    # The next row may be a third header, so it does not count as data.
    row, _, *below = rows
    misfits = _count_misfits(row, below)
    has_questions_or_ids = any(cell.endswith("?") or cell.startswith('{"') for cell in row)
    repeats_the_names = all(name_key(name) in name_key(cell) for name, cell in zip(names, row, strict=False))
    return misfits > 2 or (misfits > 1 and has_questions_or_ids) or (misfits > 0 and repeats_the_names)


def has_row_names(names: list[str], below: list[list[str]]) -> bool:
    """R's write.table gives the row names no header cell, so that every row is one cell too wide.

    A delimiter at the end of each line does the same, and so does a decimal comma without quotes.
    """
    is_one_too_wide = all(len(cells) == len(names) + 1 for cells in below)
    if not is_one_too_wide or not any(cells[-1].strip() for cells in below):
        return False
    row_names = {cells[0] for cells in below}
    return len(row_names) == len(below) and not any(map(_MEASUREMENT.fullmatch, row_names))


def starts_with_units(rows: list[list[str]]) -> bool:
    """Whether words such as kg stand above the columns of numbers, and only dashes or brackets above the others."""
    row, *below = rows
    are_numbers = [_are_numbers(column) for column in _columns(below)]
    if count_filled(row) < 2 or not any(are_numbers):
        return False
    return all(
        _RULE_OR_BRACKETS.fullmatch(cell) or (is_above_numbers and _may_be_unit(cell.strip()))
        for cell, is_above_numbers in zip(row, are_numbers, strict=False)
    )


def _may_be_unit(word: str) -> bool:
    return word.lower() not in MISSING_WORDS and not _STARTS_WITH_NUMBER.match(word)


def _columns(rows: list[list[str]]) -> list[list[str]]:
    """The filled cells of each column."""
    columns = islice(zip(*rows, strict=False), MOST_COLUMNS)
    return [[cell.strip() for cell in column if cell.strip()] for column in columns]


def _are_numbers(column: list[str]) -> bool:
    return bool(column) and all(map(_NUMBER.fullmatch, column))


def _has_word_that_recurs(row: list[str], below: list[list[str]]) -> bool:
    pairs = (pair for cells in below for pair in zip(row, cells, strict=False))
    return any(cell == lower and cell.strip() and not _NUMBER.fullmatch(cell) for cell, lower in pairs)


def _is_like_the_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether every cell is a sentence above sentences, or stands again in its column."""
    pairs = list(zip(map(str.strip, row), _columns(below), strict=False))
    sentences = sum(_is_sentence_above_sentences(cell, column) for cell, column in pairs)
    recurring = sum(cell in column for cell, column in pairs)
    # One recurring cell proves nothing, since a column may be named like one of its classes.
    if not sentences and recurring < 2:
        return False
    is_long_text_and_label = len(row) == 2 and sentences > 0 and max(map(len, row)) > 40
    return sentences + recurring >= min(len(row), MOST_COLUMNS) or is_long_text_and_label


def _is_sentence_above_sentences(cell: str, column: list[str]) -> bool:
    # A survey's columns are named by questions, which end with a mark.
    if not column or len(cell.split()) < 4 or cell.endswith(("?", ":", ")")):
        return False
    return sum(len(text.split()) for text in column) >= 3 * len(column)


def _count_misfits(row: list[str], below: list[list[str]]) -> int:
    """How many columns of numbers or of a few categories have a foreign word in this row. It is 0 unless all have."""
    misfits = 0
    for cell, column in zip(map(str.strip, row), _columns(below), strict=False):
        has_few_categories = 0 < 4 * len(set(column)) <= len(column)
        if has_few_categories or _are_numbers(column):
            is_word = _STARTS_WITH_LETTER_OR_BRACE.match(cell) and cell.lower() not in MISSING_WORDS
            if not is_word or cell in column:
                return 0
            misfits += 1
    return misfits


def _starts_with_names(rows: list[list[str]]) -> bool:
    if len(rows) <= 4:
        return False
    first, *below = rows
    return len(set(first)) == len(first) and _count_misfits(first, below) > 1
