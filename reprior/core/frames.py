"""Rows that are computed only when they are asked for."""

import sys
from typing import Any


def collected(data: Any) -> Any:
    """A polars LazyFrame, a DuckDB result or any other Arrow stream as a polars frame or series. All else stays.

    A stream may give its rows only once, so whoever looks at the rows twice collects them first.
    """
    if "polars" in sys.modules and isinstance(data, sys.modules["polars"].LazyFrame):
        return data.collect()
    if hasattr(data, "iloc") or not _is_stream(data):
        return data
    import polars as pl

    if isinstance(data, pl.DataFrame | pl.Series):
        return data
    cells = pl.Series(data if hasattr(data, "__arrow_c_stream__") else data.to_arrow_reader())
    return cells.struct.unnest() if isinstance(cells.dtype, pl.Struct) else cells


def _is_stream(data: Any) -> bool:
    # DuckDB's `execute` gives the connection, which holds the result and is no stream itself.
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "to_arrow_reader")
