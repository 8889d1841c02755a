"""Arrow's extension types as plain cells: pandas' Period and Interval as the text that a CSV file would hold."""

import json

import polars as pl

from reprior.core.installs import importing_for


def without_extension(cells: pl.Series) -> pl.Series:
    dtype = cells.dtype
    if not isinstance(dtype, pl.BaseExtension):
        return cells
    stored = cells.ext.storage()
    if dtype.ext_name() == "pandas.period":
        return _periods(stored, json.loads(dtype.ext_metadata() or "{}").get("freq", "D"))
    if dtype.ext_name() == "pandas.interval":
        return _intervals(stored, json.loads(dtype.ext_metadata() or "{}").get("closed", "right"))
    return stored


def _periods(ordinals: pl.Series, frequency: str) -> pl.Series:
    with importing_for("A column of pandas' Periods", "Install it"):
        import pandas as pd

    names = {ordinal: str(pd.Period(ordinal=ordinal, freq=frequency)) for ordinal in ordinals.drop_nulls().unique()}
    return ordinals.replace_strict(names, default=None, return_dtype=pl.String).cast(pl.String)


def _intervals(bounds: pl.Series, closed: str) -> pl.Series:
    opening = "[" if closed in ("left", "both") else "("
    closing = "]" if closed in ("right", "both") else ")"
    left, right = (bounds.struct.field(side).cast(pl.String) for side in ("left", "right"))
    return opening + left + ", " + right + closing
