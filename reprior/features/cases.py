"""Tell the cases from the rows that are empty in every feature, such as REDCap's rows for a repeating form."""

import numpy as np
import polars as pl

from reprior.core.errors import Notice
from reprior.features.schema import ArraySchema, Schema, TableSchema
from reprior.io.cells.categories import as_text
from reprior.io.cells.matching import FEWEST_ROWS
from reprior.io.cells.numbers import MISSING_WORDS
from reprior.io.columns import FEATURE_TYPES, SURE_ID_NAME, Column
from reprior.io.dataset import Dataset
from reprior.io.table import Table, is_nested, name_key

# If this share of the labelled rows is empty, their labels show what an empty row means, and it is a case.
LEAST_LABELLED_SHARE = 0.01


def case_columns(source: Dataset, by: str | None) -> list[str]:
    """The columns of which a case fills at least one. There are none if empty rows are cases too."""
    if source.labels is None:
        return []
    is_labelled = source.labels.is_not_null()
    names = _feature_names(source, is_labelled, by)
    labelled_empty = is_labelled.gather(empty_rows(source, names)).sum()
    return [] if labelled_empty >= max(FEWEST_ROWS, LEAST_LABELLED_SHARE * source.labels.count()) else names


def case_columns_of(schema: Schema) -> list[str]:
    return schema.case_columns if isinstance(schema, TableSchema | ArraySchema) else []


def _feature_names(source: Dataset, is_labelled: pl.Series, by: str | None) -> list[str]:
    table = source.content
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return list(map(str, range(table.shape[1])))
    if source.kind != "table" or not isinstance(table, Table):
        return []
    has_unlabelled = not is_labelled.all() or source.file_rows is not None
    return [
        column.name
        for column in source.summary.columns or ()
        if column.type in FEATURE_TYPES
        and name_key(column.name) != name_key(by or "")
        and not SURE_ID_NAME.fullmatch(column.name)
        and (not has_unlabelled or _varies(table, column, is_labelled))
    ]


def empty_rows(dataset: Dataset, names: list[str]) -> np.ndarray:
    """The positions of the rows that fill none of these columns."""
    table = dataset.content
    if names and isinstance(table, np.ndarray) and table.ndim == 2:
        return np.flatnonzero(np.isnan(np.fmax.reduce(table, axis=1)))
    if not isinstance(table, Table):
        return np.arange(0)
    rows = None
    for name in names:
        # In JSON, a vector has a column for each entry.
        if spelling := table.find(name) or table.find(f"{name}.0"):
            cells = table.cells(spelling)
            is_empty = _is_empty(cells if rows is None else cells.gather(rows))
            rows = np.flatnonzero(is_empty) if rows is None else rows[is_empty]
            if not len(rows):
                break
    return np.arange(0) if rows is None else rows


def empty_rows_notice(rows: np.ndarray) -> Notice:
    message = (
        f"{len(rows)} rows are empty in every feature, the first being data row {rows[0] + 1}. They get a prediction, "
        "but no estimate counts them."
    )
    return Notice(code="empty_rows", message=message)


def _varies(table: Table, column: Column, is_labelled: pl.Series) -> bool:
    """A column that only tells the labelled rows from the others, such as the name of the form, says nothing."""
    if column.type not in ("number", "category") or (column.type == "number" and not column.missing):
        return True
    return as_text(table.column(column.name).filter(is_labelled)).n_unique() > 1


def _is_empty(cells: pl.Series) -> np.ndarray:
    if isinstance(cells.dtype, pl.List):
        return (cells.list.len() == 0).fill_null(True).to_numpy()
    if is_nested(cells.dtype):
        return cells.is_null().to_numpy()
    if cells.dtype.is_numeric():
        return np.isnan(cells.cast(pl.Float64).to_numpy())
    return as_text(cells).str.to_lowercase().is_in([*MISSING_WORDS, "[]"]).fill_null(True).to_numpy()
