"""Read cells as days, however a program or a spreadsheet wrote them."""

from datetime import date

import polars as pl

from reprior.core.errors import InvalidInputError
from reprior.io.cells.categories import as_text
from reprior.io.table import Table

# Each with what a cell must look like, since a parser takes 01/02/03 for the year 1.
YEAR_FIRST = r"^\d{4}\D"
YEAR_LAST = r"\D\d{4}$"
SPELLINGS = {
    **dict.fromkeys(("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"), YEAR_FIRST),
    **dict.fromkeys(("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"), YEAR_LAST),
    **dict.fromkeys(("%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"), YEAR_LAST),
    "%Y%m%d": r"^(19|20)\d{6}$",
}
_TIME_OF_DAY = r"[T, ]+\d\d?:\d\d.*$"
# A spreadsheet counts days from here. Five digits reach from 1954 to 2064.
SERIAL_START = date(1899, 12, 30)
_SERIAL = r"^([2-5]\d{4})([.,]\d*)?$"
_SECONDS_SINCE_1970 = r"^(1\d{9})(\d{3}){0,3}(\.\d*)?$"


def read_dates(table: Table, name: str) -> pl.Series:
    """The day as it is written, whatever the time zone. A column must have one spelling, and only one that fits."""
    cells = table.column(name)
    text = as_text(cells).str.replace(_TIME_OF_DAY, "")
    text = text.str.replace(r"^(\d{4}-\d\d)$", "${1}-01")
    distinct = text.drop_nulls().unique(maintain_order=True)
    readings = [
        distinct.str.to_date(spelling, strict=False).set(~distinct.str.contains(look), None)
        for spelling, look in SPELLINGS.items()
    ]
    days = distinct.str.extract(_SERIAL).cast(pl.Int32) + (SERIAL_START - date(1970, 1, 1)).days
    readings += [
        days.cast(pl.Date),
        (distinct.str.extract(_SECONDS_SINCE_1970).cast(pl.Int64) // 86_400).cast(pl.Int32).cast(pl.Date),
    ]
    best = min(readings, key=lambda reading: reading.null_count())
    doubts = [best.is_null(), *(reading != best for reading in readings if not reading.null_count())]
    for doubt in (doubt for doubt in doubts if doubt.any()):
        row = (text == distinct.filter(doubt)[0]).arg_true()[0]
        cause = "" if doubt is doubts[0] else ", since its day and its month could be either way round"
        raise InvalidInputError(
            "not_a_date",
            f"Column {name!r}, data row {row + 1}: write {str(cells[row])[:60]!r} as YYYY-MM-DD{cause}.",
        )
    return text.replace_strict(distinct, best, default=None, return_dtype=pl.Date)
