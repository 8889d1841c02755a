"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import polars as pl

from reprior.core.errors import InvalidInputError
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.formats.grid import table_from_grid
from reprior.io.formats.headers import Row
from reprior.io.formats.text_files import open_text
from reprior.io.number_text import DECIMAL_COMMA_NUMBER
from reprior.io.table import Table

DELIMITERS = ("\t", ";", ",", "|")
# A file of one column is split at a character that no text holds.
NO_DELIMITER = "\x1f"
_DECIMAL_COMMA = re.compile(rf"\s*{DECIMAL_COMMA_NUMBER}\s*")
_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')
_NOT_DATA = re.compile(r"\s*(```|//[^\r\n]*\s+[\[{])")
# The default, 128 KiB, is shorter than many documents.
LONGEST_CELL = 2**24
csv.field_size_limit(LONGEST_CELL)


def read_delimited(path: Path, options: ReadOptions, settings: Settings) -> Table:
    with open_text(path) as file:
        sample = _sample(file)
        if "\0" in sample:
            raise InvalidInputError(
                "unknown_format",
                "The file holds NUL characters (bytes of value 0), which text does not have. It may be binary, "
                "damaged, or UTF-16 without a byte-order mark. Save it as CSV in UTF-8.",
            )
        if _NOT_DATA.match(sample):
            raise InvalidInputError(
                "unknown_format", "The file begins with a Markdown fence, or with a comment above JSON. Remove it."
            )
        delimiter = options.delimiter or _delimiter(sample)
        file.seek(0)
        has_quoting = delimiter != "\t" or not _quotes_are_text(file)
        file.seek(0)
        has_spaced_quotes = has_quoting and _has_spaced_quotes(file, delimiter)
        file.seek(0)
        table = table_from_grid(_rows(file, delimiter, has_quoting, has_spaced_quotes), options, settings)
    # A word keeps the spaces before it, as in pandas: a user's own classifier may know " Yes" and not "Yes".
    return replace(table, delimiter=delimiter, load=lambda position: _without_padding(table.load(position)))


def _has_spaced_quotes(file: TextIO, delimiter: str) -> bool:
    """Whether a quoted cell may have spaces before it, which the parser must then skip."""
    spaced_quote = re.compile(rf'(^|{re.escape(delimiter)}) +"')
    return any(' "' in line and spaced_quote.search(line) for line in file)


def _without_padding(cells: pl.Series) -> pl.Series:
    """Numbers and blank cells lose the spaces before them."""
    return cells.str.replace(r"^ +([-+.\d]|$)", "${1}") if cells.str.starts_with(" ").any() else cells


def _sample(file: TextIO) -> str:
    """The first lines. Long quoted cells are cut out: they say nothing of the delimiter, and crowd out rows that do."""
    text = _QUOTED.sub(lambda cell: cell[0] if len(cell[0]) < 2000 else '"…"', file.read(2**21))
    lines = io.StringIO(text, newline="")
    return lines.read(16_384) + lines.readline() + lines.readline()


def _delimiter(sample: str) -> str:
    """CleverCSV ranks the delimiters. Left to choose, it would split a lone column, and texts of several lines."""
    # One column with decimal commas, as a spreadsheet saves it: "0,75" is not two fields.
    header, *lines = sample.strip().splitlines() or [""]
    if not any(mark in header for mark in DELIMITERS) and all(map(_DECIMAL_COMMA.fullmatch, filter(None, lines))):
        return NO_DELIMITER
    candidates = [delimiter for delimiter in DELIMITERS if _splits_rows(sample, delimiter)]
    if len(candidates) > 1:
        return _best_delimiter(sample, candidates)
    return candidates[0] if candidates else NO_DELIMITER


def _best_delimiter(sample: str, candidates: list[str]) -> str:
    """Few files need CleverCSV, which takes longer to import than a usual one takes to read."""
    import clevercsv
    from clevercsv.detect_pattern import pattern_score
    from clevercsv.dialect import SimpleDialect

    clevercsv.field_size_limit(LONGEST_CELL)
    return max(candidates, key=lambda delimiter: pattern_score(sample, SimpleDialect(delimiter, '"', "")))


def _splits_rows(sample: str, delimiter: str) -> bool:
    """Whether it splits the first row or most rows. In a column of text, a semicolon here and there is punctuation."""
    is_tsv = delimiter == "\t" and "\t" in sample.partition("\n")[0]
    rows = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter, quotechar=None if is_tsv else '"')
    is_split = [len(cells) > 1 for cells in rows if cells]
    return any(is_split[:1]) or 2 * sum(is_split) > len(is_split)


def _quotes_are_text(file: TextIO) -> bool:
    """Many TSV files quote nothing. Each line is then a row, though a text may open with a quotation mark."""
    widths = set()
    has_loose_quote = False
    for line in filter(str.strip, file):
        widths.add(line.count("\t"))
        if '"' in line and not has_loose_quote:
            cells = map(str.strip, line.split("\t"))
            has_loose_quote = any(cell.startswith('"') and not _QUOTED.fullmatch(cell) for cell in cells)
    return has_loose_quote and len(widths) == 1


def _rows(file: TextIO, delimiter: str, has_quoting: bool, skips_spaces: bool) -> Iterator[Row]:
    quote = '"' if has_quoting else None
    reader = csv.reader(file, delimiter=delimiter, quotechar=quote, skipinitialspace=skips_spaces, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        raise InvalidInputError(
            "malformed_csv", f'Row {number + 1} cannot be read: {error}. Look for a " that is not closed or doubled.'
        ) from error
