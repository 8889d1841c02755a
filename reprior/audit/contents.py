"""What a rater is shown of a row: its own columns and its picture, and nothing that tells or suggests its label."""

import base64
import hashlib
import io
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from reprior.core.audits import AuditItem
from reprior.io.columns import PART_OF_LABEL
from reprior.io.dataset import Dataset, dense
from reprior.io.pictures import Pictures, each_picture
from reprior.io.table import Table, is_nested, name_key

HIDDEN_ROLES = ("label", "id", "score", "judge", "rater", "prediction")
# The names that a sheet has a use of its own for.
SHEET_COLUMNS = ("row", "id", "audit", "rater", "label")
# In pixels: enough to judge a photo by, and small enough to send a hundred in one file.
PICTURE_SIDE = 640
# More numbers than a spreadsheet has columns for are of no use to a person.
MOST_NUMBERS = 1000
FINGERPRINT_ROWS = 50
_PICTURE_PATH = r"(?i)\.(jpe?g|png|webp|avif|bmp|gif|tiff?|ppm)$"


def with_score_columns(target: Dataset, names: list[str]) -> Dataset:
    """A target does not know which of its columns are scores, and takes every free one for a candidate."""
    keys = set(map(name_key, names))
    roles = {name: column for name, column in target.roles.items() if column.type != "score" or name_key(name) in keys}
    return replace(target, roles=roles)


def has_pictures(dataset: Dataset) -> bool:
    content = dataset.content
    return isinstance(content, Pictures) or (isinstance(content, np.ndarray) and content.ndim == 4)


def shown_frame(items: list[AuditItem], dataset: Dataset, reserved: tuple[str, ...] = SHEET_COLUMNS) -> pl.DataFrame:
    """`row`, `id`, and the rows' own columns. One with a `reserved` name gets another."""
    rows = [item.row for item in items]
    # A picture's id is its path, in which a folder or the file's name may tell its class.
    ids = [str(item.row) if isinstance(dataset.content, Pictures) else item.id for item in items]
    columns = {"row": pl.Series(rows, dtype=pl.Int64), "id": pl.Series(ids, dtype=pl.String)}
    for name, cells in _shown_columns(dataset, dataset.locate(rows)).items():
        while name_key(name) in reserved or name in columns:
            name = f"{name} (data)"
        columns[name] = cells
    return pl.DataFrame(columns)


def row_contents(item: AuditItem, dataset: Dataset) -> dict[str, Any]:
    """An item's columns. A picture is a data URL under `image`."""
    if not has_pictures(dataset):
        return records_of(shown_frame([item], dataset))[0]
    record = records_of(shown_frame([item], dataset, (*SHEET_COLUMNS, "image")))[0]
    return record | {"image": picture_url(item, dataset)}


def records_of(frame: pl.DataFrame) -> list[dict[str, Any]]:
    """With only such values as JSON has."""

    def plain(cells: pl.Series) -> pl.Series:
        if cells.dtype.is_float():
            return cells.set(~cells.is_finite().fill_null(False), None)
        if cells.dtype == pl.Duration:
            return cells.dt.to_string()
        return cells if cells.dtype.is_integer() or cells.dtype == pl.Boolean else cells.cast(pl.String)

    return pl.DataFrame([plain(cells) for cells in frame]).to_dicts()


def picture_jpeg(item: AuditItem, dataset: Dataset) -> bytes:
    (row,) = dataset.locate([item.row])
    assert isinstance(dataset.content, Pictures | np.ndarray)
    (picture,) = each_picture(dataset.content, range(row, row + 1), PICTURE_SIDE)
    picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=90)
    return file.getvalue()


def picture_url(item: AuditItem, dataset: Dataset) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(picture_jpeg(item, dataset)).decode()}"


def fingerprint(dataset: Dataset) -> str:
    """The same for the same rows, whatever labels they have been given since."""
    rows = np.unique(np.linspace(0, len(dataset) - 1, FINGERPRINT_ROWS).astype(int))
    table = dataset.table
    hints = [name for name, column in dataset.table_roles.items() if column.type in ("score", "judge", "prediction")]
    columns = [dataset.row_ids.gather(rows), *_shown_columns(dataset, rows).values()]
    columns += [table.cells(name).gather(rows) for name in hints] if table else []
    digest = hashlib.sha256(repr([len(dataset), *(cells.to_list() for cells in columns)]).encode(errors="replace"))
    if isinstance(dataset.content, np.ndarray):
        digest.update(dataset.content[rows].tobytes())
    for values in (dataset.weights, dataset.groups):
        digest.update(b"none" if values is None else values[rows].tobytes())
    return digest.hexdigest()[:16]


def _shown_columns(dataset: Dataset, rows: np.ndarray) -> dict[str, pl.Series]:
    content = dataset.content
    if not isinstance(content, Table | Pictures) and content.ndim == 2:
        numbers = dense(content[rows, :MOST_NUMBERS])
        return {str(position): pl.Series(column) for position, column in enumerate(numbers.T)}
    table = dataset.table
    # Beside pictures with labels, any column could be the label in another form.
    if table is None or (table is dataset.metadata and dataset.labels is not None):
        return {}
    roles = dataset.table_roles.values()
    hidden = {column.name for column in roles if column.type in HIDDEN_ROLES or column.reason == PART_OF_LABEL}
    columns = {name: table.cells(name).gather(rows) for name in table.flat_names if name not in hidden}
    return {name: cells for name, cells in columns.items() if _can_be_shown(cells, has_pictures(dataset))}


def _can_be_shown(cells: pl.Series, beside_pictures: bool) -> bool:
    is_path = beside_pictures and cells.dtype == pl.String and cells.str.contains(_PICTURE_PATH).any()
    return not (is_nested(cells.dtype) or is_path)
