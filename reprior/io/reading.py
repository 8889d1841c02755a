"""The way into the package: a file, an array or a data frame comes in, and one `Dataset` goes out."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from reprior.core.addresses import is_location
from reprior.core.errors import InvalidInputError
from reprior.core.frames import collected
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset, Summary
from reprior.io.files import read_file
from reprior.io.formats.arrays import as_array, attach_labels, attach_role, dataset_from_array
from reprior.io.formats.frames import table_from_pandas
from reprior.io.formats.records import as_record, is_ranking, table_from_records
from reprior.io.label_columns import label_options
from reprior.io.labels.label_studio import with_tasks_flattened
from reprior.io.labels.settling import settle_labels
from reprior.io.locations import as_local_file
from reprior.io.metadata import attach_metadata, attach_packed_metadata
from reprior.io.picture_columns import dataset_from_picture_column, picture_column
from reprior.io.rankings import with_listed_scores
from reprior.io.roles import GROUP, ROLES
from reprior.io.score_columns import mark_score_columns
from reprior.io.table import Table, cell_text, table_from_frame, table_from_rows
from reprior.io.table_datasets import dataset_from_table


def read_dataset(
    data: Any,
    options: ReadOptions | None = None,
    *,
    source: ReadOptions | None = None,
    settings: Settings | None = None,
    metadata: Any = None,
    stored: Summary | None = None,
) -> Dataset:
    """Read a location, an array, a data frame, records or texts; or a tuple of rows, labels and perhaps groups.

    `source` is given when reading a target. `metadata` is a table about an archive's pictures, as a path or a frame.
    `stored` is how the file was read at its upload, which later rules must not change.
    """
    if isinstance(data, Dataset):
        return data
    options = _with_implied_fields(options or ReadOptions(), source)
    settings = settings or Settings()
    rows, labels, groups = _unpack(data)
    dataset = _read_rows(rows, options, source, settings)
    if metadata is not None:
        _add_metadata(dataset, metadata, source, settings)
    elif dataset.packed_tables:
        attach_packed_metadata(dataset, source)
    attach_labels(dataset, as_cells(labels), label_options(options, source))
    attach_role(dataset, GROUP, as_cells(groups), "groups")
    _require_roles(dataset)
    settle_labels(dataset, source, settings, stored)
    if isinstance(dataset.content, Table) and dataset.kind == "scores":
        mark_score_columns(dataset, dataset.content, is_source=source is None)
    return dataset


def read_content(data: Any, options: ReadOptions, settings: Settings) -> Table | Dataset:
    """A table whose columns have no roles yet, or else a dataset of pictures or of an array."""
    if isinstance(data, Table):
        return data
    if is_location(data):
        with as_local_file(data, settings) as path:
            return read_file(path, options, settings)
    data = collected(data)
    if isinstance(data, pl.DataFrame):
        return table_from_frame(data)
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return table_from_pandas(data)
    if isinstance(data, list) and data and (isinstance(data[0], dict) or is_ranking(data[0])):
        return table_from_records(with_tasks_flattened(lambda: map(as_record, data), options), settings)
    if _is_texts(data):
        return table_from_rows(["text"], ([cell_text(text)] for text in np.asarray(as_cells(data))))
    return dataset_from_array(as_array(data), options, settings)


def as_cells(values: Any) -> np.ndarray | None:
    """A list, an array or a series as an array in which a missing value stays missing."""
    if values is None:
        return None
    values = collected(values)
    if hasattr(values, "iloc"):
        return values.astype(object).where(values.notna(), None).to_numpy()
    # Left to itself, NumPy would turn a NaN among words into the word "nan".
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def _unpack(data: Any) -> tuple[Any, Any, Any]:
    """The rows, the labels and the groups."""
    if isinstance(data, tuple) and len(data) == 3:
        return data
    if isinstance(data, tuple) and len(data) == 2:
        return *data, None
    return data, None, None


def _is_texts(data: Any) -> bool:
    is_flat = isinstance(data, list | pl.Series) or getattr(data, "ndim", None) == 1
    return is_flat and any(isinstance(value, str) for value in data)


def _with_implied_fields(options: ReadOptions, source: ReadOptions | None) -> ReadOptions:
    """A confidence implies a labeller's answers, and a source of scores implies a target of scores."""
    implied: dict[str, str] = {}
    if options.confidence_column:
        implied["score_type"] = options.score_type or "label"
    if options.confidence_column or (source and source.kind == "scores"):
        implied["kind"] = options.kind or "scores"
    return options.model_copy(update=implied)


def _with_inherited_fields(options: ReadOptions, source: ReadOptions | None) -> ReadOptions:
    """The fields for a format's reader. A target takes from its source those that it leaves open."""
    if source is None:
        return options
    column_fields = ["label_column", *(role.field for role in ROLES)]
    inherited = {field: getattr(options, field) or getattr(source, field) for field in column_fields}
    if options.first_index is None:
        inherited["first_index"] = source.first_index
    if options.header_row is None and source.header_row == 0:
        inherited["header_row"] = 0
    return label_options(options, source).model_copy(update=inherited)


def _read_rows(data: Any, options: ReadOptions, source: ReadOptions | None, settings: Settings) -> Dataset:
    if isinstance(data, pl.LazyFrame):  # A user's own classifier gets it as the frame that it stands for.
        data = data.collect()
    content = read_content(data, _with_inherited_fields(options, source), settings)
    if isinstance(content, Table):
        dataset = _from_table(content, options, source, settings)
        if hasattr(data, "iloc") or isinstance(data, pl.DataFrame):
            dataset.given = data
        elif _is_texts(data):
            dataset.given = np.asarray(data, object)
    else:
        dataset = replace(content, options=options)
    if is_location(data):
        dataset.name = Path(data).name
    kind = dataset.options.kind
    if kind == "scores" and isinstance(dataset.content, np.ndarray) and dataset.content.ndim == 2:
        dataset = replace(dataset, kind="scores", content=_score_table(dataset.content))
    is_mislabelled_table = isinstance(dataset.content, Table) and dataset.kind in ("array", "images")
    if kind not in (None, dataset.kind) or is_mislabelled_table:
        raise InvalidInputError("kind_mismatch", f"The data is not of kind {kind!r}. Leave `kind` out.")
    return dataset


def _from_table(table: Table, options: ReadOptions, source: ReadOptions | None, settings: Settings) -> Dataset:
    table, options = _with_score_columns(table, options, source, settings)
    if name := picture_column(table, options, source):
        return dataset_from_picture_column(table, name, options, source, settings)
    return dataset_from_table(table, options, source)


def _with_score_columns(
    table: Table, options: ReadOptions, source: ReadOptions | None, settings: Settings
) -> tuple[Table, ReadOptions]:
    """A list of scores in each row becomes columns, and makes a source one of scores unless its fields object."""
    score_fields = source if source and source.kind == "scores" else options
    is_scores = options.kind == "scores"
    has_other_plans = options.kind or options.ignore_columns or options.column_types or options.label_kind == "number"
    may_guess = source is None and not has_other_plans
    if not table.rows or score_fields.score_type == "label" or not (is_scores or may_guess):
        return table, options
    spread = with_listed_scores(table, settings, is_scores)
    # `score_columns` may name the column of lists, which has just given way to a column for each class.
    list_columns = [name for name in options.score_columns if not spread.find(name)]
    has_named_columns = score_fields.score_columns and all(map(table.find, score_fields.score_columns))
    if spread is table or (has_named_columns and not list_columns):
        return table, options
    score_columns = [] if len(list_columns) == 1 else options.score_columns
    return spread, options.model_copy(update={"kind": "scores", "score_columns": score_columns})


def _score_table(scores: np.ndarray) -> Table:
    """An array of scores has a column for each class, named by its position. A lone column names no class."""
    width = scores.shape[1]
    names = ["score"] if width == 1 else [str(position) for position in range(width)]
    return table_from_frame(pl.DataFrame(dict(zip(names, scores.astype(float).T, strict=True))))


def _add_metadata(dataset: Dataset, metadata: Any, source: ReadOptions | None, settings: Settings) -> None:
    is_archive = dataset.kind == "images" and dataset.ids is not None
    if not (is_archive or dataset.kind == "array"):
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


def _require_roles(dataset: Dataset) -> None:
    options = dataset.options
    if dataset.table is None and (options.judge_columns or options.rater_columns or options.prediction_column):
        raise InvalidInputError(
            "missing_column",
            "Judges, raters and predictions are columns. Pictures and arrays take them from `metadata`.",
        )
    for role in ROLES:
        column = role.column(dataset.options)
        if column and role.is_required and role.values(dataset) is None:
            raise InvalidInputError(
                "missing_column",
                f"There is no column {column!r} (the {role.field}). "
                "Pictures take it from `metadata`, and an NPZ file from an array of that name.",
            )
