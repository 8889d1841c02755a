"""An audit's items as a file to fill in, and that file as it comes back."""

import math
import os
import zipfile
from pathlib import Path
from typing import IO, Any

import polars as pl

from reprior.audit import label_studio
from reprior.audit.contents import has_pictures, picture_jpeg, shown_frame
from reprior.audit.names import ClassNames
from reprior.audit.stamps import another_audits_sheet, label_shown, row_label, stamps_of
from reprior.core.audits import AuditState, RowLabel, SheetFormat
from reprior.core.errors import InvalidInputError, quoted
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.cells.categories import as_text
from reprior.io.cells.ordered_labels import read_number_labels
from reprior.io.dataset import Dataset
from reprior.io.export import write_csv
from reprior.io.labels.spellings import spelling_key
from reprior.io.number_text import parse_exact
from reprior.io.reading import read_content
from reprior.io.table import Table, cell_text

COMPARED_COLUMNS = 20
COMPARED_ROWS = 50


def items_frame(state: AuditState, dataset: Dataset, rater: str | None = None) -> pl.DataFrame:
    """`row`, `id`, the rows' own columns, and `label`."""
    labels = pl.Series([label_shown(item, rater) for item in state.items], dtype=pl.String)
    return shown_frame(state.items, dataset).with_columns(label=labels)


def write_items(
    state: AuditState, dataset: Dataset, file: IO[bytes], sheet_format: SheetFormat, rater: str | None = None
) -> None:
    if sheet_format == "label-studio":
        label_studio.write_tasks(state, dataset, file, rater)
        return
    sheet = items_frame(state, dataset, rater)
    sheet.insert_column(sheet.width - 1, pl.Series("audit", stamps_of(state, rater), pl.String))
    if rater is not None:
        sheet.insert_column(sheet.width - 1, pl.Series("rater", [rater] * sheet.height, pl.String))
    if sheet_format == "csv":
        write_csv(sheet, file)
        return
    with zipfile.ZipFile(file, "w") as archive:
        with archive.open("items.csv", "w") as member:
            write_csv(sheet, member)
        for item in state.items if has_pictures(dataset) else []:
            archive.writestr(f"{item.row}.jpg", picture_jpeg(item, dataset))


def read_labels(
    data: Any, state: AuditState, dataset: Dataset, settings: Settings, sender: str | None = None
) -> list[RowLabel]:
    """From a table with the columns `row` and `label`, or Label Studio's JSON. A blank label changes nothing."""
    if isinstance(data, str | os.PathLike) and Path(data).is_file() and label_studio.is_json_list(Path(data)):
        return label_studio.read_export(Path(data), state, dataset, sender)
    table = read_content(data, ReadOptions(), settings)
    if not isinstance(table, Table):
        raise InvalidInputError("kind_mismatch", "The file must be a table with the columns `row` and `label`.")
    rows = as_text(table.column(table.require("row", "of the audit's items")))
    stamps = _optional_column(table, "audit")
    lines = zip(rows, stamps, _optional_column(table, "rater"), _labels(table, state), strict=True)
    labels = [
        row_label(state, row, stamp, label=label, rater=rater)
        for row, stamp, rater, label in lines
        if label is not None
    ]
    if not stamps.count():
        _require_same_rows(table, rows, shown_frame(state.items, dataset))
    if sender and (others := sorted({label.rater for label in labels if label.rater not in (None, sender)}, key=str)):
        raise InvalidInputError(
            "conflicting_raters",
            f"The sheet was sent as {quoted([sender])}, but its column `rater` says {quoted(others)}. Correct one.",
        )
    return labels


def _optional_column(table: Table, name: str) -> pl.Series:
    return as_text(table.column(name) if table.find(name) else pl.Series([None] * table.rows, dtype=pl.String))


def _labels(table: Table, state: AuditState) -> list[Any]:
    name = table.require("label", "of the audit's items")
    if isinstance(table.cells(name).dtype, pl.List):
        return table.cells(name).to_list()
    texts = as_text(table.column(name))
    if state.label_kind != "number":
        return texts.to_list()
    # The numbers are read together, since the whole file settles its decimal mark.
    is_skip = pl.Series([text is not None and ClassNames([]).is_skip(text) for text in texts])
    numeric = table.without([name]).extended([name], lambda _: table.column(name).set(is_skip, None))
    numbers, _ = read_number_labels(numeric, name, texts.set(is_skip, None), is_source=True)
    return [text if skip else number for text, number, skip in zip(texts, numbers, is_skip, strict=True)]


def _require_same_rows(table: Table, rows: pl.Series, shown: pl.DataFrame) -> None:
    """Without stamps, only its cells can show a wrong sheet. A spreadsheet may spoil some, so all must differ."""
    line_of = {row: line for line, row in enumerate(rows)}
    shown = shown.filter(shown["row"].cast(pl.String).is_in(list(line_of))).head(COMPARED_ROWS)
    lines = [line_of[str(row)] for row in shown["row"]]
    # An id that is only the row's number would match in any sheet.
    uninformative = ["row", "id"] if shown["id"].equals(shown["row"].cast(pl.String)) else ["row"]
    names = [name for name in shown.columns if name not in uninformative and table.find(name) in table.flat_names]

    def agrees(name: str) -> bool:
        written = table.column(name).gather(lines)
        return sum(map(_is_same_cell, shown[name], written)) >= len(lines) / 2

    if names and not any(map(agrees, names[:COMPARED_COLUMNS])):
        raise another_audits_sheet(f"The columns {quoted(names, 3)} do not match the audit's rows")


def _is_same_cell(ours: Any, written: Any) -> bool:
    texts = [cell_text(cell).strip().removeprefix("'") for cell in (ours, written)]
    one, other = map(parse_exact, texts)
    if one is not None and other is not None:
        return math.isclose(one, other, rel_tol=0.01, abs_tol=0.005)
    return spelling_key(texts[0]) == spelling_key(texts[1])
