"""Give a user's own classifier each cell as it met it in training, whichever program has written the rows since.

pandas reads `01` as 1 and `NA` as a missing value, JSON has `true` for `True`, and a form sends everything as text.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from reprior.core.errors import Notice
from reprior.features.columns import read_values
from reprior.io.cells.categories import as_text, read_categories
from reprior.io.labels.spellings import TRUTH_VALUES
from reprior.io.table import Table

# What `pandas.read_csv` takes for a missing value.
PANDAS_MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "#N/A N/A", "#NA", "<NA>", "NULL", "null", "None"}
    | {"nan", "-nan", "NaN", "-NaN", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)


def spelled_as_known(cells: pl.Series, known: Collection[str]) -> pl.Series:
    """Each cell as the `known` category that it stands for, or as null if it is missing, or else as it is."""
    text = cells.cast(pl.String).set(as_text(cells).is_null(), None)
    new = text.filter(~text.is_in(list(known))).unique()
    if new.is_empty():
        return text
    by_key = defaultdict(list)
    for name, key in zip(known, _keys(pl.Series(list(known), dtype=pl.String)), strict=True):
        by_key[key].append(name)
    readings: dict[str, str | None] = {}
    for value, key in zip(new, _keys(new), strict=True):
        if key in by_key:
            # Of "Yes" and " Yes", the plainer.
            readings[value] = min(by_key[key], key=len)
        elif value in PANDAS_MISSING:
            readings[value] = None
    return text.replace(readings)


def _keys(names: pl.Series) -> pl.Series:
    """What is left when the differences between programs are gone."""
    return read_categories(names).replace(TRUTH_VALUES)


def read_own_numbers(table: Table, names: list[str]) -> tuple[np.ndarray, list[Notice]]:
    """A matrix of (rows, names), in which true is 1 and false is 0, and warnings about it."""
    flags = {name: _as_bits(table.column(name)) for name in names if _has_truth_values(table, name)}
    if flags:
        cells = [flags[name] if name in flags else table.cells(name) for name in names]
        table = replace(table, names=names, load=cells.__getitem__, values=None, nested={})
    values, warnings = read_values(table, names, "number")
    return values, [notice for notices in warnings.values() for notice in notices]


def _has_truth_values(table: Table, name: str) -> bool:
    if (values := table.values_of(name)) and {str, bool}.isdisjoint(map(type, values)):
        return False  # A request's numbers need not be turned into text to see that.
    cells = table.column(name)
    return cells.dtype == pl.String and bool(cells.str.contains(r"(?i)^\s*(true|false)\s*$").any())


def _as_bits(cells: pl.Series) -> pl.Series:
    return as_text(cells).str.to_lowercase().replace(TRUTH_VALUES)
