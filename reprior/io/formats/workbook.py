"""Excel workbooks (xlsx)."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.formats.grid import table_from_grid
from reprior.io.formats.headers import Row
from reprior.io.formats.merged_cells import merges_in, with_merged_values
from reprior.io.table import Table, cell_text, name_key


def read_workbook(path: Path, options: ReadOptions, settings: Settings) -> Table:
    with path.open("rb") as file:
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheet = _choose_sheet(workbook.worksheets, options.sheet)
        # Programs write wrong dimensions, and the streaming reader would cut the sheet to them.
        sheet.reset_dimensions()
        width = 0
        for number, cells in _rows(sheet):
            width = max(width, len(cells))
            settings.enforce_shape(number, width)
        padded = ((number, cells + [""] * (width - len(cells))) for number, cells in _rows(sheet))
        with sheet._get_source() as xml:
            merges = merges_in(xml)
        return table_from_grid(with_merged_values(padded, merges), options, settings)


def _choose_sheet(sheets: list[Any], wanted: str | None) -> Any:
    """The sheet that is named, or else the only visible one with a table. A cover sheet has none."""
    if wanted:
        candidates = [sheet for sheet in sheets if name_key(sheet.title) == name_key(wanted)]
    else:
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        candidates = [sheet for sheet in visible if _holds_table(sheet)] or visible[:1]
    if len(candidates) != 1:
        raise InvalidInputError(
            "ambiguous_sheet",
            f"The workbook has the sheets {quoted(sheet.title for sheet in sheets)}. Name one in the field `sheet`.",
        )
    return candidates[0]


def _holds_table(sheet: Any) -> bool:
    sheet.reset_dimensions()
    rows = sheet.iter_rows(max_row=100, values_only=True)
    filled_counts = [len(row) - row.count(None) for row in rows]
    return sum(count > 1 for count in filled_counts) > 1


def _rows(sheet: Any) -> Iterator[Row]:
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = [cell_text(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells
