"""Files, arrays and data frames in; one Dataset out."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from reprior.core.errors import InvalidInputError, Notice, TooLargeError, quoted
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.cells.ordered_labels import (
    OF_CLASSES,
    READ_AS_NUMBER,
    USE_NUMBER,
    are_too_many_measurements,
    measurement_warnings,
    read_number_labels,
    settled_order,
)
from reprior.io.dataset import Dataset
from reprior.io.files import read_file
from reprior.io.formats.arrays import as_array, attach, dataset_from_array
from reprior.io.formats.frames import table_from_pandas
from reprior.io.formats.records import as_record, is_ranking, table_from_records
from reprior.io.metadata import attach_metadata, packed_metadata
from reprior.io.picture_columns import dataset_from_picture_column, picture_column
from reprior.io.rankings import with_listed_scores
from reprior.io.roles import dataset_from_table, label_options
from reprior.io.score_columns import mark_score_columns
from reprior.io.table import Table, cell_text, table_from_frame, table_from_rows

ROLE_FIELDS = ("label_column", "id_column", "group_column", "domain_column")


def read_dataset(
    data: Any,
    options: ReadOptions | None = None,
    *,
    source: ReadOptions | None = None,
    settings: Settings | None = None,
    metadata: Any = None,
) -> Dataset:
    """Read a path, an array, a data frame, records or texts; or a tuple of rows, labels and perhaps groups.

    `source` is given when reading a target. `metadata` is a table about an archive's pictures, as a path or a frame.
    """
    if isinstance(data, Dataset):
        return data
    options = options or ReadOptions()
    settings = settings or Settings()
    if options.confidence_column:
        options = options.model_copy(update={"score_type": options.score_type or "label"})
    if options.kind is None and (options.confidence_column or (source and source.kind == "scores")):
        options = options.model_copy(update={"kind": "scores"})
    data, labels, groups = (
        (*data, None, None)[:3] if isinstance(data, tuple) and len(data) in (2, 3) else (data, None, None)
    )
    inherited = {name: getattr(options, name) or getattr(source, name, None) for name in ROLE_FIELDS}
    if source and options.first_index is None:
        inherited["first_index"] = source.first_index
    if source and source.header_row == 0 and options.header_row is None:
        inherited["header_row"] = 0
    content = read_content(data, label_options(options, source).model_copy(update=inherited), settings)
    if isinstance(content, Table):
        content, options = _with_scores(content, options, source, settings)
    dataset = _from_table(content, options, source, settings) if isinstance(content, Table) else content
    dataset.options = options
    dataset.name = Path(data).name if isinstance(data, str | os.PathLike) else None
    if isinstance(content, Table) and (hasattr(data, "iloc") or isinstance(data, pl.DataFrame)):
        dataset.given = data
    elif isinstance(content, Table) and _is_texts(data):
        dataset.given = np.asarray(data, object)
    if options.kind == "scores" and isinstance(dataset.content, np.ndarray) and dataset.content.ndim == 2:
        dataset = replace(dataset, kind="scores", content=_score_table(dataset.content))
    if options.kind not in (None, dataset.kind) or (
        isinstance(dataset.content, Table) and dataset.kind in ("array", "images")
    ):
        raise InvalidInputError("kind_mismatch", f"The data is not of kind {options.kind!r}. Leave `kind` out.")
    if metadata is not None:
        _add_metadata(dataset, metadata, source, settings)
    elif dataset.packed_tables:
        _add_packed_metadata(dataset, source)
    attach(dataset, as_cells(labels), as_cells(groups), label_options(options, source))
    for field, found in (("group_column", dataset.groups), ("domain_column", dataset.domains)):
        if (wanted := getattr(options, field)) and found is None:
            raise InvalidInputError(
                "missing_column",
                f"There is no column {wanted!r} (the {field}). "
                "Pictures take it from `metadata`, and an NPZ file from an array of that name.",
            )
    _settle_labels(dataset, label_options(options, source), source is None, settings)
    if isinstance(dataset.content, Table) and dataset.kind == "scores":
        mark_score_columns(dataset, dataset.content, is_source=source is None)
    return dataset


def read_content(data: Any, options: ReadOptions, settings: Settings) -> Table | Dataset:
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return read_file(Path(data), options, settings)
    if isinstance(data, pl.DataFrame) or (hasattr(data, "column_names") and hasattr(data, "__arrow_c_stream__")):
        return table_from_frame(pl.DataFrame(data))
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return table_from_pandas(data)
    if isinstance(data, list) and data and (isinstance(data[0], dict) or is_ranking(data[0])):
        return table_from_records(lambda: map(as_record, data), settings)
    if _is_texts(data):
        return table_from_rows(["text"], ([cell_text(text)] for text in np.asarray(as_cells(data))))
    return dataset_from_array(as_array(data), options, settings)


def _settle_labels(dataset: Dataset, options: ReadOptions, is_source: bool, settings: Settings) -> None:
    if dataset.labels is None:
        return
    if (
        is_source
        and options.label_kind == "class"
        and dataset.kind != "scores"
        and are_too_many_measurements(dataset.labels, settings.max_classes)
    ):
        # A target is uploaded without its source's fields, and must not be refused for labels that only score.
        dataset.options = options = options.model_copy(update={"label_kind": "number"})
        dataset.warnings = [*(n for n in dataset.warnings if n.code not in OF_CLASSES), READ_AS_NUMBER]
    if options.label_kind != "number":
        settings.enforce("max_classes", dataset.labels.drop_nulls().n_unique(), "Classes in the labels", USE_NUMBER)
    elif not dataset.has_numbers:  # An array's labels, or the names of folders.
        cells = table_from_frame(pl.DataFrame({"label": dataset.labels}))
        cells.decimal = options.decimal or "."
        values, warnings = read_number_labels(cells, "label", dataset.labels, is_source)
        dataset.labels = values if values.count() else None
        dataset.warnings += warnings
    if is_source and options.label_kind == "ordinal":
        order, warnings = settled_order(dataset.class_counts or (), options.class_order)
        dataset.options = dataset.options.model_copy(update={"class_order": order})
        dataset.warnings += warnings
    elif is_source and options.label_kind == "class" and dataset.kind != "scores":
        dataset.warnings += measurement_warnings(dataset.class_counts or ())


def _with_scores(
    table: Table, options: ReadOptions, source: ReadOptions | None, settings: Settings
) -> tuple[Table, ReadOptions]:
    """A ranking in each row makes a source one of scores, unless its fields say what else to read."""
    fields = source if source and source.kind == "scores" else options
    is_scores = options.kind == "scores"
    named = list(map(table.find, fields.score_columns))
    is_told = options.kind or options.ignore_columns or options.column_types or options.label_kind == "number"
    may_guess = source is None and not is_told
    if not table.rows or fields.score_type == "label" or not (is_scores or may_guess):
        return table, options
    spread = with_listed_scores(table, settings, is_scores)
    # Naming the column that holds the lists says no more than is found anyway.
    stems = [name for name in options.score_columns if not spread.find(name)]
    if spread is table or (named and all(named) and not stems):
        return table, options
    return spread, options.model_copy(
        update={"kind": "scores", "score_columns": [] if len(stems) == 1 else options.score_columns}
    )


def _from_table(table: Table, options: ReadOptions, source: ReadOptions | None, settings: Settings) -> Dataset:
    if name := picture_column(table, options, source):
        return dataset_from_picture_column(table, name, options, source, settings)
    return dataset_from_table(table, options, source)


def _is_texts(data: Any) -> bool:
    is_flat = isinstance(data, list | pl.Series) or getattr(data, "ndim", None) == 1
    return is_flat and any(isinstance(value, str) for value in data)


def _add_metadata(dataset: Dataset, metadata: Any, source: ReadOptions | None, settings: Settings) -> None:
    if dataset.kind != "array" and (dataset.kind != "images" or dataset.ids is None):
        raise InvalidInputError(
            "kind_mismatch", "Only an archive of pictures or an array takes `metadata`. Leave it out."
        )
    try:
        table = read_content(metadata, dataset.options, settings)
        if not isinstance(table, Table):
            raise InvalidInputError("kind_mismatch", "It must be a table, with a column of the pictures' paths.")
        attach_metadata(dataset, table, source)
    except InvalidInputError as error:
        raise type(error)(error.code, f"In `metadata`: {error.message}") from error


def _add_packed_metadata(dataset: Dataset, source: ReadOptions | None) -> None:
    """A file with a usual name may be about something else, and must not keep the pictures from being read."""
    try:
        attach_metadata(dataset, packed_metadata(dataset), source)
    except TooLargeError:
        raise
    except InvalidInputError as error:
        message = f"{quoted(dataset.packed_tables, 4)} gave no labels: {error.message}"
        dataset.warnings.append(Notice(code="files_skipped", message=message))


def as_cells(values: Any) -> np.ndarray | None:
    if values is None:
        return None
    if hasattr(values, "iloc"):
        return values.astype(object).where(values.notna(), None).to_numpy()
    # Left to itself, NumPy would turn a NaN among words into the word "nan".
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def _score_table(scores: np.ndarray) -> Table:
    """An array of scores has a column for each class, named by its position. A lone column names no class."""
    columns = scores.astype(float).T
    return table_from_frame(pl.DataFrame({str(i) if len(columns) > 1 else "score": x for i, x in enumerate(columns)}))
