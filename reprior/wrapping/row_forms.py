"""Rows in the form in which a user's estimator met them: a frame stays a frame, and sparse stays sparse."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from reprior.features.columns import read_values
from reprior.features.schema import vectors_of
from reprior.io.cells.categories import as_text
from reprior.io.cells.vectors import with_vector_parts
from reprior.io.columns import with_vector_entries
from reprior.io.dataset import Dataset, dense
from reprior.io.number_text import parse_floats
from reprior.io.table import Table


@dataclass(frozen=True)
class RowForm:
    kind: Literal["pandas", "polars", "texts", "array", "sparse"]
    # For a table: its columns, and an empty frame with the user's own names and types for them.
    columns: list[str] | None = None
    template: pd.DataFrame | None = None
    # For an array: the shape of one row.
    shape: tuple[int, ...] = ()

    @classmethod
    def of(cls, source: Dataset, columns: list[str] | None, estimator: Any) -> Self:
        table = source.content
        if not isinstance(table, Table) or columns is None:
            assert source.summary.shape
            shape = source.summary.shape if source.given is None else source.given.shape[1:]
            return cls("sparse" if sparse.issparse(table) else "array", shape=tuple(shape))
        table, given = _table_and_given(source, columns)
        if len(columns) == 1 and (getattr(given, "ndim", 0) == 1 or hasattr(first_step(estimator), "build_analyzer")):
            return cls("texts", columns)
        if isinstance(given, pd.DataFrame):
            return cls("pandas", columns, _selected(given, table, columns).head(0))
        if isinstance(given, pl.DataFrame):
            return cls("polars", columns, _selected(given, table, columns).head(0).to_pandas())
        types = {column.name: column.type for column in with_vector_entries(source.summary.columns or ())}
        empty = {name: np.empty(0, float if _holds_numbers(table, name, types[name]) else object) for name in columns}
        was_fitted_on_array = hasattr(estimator, "n_features_in_") and not hasattr(estimator, "feature_names_in_")
        return cls("array" if was_fitted_on_array else "pandas", columns, pd.DataFrame(empty))

    def rows(self, dataset: Dataset) -> Any:
        if self.columns is None:
            x = vectors_of(dataset, int(np.prod(self.shape)))
            return sparse.csr_matrix(x) if self.kind == "sparse" else dense(x).reshape(-1, *self.shape)
        table, given = _table_and_given(dataset, self.columns)
        if self.template is None:  # The rows are texts.
            return table.column(self.columns[0]).cast(pl.String).fill_null("").to_numpy()
        if isinstance(given, pd.DataFrame) and self.kind == "pandas":
            return _selected(given, table, self.columns).set_axis(self.template.columns, axis=1)
        pairs = zip(self.columns, self.template.dtypes.items(), strict=True)
        frame = pd.DataFrame({name: _column(table, column, dtype) for column, (name, dtype) in pairs})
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


def _holds_numbers(table: Table, name: str, column_type: str) -> bool:
    if column_type != "ignored":
        return column_type == "number"
    cells = as_text(table.column(name))
    return parse_floats(cells).count() == cells.count()


def _column(table: Table, name: str, dtype: Any) -> pd.Series:
    """A column of a file or a request, with the type that the estimator saw."""
    if isinstance(dtype, pd.CategoricalDtype):
        return _column(table, name, dtype.categories.dtype).astype("category")
    if dtype.kind in "iuf":
        numbers = pd.Series(read_values(table, [name], "number")[0][:, 0])
        # A fraction or a missing value can only be a float.
        return numbers.astype(dtype) if (numbers == numbers.round()).all() else numbers
    cells = table.column(name)
    is_missing = as_text(cells).is_null().to_numpy()
    texts = pd.Series(cells.cast(pl.String).to_list(), dtype=object).mask(is_missing, np.nan)
    if dtype.kind == "b":
        return texts.str.lower().map({"true": True, "1": True, "false": False, "0": False})
    return pd.to_datetime(texts, format="ISO8601") if dtype.kind == "M" else texts
