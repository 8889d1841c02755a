"""The scores and labels of an estimate, where they come as files or as tables that are not computed yet."""

from typing import Any

import polars as pl

from reprior.core.addresses import is_location
from reprior.core.errors import InvalidInputError, quoted
from reprior.core.frames import collected
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.cells.categories import as_text
from reprior.io.cells.numbers import read_numbers
from reprior.io.reading import read_content
from reprior.io.table import Table


def scores_in(data: Any, settings: Settings | None = None) -> Any:
    """A table's only column, or else all its columns. Arrays and lists stay as they are."""
    rows = _loaded(data, settings)
    if isinstance(rows, Table):
        rows = pl.DataFrame({name: _numbers_or_words(rows, name) for name in rows.names})
    return rows.to_series() if isinstance(rows, pl.DataFrame) and rows.width == 1 else rows


def labels_in(data: Any, settings: Settings | None = None) -> Any:
    """A table's only column, or else its column `label`. Arrays and lists stay as they are."""
    rows = _loaded(data, settings)
    if isinstance(rows, Table):
        return _whole_numbers_or_words(rows.column(_label_column(rows.names)))
    return rows[_label_column(rows.columns)] if isinstance(rows, pl.DataFrame) else rows


def _loaded(data: Any, settings: Settings | None) -> Any:
    if not is_location(data):
        return collected(data)
    content = read_content(data, ReadOptions(), settings or Settings())
    return content if isinstance(content, Table) else content.content


def _label_column(names: list[str]) -> str:
    if len(names) > 1 and "label" not in names:
        raise InvalidInputError("bad_labels", f"source_labels has the columns {quoted(names)}, and none is `label`.")
    return "label" if "label" in names else names[0]


def _numbers_or_words(table: Table, name: str) -> pl.Series:
    if table.position(name) in table.nested or table.cells(name).dtype != pl.String:
        return table.cells(name)
    numbers = read_numbers(table, name)
    if numbers.stray.sum() > numbers.values.count():
        return as_text(table.cells(name))
    # −inf, which may be a log-probability, counts as stray.
    return numbers.values.fill_null(table.cells(name).cast(pl.Float64, strict=False))


def _whole_numbers_or_words(cells: pl.Series) -> pl.Series:
    """The default order of the classes is then the one that `predict_proba` has: 2 before 10."""
    if cells.dtype != pl.String:
        return cells
    text = as_text(cells)
    numbers = text.cast(pl.Int64, strict=False)
    return numbers if numbers.cast(pl.String).equals(text) else text
