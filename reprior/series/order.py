"""The order of periods, from their names.

A date in a name is first written as year, month and day. Names are then compared piece by piece, numbers by size.
"""

import re
from collections.abc import Iterable
from datetime import date, timedelta

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
MONTH_NUMBERS = {
    spelling: number for number, month in enumerate(MONTHS, 1) for spelling in (month, month[:3], month[:4])
}

_MONTH = rf"(?P<month_name>{'|'.join(MONTH_NUMBERS)})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:fy ?)?(?P<year>(?:19|20)\d\d)"
_SHORT_YEAR = r"(?:fy ?)?(?P<year>\d\d)"
_PART = r"(?P<unit>h|half|q|quarter|w|wk|cw|kw|week)[ _-]?(?P<part>\d\d?)"
_GAP = r"[ ,./_'’-]*"
_SPELLINGS = [
    _YEAR + _GAP + _MONTH + f"(?:{_GAP}{_DAY})?",
    _YEAR + _GAP + _PART,
    _DAY + _GAP + _MONTH + _GAP + _YEAR,
    _DAY + "-" + _MONTH + "-" + _SHORT_YEAR,
    _MONTH + _GAP + _DAY + "[ ,/_-]+" + _YEAR,
    _MONTH + _GAP + _YEAR,
    # As a spreadsheet writes a month. With only a space between them, the number is a day.
    _MONTH + "(?:[/_-]| ?['’]|)" + r"(?P<year>[2-9]\d)",
    _PART + "[ ,./_'’-]+" + _YEAR,
    r"(?P<unit>[hq])(?P<part>[1-4])" + _GAP + _YEAR,
    r"(?P<unit>[hq])(?P<part>[1-4])" + _GAP + _SHORT_YEAR,
    r"(?P<part>[1-4])(?P<unit>[hq])" + _GAP + r"(?P<year>(?:19|20)?\d\d)",
    _DAY + r"\.(?P<month>\d\d?)\." + _YEAR,
    r"(?P<first>\d\d?)[/-](?P<second>\d\d?)[/-]" + _YEAR,
    r"^(?P<month>0?[1-9]|1[0-2])[ ./_-]" + _YEAR + "$",
    "^" + _DAY + _GAP + _MONTH + "$",
    _MONTH + f"(?:{_GAP}{_DAY})?",
]
_DATES = [re.compile(rf"(?<![^\W_]){spelling}(?![^\W_])") for spelling in _SPELLINGS]
_YEAR_FIRST = re.compile(r"(?:19|20)\d\d[./_-]\d")
_DAY_FIRST = re.compile(r"(?<!\d)(1[3-9]|[23]\d)[/-]\d\d?[/-](19|20)\d\d")
_PIECES = re.compile(r"(\d+)|([^\W\d_]+)")

Pieces = tuple[tuple[str, int], ...]


def in_period_order(names: Iterable[str]) -> list[str]:
    """In `05/01/2026` the month comes first, unless another name such as `13/01/2026` shows that the day does."""
    names = list(names)
    day_first = any(_DAY_FIRST.search(name) for name in names)
    return sorted(names, key=lambda name: period_key(name, day_first))


def period_key(name: str, day_first: bool = False) -> tuple[Pieces, Pieces, str]:
    """`2026-9` comes before `2026-10`, `Dec 2025` before `Jan 2026`, and `run 9` before `run 10`."""
    text = name.casefold()
    return _pieces(_with_year_first(text, day_first)), _pieces(text), name


def _pieces(text: str) -> Pieces:
    """A number comes before any word."""
    return tuple((word, int(digits or 0)) for digits, word in _PIECES.findall(text))


def _with_year_first(text: str, day_first: bool) -> str:
    if _YEAR_FIRST.match(text):
        return text
    for spelling in _DATES:
        if found := spelling.search(text):
            year, month, day = _start(found.groupdict(), day_first)
            return f"{text[: found.start()]} {year} {month} {day} {text[found.end() :]}"
    return text


def _start(fields: dict[str, str], day_first: bool) -> tuple[int, int, int]:
    """The year, month and day on which a period begins. The year is 0 if the name has none."""
    digits = fields.get("year", "0")
    year = int("20" + digits if len(digits) == 2 else digits)
    if "unit" in fields:
        return year, *_start_of_part(fields["unit"], int(fields["part"]))
    if "first" in fields:
        first = int(fields["first"])
        second = int(fields["second"])
        return (year, second, first) if day_first or first > 12 else (year, first, second)
    month = MONTH_NUMBERS[fields["month_name"]] if "month_name" in fields else int(fields["month"])
    return year, month, int(fields.get("day") or 1)


def _start_of_part(unit: str, number: int) -> tuple[int, int]:
    """The month and day of a half, a quarter or a week. Weeks count from 1 January, to stay within their year."""
    if months := {"h": 6, "q": 3}.get(unit[0]):
        return months * (number - 1) + 1, 1
    start = date(2001, 1, 1) + timedelta(weeks=min(max(number - 1, 0), 52))
    return start.month, start.day
