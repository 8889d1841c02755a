"""Read cells as days, however a program or a spreadsheet wrote them."""

from datetime import date

import polars as pl

from reprior.core.errors import InvalidInputError
from reprior.io.cells.categories import as_text
from reprior.io.table import Table

_YEAR_FIRST = r"^\d{4}\D"
_YEAR_LAST = r"\D\d{4}$"
# Each format has a pattern that a cell must match too, since the parser alone takes 01/02/03 for the year 1.
FORMATS = {
    **dict.fromkeys(("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"), _YEAR_FIRST),
    **dict.fromkeys(("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"), _YEAR_LAST),
    **dict.fromkeys(("%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"), _YEAR_LAST),
    "%Y%m%d": r"^(19|20)\d{6}$",
}
_TIME_OF_DAY = r"[T, ]+\d\d?:\d\d.*$"
_MONTH_ALONE = r"^(\d{4}-\d\d)$"
# A spreadsheet counts days from here. The pattern takes those from 1954 to 2064.
SERIAL_START = date(1899, 12, 30)
_SERIAL = r"^([2-5]\d{4})([.,]\d*)?$"
_SECONDS_SINCE_1970 = r"^(1\d{9})(\d{3}){0,3}(\.\d*)?$"


def read_dates(table: Table, name: str) -> pl.Series:
    """The day as it is written, whatever the time zone. All of a column must fit one format, and only one."""
    cells = table.column(name)
    text = as_text(cells).str.replace(_TIME_OF_DAY, "").str.replace(_MONTH_ALONE, "${1}-01")
    distinct = text.drop_nulls().unique(maintain_order=True)

    def refuse_if_any(is_wrong: pl.Series, cause: str = "") -> None:
        if is_wrong.any():
            row = (text == distinct.filter(is_wrong)[0]).arg_true()[0]
            raise InvalidInputError(
                "not_a_date",
                f"Column {name!r}, data row {row + 1}: write {str(cells[row])[:60]!r} as YYYY-MM-DD{cause}.",
            )

    readings = _in_each_format(distinct)
    best = min(readings, key=pl.Series.null_count)
    refuse_if_any(best.is_null())
    for reading in readings:
        if not reading.has_nulls():
            refuse_if_any(reading != best, ", since its day and its month could be either way round")
    return text.replace_strict(distinct, best, default=None, return_dtype=pl.Date)


def _in_each_format(text: pl.Series) -> list[pl.Series]:
    """The dates that each format gives, with null where it does not fit."""
    written = [
        text.str.to_date(date_format, strict=False).set(~text.str.contains(pattern), None)
        for date_format, pattern in FORMATS.items()
    ]
    # polars counts days from 1970.
    from_serials = text.str.extract(_SERIAL).cast(pl.Int32) + (SERIAL_START - date(1970, 1, 1)).days
    from_seconds = text.str.extract(_SECONDS_SINCE_1970).cast(pl.Int64) // 86_400
    return [*written, from_serials.cast(pl.Date), from_seconds.cast(pl.Int32).cast(pl.Date)]
