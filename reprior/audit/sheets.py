"""An audit's items as a file to fill in, and that file as it comes back."""

import base64
import io
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from reprior.core.audits import AuditItem, RowLabel
from reprior.core.errors import InvalidInputError, quoted
from reprior.core.ordered import LabelKind
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.cells.categories import as_text, canonical
from reprior.io.cells.ordered_labels import read_number_labels
from reprior.io.dataset import Dataset, dense
from reprior.io.export import write_csv
from reprior.io.formats.text_files import open_text
from reprior.io.pictures import Pictures, each_picture
from reprior.io.reading import read_content
from reprior.io.table import Table, name_key

OWN_COLUMNS = ("row", "id", "label")
# In pixels: enough to judge a photo by, and small enough to send a hundred in one file.
PICTURE_SIDE = 640
# More numbers than a spreadsheet has columns for are of no use to a person.
MOST_NUMBERS = 1000


def with_score_columns(target: Dataset, names: list[str]) -> Dataset:
    """A target does not know which of its columns are scores, and takes every free one for a candidate."""
    keys = set(map(name_key, names))
    return replace(
        target, roles={name: c for name, c in target.roles.items() if c.type != "score" or name_key(name) in keys}
    )


def items_frame(items: list[AuditItem], target: Dataset) -> pl.DataFrame:
    """`row`, `id`, the rows' own columns, and `label`. The target's labels and the model's scores are left out."""
    rows = pl.Series("row", [item.row for item in items], pl.Int64)
    columns = {"row": rows, "id": pl.Series([item.id for item in items], dtype=pl.String)}
    for name, cells in _shown_columns(target, target.locate(rows.to_list())).items():
        while name_key(name) in OWN_COLUMNS or name in columns:
            name = f"{name} (data)"
        columns[name] = cells
    return pl.DataFrame(columns | {"label": pl.Series([item.label for item in items], dtype=pl.String)})


def row_contents(items: list[AuditItem], target: Dataset) -> list[dict[str, Any]]:
    """For each item, its columns but `label`. A picture is a data URL under `image`."""
    records = items_frame(items, target).drop("label").fill_nan(None).to_dicts()
    content = target.content
    if isinstance(content, Pictures) or (isinstance(content, np.ndarray) and content.ndim == 4):
        for record in records:
            (row,) = target.locate([record["row"]])
            (picture,) = each_picture(content, range(row, row + 1), PICTURE_SIDE)
            picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
            picture.save(file := io.BytesIO(), "JPEG", quality=90)
            record["image"] = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    return records


def label_studio_tasks(
    items: list[AuditItem], target: Dataset, label_kind: LabelKind = "class"
) -> list[dict[str, Any]]:
    tasks = []
    for item, data in zip(items, row_contents(items, target), strict=True):
        shown = {name: value for name, value in data.items() if name not in (*OWN_COLUMNS, "image")}
        text = "\n".join(f"{value}" if len(shown) == 1 else f"{name}: {value}" for name, value in shown.items())
        choice = {"from_name": "label", "to_name": "item", "type": "choices", "value": {"choices": [item.label]}}
        if label_kind == "number":
            choice |= {"type": "number", "value": {"number": item.label and float(item.label)}}
        tasks.append(
            {"data": data | {"item": data.get("image", text)}, "annotations": [{"result": [choice]}] * bool(item.label)}
        )
    return tasks


def write_items(
    items: list[AuditItem], target: Dataset, file: BinaryIO, for_label_studio: bool, label_kind: LabelKind = "class"
) -> None:
    if for_label_studio:
        file.write(json.dumps(label_studio_tasks(items, target, label_kind), default=str).encode())
    else:
        write_csv(items_frame(items, target), file)


def read_labels_file(path: Path, settings: Settings, label_kind: LabelKind = "class") -> list[RowLabel]:
    """A table with the columns `row` and `label`, or Label Studio's JSON. A blank label changes nothing."""
    with path.open("rb") as file:
        is_json_list = file.read(64).translate(None, b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"[")
    if is_json_list:
        return _from_label_studio(path)
    table = read_content(path, ReadOptions(), settings)
    if not isinstance(table, Table):
        raise InvalidInputError("kind_mismatch", "The file must be a table with the columns `row` and `label`.")
    rows, labels = (as_text(table.column(table.require(name, "of the audit's items"))) for name in ("row", "label"))
    if label_kind == "number":  # The whole file settles its decimal mark.
        labels, _ = read_number_labels(table, table.require("label", "of the audit's items"), labels, is_source=True)
    pairs = zip(rows, labels, strict=True)
    return [RowLabel(row=_row_number(row), label=label) for row, label in pairs if label is not None]


def _shown_columns(target: Dataset, rows: np.ndarray) -> dict[str, pl.Series]:
    content = target.content
    if not isinstance(content, Table | Pictures) and content.ndim == 2:
        return {str(j): pl.Series(column) for j, column in enumerate(dense(content[rows, :MOST_NUMBERS]).T)}
    table = content if isinstance(content, Table) else target.metadata
    hidden = {name for name, column in target.roles.items() if column.type in ("label", "id", "score")}
    if table is None:
        return {}
    if table is target.metadata and target.labels is not None:
        # Metadata keeps no roles, and any of its columns could be the label.
        return {}
    cells = {name: table.load(position).gather(rows) for position, name in enumerate(table.names) if name not in hidden}
    return {
        name: column for name, column in cells.items() if not (column.dtype.is_nested() or column.dtype == pl.Binary)
    }


def _row_number(cell: Any) -> int:
    """A spreadsheet may write 1234 as 1234.0, or with a mark between the thousands."""
    text = str(cell)
    digits = re.sub(r"\D", "", text) if re.fullmatch(r"[1-9]\d{0,2}([.,'\s]\d{3})+", text) else canonical(text)
    if not (digits.isascii() and digits.isdigit() and len(digits) < 19):
        raise InvalidInputError(
            "row_not_asked", f"A labelled line has {quoted([cell or ''])} for its `row`. Restore the number."
        )
    return int(digits)


def _from_label_studio(path: Path) -> list[RowLabel]:
    """Both of its exports: the full one, and JSON-MIN."""
    labels = []
    try:
        with open_text(path) as file:
            tasks = json.load(file)
        for task in tasks:
            if "data" not in task:
                label = task.get("label")
                label = label[0]["number"] if isinstance(label, list) and len(label) == 1 else label
                labels += [] if label is None else [RowLabel(row=_row_number(task["row"]), label=label)]
                continue
            row = _row_number(task["data"]["row"])
            annotations = task.get("annotations") or []
            results = [result for each in annotations if not each.get("was_cancelled") for result in each["result"]]
            choices = [choice for result in results for choice in result["value"].get("choices", ())]
            choices += [result["value"]["number"] for result in results if "number" in result["value"]]
            labels += [RowLabel(row=row, label=choice) for choice in choices]
            labels += [RowLabel(row=row, skipped=True)] * bool(annotations and not choices)
    except InvalidInputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InvalidInputError(
            "malformed_json", f"The file is not a Label Studio export of the audit's items: {str(error)[:200]}."
        ) from error
    return labels
