"""Rows in the form in which a user's estimator met them: a frame stays a frame, and sparse stays sparse."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from reprior.features.schema import vectors_of
from reprior.io.cells.vectors import with_vector_parts
from reprior.io.columns import with_vector_entries
from reprior.io.dataset import Dataset, dense
from reprior.io.table import Table
from reprior.wrapping.fitted_inputs import booster_categories, encoded_categories, fitted_columns
from reprior.wrapping.frame_columns import FrameColumn, as_pandas_reads


@dataclass(frozen=True)
class RowForm:
    kind: Literal["pandas", "polars", "texts", "array", "sparse"]
    # For a table: its columns, an empty frame with the user's own names and types for them, and how each is read.
    columns: list[str] | None = None
    template: pd.DataFrame | None = None
    readers: list[FrameColumn] = field(default_factory=list)
    # For an array: the shape of one row.
    shape: tuple[int, ...] = ()

    @classmethod
    def of(cls, source: Dataset, columns: list[str] | None, estimator: Any, is_fitted: bool) -> Self:
        table = source.content
        if not isinstance(table, Table) or columns is None:
            assert source.summary.shape
            shape = source.summary.shape if source.given is None else source.given.shape[1:]
            return cls("sparse" if sparse.issparse(table) else "array", shape=tuple(shape))
        table, given = _table_and_given(source, columns)
        if len(columns) == 1 and (getattr(given, "ndim", 0) == 1 or hasattr(first_step(estimator), "build_analyzer")):
            return cls("texts", columns)
        fitted = estimator if is_fitted else None
        frame = _source_frame(source, columns)
        frame = frame.set_axis(fitted_columns(fitted) or frame.columns, axis=1)
        readers = _frame_columns(source, columns, frame, fitted)
        template = pd.DataFrame({name: pd.Series(dtype=each.dtype) for name, each in zip(frame, readers, strict=True)})
        if isinstance(given, pl.DataFrame):
            return cls("polars", columns, template, readers)
        was_fitted_on_array = hasattr(estimator, "n_features_in_") and not hasattr(estimator, "feature_names_in_")
        is_array = was_fitted_on_array and not isinstance(given, pd.DataFrame)
        return cls("array" if is_array else "pandas", columns, template, readers)

    def rows(self, dataset: Dataset) -> Any:
        if self.columns is None:
            x = vectors_of(dataset, int(np.prod(self.shape)))
            return sparse.csr_matrix(x) if self.kind == "sparse" else dense(x).reshape(-1, *self.shape)
        table, given = _table_and_given(dataset, self.columns)
        if self.template is None:  # The rows are texts.
            return table.column(self.columns[0]).cast(pl.String).fill_null("").to_numpy()
        readers = dict(zip(self.template.columns, self.readers, strict=True))
        if isinstance(given, pd.DataFrame) and self.kind == "pandas":
            frame = _selected(given, table, self.columns).set_axis(self.template.columns, axis=1)
            for name, reader in readers.items():
                if not reader.fits(frame[name]):
                    frame[name] = reader.read(table).set_axis(frame.index)
            return frame
        frame = pd.DataFrame({name: reader.read(table) for name, reader in readers.items()})
        if self.kind == "polars":
            return pl.from_pandas(frame)
        return frame.to_numpy() if self.kind == "array" else frame

    def stacked(self, parts: list[Any]) -> Any:
        if self.kind == "pandas":
            assert self.template is not None
            # pandas turns a column into objects where the parts' categories differ.
            categories = dict.fromkeys(self.template.select_dtypes("category"), "category")
            return pd.concat(parts, ignore_index=True).astype(categories)
        if self.kind == "polars":
            return pl.concat(parts, how="vertical_relaxed")
        return sparse.vstack(parts, format="csr") if self.kind == "sparse" else np.concatenate(parts)


def first_step(estimator: Any) -> Any:
    """The estimator that meets the rows first, inside any pipelines and searches."""
    inner = estimator.steps[0][1] if hasattr(estimator, "steps") else getattr(estimator, "best_estimator_", None)
    return estimator if inner is None else first_step(inner)


def _table_and_given(dataset: Dataset, columns: list[str]) -> tuple[Table, Any]:
    """The dataset's table, with any parts of vectors among `columns`, and the user's own object if it has them all."""
    table = dataset.content
    assert isinstance(table, Table)
    given = dataset.given if all(map(table.find, columns)) else None
    return with_vector_parts(table, columns), given


def _selected(frame: Any, table: Table, columns: list[str]) -> Any:
    """These columns of the frame. They are taken by position, since a frame's own names need not be text."""
    positions = [table.names.index(table.require(name, "which the classifier needs")) for name in columns]
    return frame.iloc[:, positions] if isinstance(frame, pd.DataFrame) else frame[:, positions]


def _source_frame(source: Dataset, columns: list[str]) -> pd.DataFrame:
    """These columns of the user's own frame, or of the one that pandas would read from their file."""
    table, given = _table_and_given(source, columns)
    if isinstance(given, pd.DataFrame):
        return _selected(given, table, columns)
    if isinstance(given, pl.DataFrame):
        return _selected(given, table, columns).to_pandas()
    types = _column_types(source)
    typed = set(map(table.find, source.options.column_types))
    return pd.DataFrame({name: as_pandas_reads(table, name, types[name], name in typed) for name in columns})


def _column_types(source: Dataset) -> dict[str, str]:
    return {column.name: column.type for column in with_vector_entries(source.summary.columns or ())}


def _frame_columns(source: Dataset, columns: list[str], frame: pd.DataFrame, fitted: Any) -> list[FrameColumn]:
    """`frame` has the source's `columns` under the estimator's names. `fitted` is None if it is yet to be trained."""
    learned: dict[Any, list[Any]] = defaultdict(list)
    for name, values in encoded_categories(fitted, list(frame)):
        learned[name] += values
    categories = booster_categories(first_step(fitted), frame)
    types = _column_types(source)
    readers = []
    for column, (name, values) in zip(columns, frame.items(), strict=True):
        if name in categories:
            readers.append(FrameColumn(column, categories[name], []))
        else:
            readers.append(FrameColumn.of(column, values, types[column] == "text", learned[name]))
    return readers
