"""Read cells as days, however a program or a spreadsheet wrote them."""

from datetime import date

import polars as pl

from reprior.core.errors import InvalidInputError
from reprior.io.cells.categories import as_text
from reprior.io.table import Table

_YEAR_FIRST = r"^\d{4}\D"
_YEAR_LAST = r"\D\d{4}$"
_DAY_THEN_YEAR = r"\d\D+\d{4}$"
# Each format has a pattern that a cell must match too, since the parser alone takes 01/02/03 for the year 1.
FORMATS = {
    **dict.fromkeys(("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"), _YEAR_FIRST),
    **dict.fromkeys(("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"), _YEAR_LAST),
    **dict.fromkeys(("%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"), _DAY_THEN_YEAR),
    "%Y%m%d": r"^(19|20)\d{6}$",
}
_TIME_OF_DAY = r"[T, ]+\d\d?:\d\d.*$"
# A month alone stands for its first day. 2026.1 is not among these, since as a number it may have been 2026.10.
_FIRST_DAYS = {
    r"^(\d{4})[-/M](\d\d?)$": "${1}-${2}-01",
    r"^((?:19|20)\d\d)(\d\d)$": "${1}-${2}-01",
    r"^(\d\d?)[-/](\d{4})$": "${2}-${1}-01",
    r"^(\d\d)\.((?:19|20)\d\d)$": "${2}-${1}-01",
    r"^([A-Za-z]+)[ ,./-]*(\d{4})$": "1 ${1} ${2}",
    r"^(\d{4})[ ,./-]*([A-Za-z]+)$": "1 ${2} ${1}",
}
# A spreadsheet counts days from here. The pattern takes those from 1954 to 2064.
SERIAL_START = date(1899, 12, 30)
_SERIAL = r"^([2-5]\d{4})([.,]\d*)?$"
_SECONDS_SINCE_1970 = r"^(1\d{9})(\d{3}){0,3}(\.\d*)?$"


def read_dates(table: Table, name: str) -> pl.Series:
    """The day as it is written, whatever the time zone. All of a column must fit one format, and only one."""
    cells = table.column(name)
    text = as_text(cells).str.replace(_TIME_OF_DAY, "")
    distinct = text.drop_nulls().unique(maintain_order=True)

    def refuse_if_any(is_wrong: pl.Series, cause: str = "") -> None:
        if is_wrong.any():
            row = (text == distinct.filter(is_wrong)[0]).arg_true()[0]
            raise InvalidInputError(
                "not_a_date",
                f"Column {name!r}, data row {row + 1}: write {str(cells[row])[:60]!r} as YYYY-MM-DD{cause}.",
            )

    readings = _in_each_format(_with_days(distinct))
    best = min(readings, key=pl.Series.null_count)
    refuse_if_any(best.is_null())
    for reading in readings:
        if not reading.has_nulls():
            refuse_if_any(reading != best, ", since its day and its month could be either way round")
    return text.replace_strict(distinct, best, default=None, return_dtype=pl.Date)


def _with_days(text: pl.Series) -> pl.Series:
    for month_alone, first_day in _FIRST_DAYS.items():
        text = text.str.replace(month_alone, first_day)
    return text.str.replace(r"(?i)\bsept\b", "Sep")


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
