"""One column of the frame that a user's estimator gets, from a file or a request."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from pandas.api.types import infer_dtype

from reprior.features.own_cells import PANDAS_MISSING, read_own_numbers, spelled_as_known
from reprior.io.cells.categories import as_text
from reprior.io.labels.spellings import TRUTH_VALUES
from reprior.io.number_text import matches, parse_floats
from reprior.io.table import Table, cell_text

# A column with more distinct values is an id or a text, and has no spellings to match.
MOST_CATEGORIES = 10_000
NUMBERS = ("integer", "floating", "mixed-integer-float")


@dataclass(frozen=True)
class FrameColumn:
    name: str  # in the source
    dtype: Any
    # The values that the estimator knows, or else those of the source. They may include how it writes a missing one.
    known: list[Any]

    @classmethod
    def of(cls, name: str, values: pd.Series, is_text: bool, learned: list[Any]) -> Self:
        """`values` are the source's. What a fitted estimator has `learned` of the column goes before them."""
        filled = pd.Series(learned, dtype=object).dropna().infer_objects()
        if filled.empty:
            has_categories = infer_dtype(values) in ("string", "boolean", "categorical") and not is_text
            distinct = values.unique() if has_categories else []
            return cls(name, values.dtype, learned + list(distinct) if 0 < len(distinct) <= MOST_CATEGORIES else [])
        if infer_dtype(filled) in NUMBERS:
            holds_numbers = infer_dtype(np.asarray(values.dropna())) in NUMBERS
            return cls(name, values.dtype if holds_numbers else np.dtype(float), [])
        is_alike = infer_dtype(np.asarray(values.dropna())) == infer_dtype(filled)
        return cls(name, values.dtype if is_alike else filled.dtype, learned)

    def fits(self, values: pd.Series) -> bool:
        """Whether a frame's column may go to the estimator as it is."""
        if isinstance(self.dtype, pd.CategoricalDtype):
            return values.dtype == self.dtype and values.cat.categories.equals(self.dtype.categories)
        if self.known:
            return bool(values.isin(self.known).all())
        return self.dtype.kind not in "iuf" or values.dtype.kind in "iufb"

    def read(self, table: Table) -> pd.Series:
        if isinstance(self.dtype, pd.CategoricalDtype):
            known = self.dtype.categories
            values = FrameColumn(self.name, known.dtype, known.tolist()).read(table)
            # The known categories keep their codes.
            new = [value for value in values.dropna().unique() if value not in known]
            return values.astype(pd.CategoricalDtype([*known, *new] if new else known, self.dtype.ordered))
        if self.dtype.kind in "iuf":
            numbers = pd.Series(read_own_numbers(table, [self.name])[0][:, 0])
            # A fraction or a missing value can only be a float.
            return numbers.astype(self.dtype) if (numbers == numbers.round()).all() else numbers
        values = self._objects(table.column(self.name))
        if self.dtype.kind == "M":
            return pd.to_datetime(values, format="ISO8601")
        is_of_its_type = infer_dtype(values, skipna=False) == "boolean" or isinstance(self.dtype, pd.StringDtype)
        return values.astype(self.dtype) if is_of_its_type else values

    def _objects(self, cells: pl.Series) -> pd.Series:
        blanks = [value for value in self.known if pd.isna(value) or value == ""]
        by_text = {cell_text(value): value for value in self.known if not pd.isna(value)}
        texts = spelled_as_known(cells, by_text) if self.known else cells.cast(str).set(as_text(cells).is_null(), None)
        missing = blanks[0] if blanks else np.nan
        return pd.Series([missing if text is None else by_text.get(text, text) for text in texts], dtype=object)


def as_pandas_reads(table: Table, name: str, column_type: str, is_typed_by_user: bool) -> pd.Series:
    """A file's column with the type that pandas would give it. Numbers may be written in any way that we can read."""
    cells = table.cells(name)
    if cells.dtype != pl.String:
        is_plain = cells.dtype.is_integer() or cells.dtype.is_float() or column_type != "number"
        return (cells if is_plain else table.column(name).cast(float)).to_pandas()
    # In a format that has types, such as Parquet, text is text.
    has_no_types = table.is_parsed or table.delimiter is not None
    may_guess = has_no_types and not is_typed_by_user
    is_missing = as_text(cells).is_null()
    if has_no_types:
        is_missing |= cells.is_in(list(PANDAS_MISSING)).fill_null(True)
    filled = as_text(cells.filter(~is_missing))
    if column_type == "number" or (may_guess and parse_floats(filled).is_not_null().all()):
        are_integers = not is_missing.any() and matches(filled, r"[-+]?\d{1,15}").all()
        return FrameColumn(name, np.dtype(int if are_integers else float), []).read(table)
    if may_guess and filled.str.to_lowercase().is_in(list(TRUTH_VALUES)).all():
        return FrameColumn(name, np.dtype(bool), [False, True]).read(table)
    return pd.Series(cells.set(is_missing, None).to_list()).fillna(np.nan)
