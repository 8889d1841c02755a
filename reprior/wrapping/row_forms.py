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
from reprior.io.columns import with_parts
from reprior.io.dataset import Dataset, dense
from reprior.io.table import Table


@dataclass(frozen=True)
class RowForm:
    kind: Literal["pandas", "polars", "texts", "array", "sparse"]
    # For a table: its columns, and an empty frame with the user's own names and types for them.
    columns: list[str] | None = None
    template: pd.DataFrame | None = None
    # For an array: one row's.
    shape: tuple[int, ...] = ()

    @classmethod
    def of(cls, source: Dataset, columns: list[str] | None, estimator: Any) -> Self:
        given = source.given
        table = source.content
        if not isinstance(table, Table) or columns is None:
            assert source.summary.shape
            shape = tuple(source.summary.shape if given is None else given.shape[1:])
            return cls("sparse" if sparse.issparse(table) else "array", shape=shape)
        table, given = with_vector_parts(table, columns), given if all(map(table.find, columns)) else None
        if len(columns) == 1 and (getattr(given, "ndim", 0) == 1 or hasattr(first_step(estimator), "build_analyzer")):
            return cls("texts", columns)
        if isinstance(given, pd.DataFrame | pl.DataFrame):
            empty = _selected(given, table, columns).head(0)
            is_polars = isinstance(empty, pl.DataFrame)
            return cls("polars" if is_polars else "pandas", columns, empty.to_pandas() if is_polars else empty)
        types = {column.name: column.type for column in with_parts(source.summary.columns or ())}
        empty = {name: np.empty(0, float if _holds_numbers(table, name, types[name]) else object) for name in columns}
        knows_no_names = hasattr(estimator, "n_features_in_") and not hasattr(estimator, "feature_names_in_")
        return cls("array" if knows_no_names else "pandas", columns, pd.DataFrame(empty))

    def rows(self, dataset: Dataset) -> Any:
        table = dataset.content
        given = dataset.given
        if self.columns is None:
            x = vectors_of(dataset, int(np.prod(self.shape)))
            return sparse.csr_matrix(x) if self.kind == "sparse" else dense(x).reshape(-1, *self.shape)
        assert isinstance(table, Table)
        table, given = with_vector_parts(table, self.columns), given if all(map(table.find, self.columns)) else None
        if self.template is None:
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
    inner = estimator.steps[0][1] if hasattr(estimator, "steps") else getattr(estimator, "best_estimator_", None)
    return estimator if inner is None else first_step(inner)


def _selected(frame: Any, table: Table, columns: list[str]) -> Any:
    """By position, since a frame's own names need not be text."""
    positions = [table.names.index(table.require(name, "which the classifier needs")) for name in columns]
    return frame.iloc[:, positions] if isinstance(frame, pd.DataFrame) else frame[:, positions]


def _holds_numbers(table: Table, name: str, kind: str) -> bool:
    cells = as_text(table.column(name))
    return kind == "number" or (kind == "ignored" and cells.cast(pl.Float64, strict=False).count() == cells.count())


def _column(table: Table, name: str, dtype: Any) -> pd.Series:
    """From a file or a request, with the type that the estimator saw. Missing values can only be floats."""
    inner = dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype
    if inner.kind in "iuf":
        values = pd.Series(read_values(table, [name], "number")[0][:, 0])
        values = values.astype(inner) if (values == values.round()).all() else values
    else:
        cells = table.column(name)
        texts = pd.Series(cells.cast(pl.String).to_list(), dtype=object).mask(
            as_text(cells).is_null().to_numpy(), np.nan
        )
        if inner.kind == "b":
            values = texts.str.lower().map({"true": True, "1": True, "false": False, "0": False})
        else:
            values = pd.to_datetime(texts, format="ISO8601") if inner.kind == "M" else texts
    return values.astype("category") if isinstance(dtype, pd.CategoricalDtype) else values
