"""Cells that are merged down a worksheet's column. The file holds their value only once, in the top row."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO
from xml.parsers import expat

from openpyxl.utils import range_boundaries

from reprior.io.formats.headers import Row

# For each top row: the columns that are merged downwards from it, counted from 0, each with its last row.
Merges = dict[int, dict[int, int]]


def merges_in(sheet_xml: IO[bytes]) -> Merges:
    """openpyxl only gives them once it has the whole sheet in memory."""
    merges: Merges = defaultdict(dict)

    def note(tag: str, attributes: dict[str, str]) -> None:
        if tag.endswith("mergeCell"):
            column, top, _, bottom = range_boundaries(attributes["ref"])
            if column and top and bottom:
                merges[top][column - 1] = bottom

    parser = expat.ParserCreate()
    parser.StartElementHandler = note
    parser.ParseFile(sheet_xml)
    return merges


def with_merged_values(rows: Iterable[Row], merges: Merges) -> Iterator[Row]:
    """The rows, all of one width, with a merged cell's value in each of those that it spans."""
    spanning: dict[int, tuple[str, int]] = {}
    for number, cells in rows:
        spanning = {column: (value, bottom) for column, (value, bottom) in spanning.items() if number <= bottom}
        for column, (value, _) in spanning.items():
            cells[column] = value
        starting = merges.get(number, {})
        spanning |= {column: (cells[column], bottom) for column, bottom in starting.items() if column < len(cells)}
        yield number, cells
