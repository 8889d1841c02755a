"""Read cells as names, with one spelling for what different programs write in different ways."""

import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import lru_cache, wraps
from typing import Any

import numpy as np
import polars as pl

from reprior.io.number_text import AMBIGUOUS_NUMBER, parse_exact
from reprior.io.table import SHORT_ROWS, Table, cell_text

# A longer text is not cached: it is unlikely to come again, and would hold much memory.
LONGEST_CACHED_NAME = 100
# All of Unicode's spaces, and the invisible characters that come along when text is copied from a page.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\u200e\u200f\ufeff"
# Between words, these look like a plain space.
_NO_BREAK_SPACES = "[\u00a0\u2007\u202f]"
_ISO_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d)?(\.\d*?)?0*(Z| ?UTC|[-+]\d\d:?\d\d)?")


def cached_for_names(read: Callable[..., str]) -> Callable[..., str]:
    """For a function whose first argument is a text. Requests bring the same few names again and again."""
    cached = lru_cache(2**14)(read)

    @wraps(read)
    def read_or_recall(text: str, *arguments: Hashable) -> str:
        return read(text, *arguments) if len(text) > LONGEST_CACHED_NAME else cached(text, *arguments)

    return read_or_recall


def canonical(name: str) -> str:
    """One spelling for what programs write in several: 3 and 3.0, true and TRUE, a day and its midnight."""
    if name.lower() in ("true", "false"):
        return name.lower()
    if (number := parse_exact(name)) is not None:
        may_be_thousands = "," in name and re.fullmatch(AMBIGUOUS_NUMBER, name)
        return name if may_be_thousands else format(number, "f")
    if match := _ISO_TIME.fullmatch(name):
        return _canonical_time(*match.groups(""))
    return name


def _canonical_time(day: str, minute: str, second: str, fraction: str, zone: str) -> str:
    time = f"{minute}{second or ':00'}{fraction.rstrip('.')}"
    if time == "00:00:00":
        return day
    is_utc = not zone.strip("Z UTC+-0:")
    return f"{day} {time}" if is_utc else f"{day} {time}{zone[:3]}:{zone[-2:]}"


def as_text(cells: pl.Series) -> pl.Series:
    """Text without outer spaces, and null where nothing is left."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    text = cells.cast(pl.String).str.strip_chars(_SPACES)
    return text.set((text == "").fill_null(False), None)


def read_categories(cells: pl.Series, keep_zeros: bool = False) -> pl.Series:
    """Each cell in its canonical spelling. `keep_zeros` is for names that users see again, such as the site 007."""
    text = as_text(cells).str.normalize("NFC").str.replace_all(_NO_BREAK_SPACES, " ")
    # `canonical` runs in Python, so it only gets the names that it might change.
    is_whole_number = text.str.contains(r"^[0-9]+$" if keep_zeros else r"^[1-9][0-9]*$")
    may_change = text.str.contains(r"(?i)^([-+.\d]|true$|false$)") & ~is_whole_number
    spellings = {name: canonical(name) for name in text.filter(may_change).unique()}
    return text.replace({old: new for old, new in spellings.items() if new != old})


def category_names(table: Table, name: str, keep_zeros: bool = False) -> pl.Series:
    """A column's categories, with the empty name for a missing value."""
    if values := table.values_of(name):
        texts, category_of = _categories_by_text(values, keep_zeros)
        return pl.Series([category_of[text] for text in texts], dtype=pl.String)
    return read_categories(table.column(name), keep_zeros).fill_null("")


def category_codes(table: Table, name: str) -> tuple[np.ndarray, list[str]]:
    """Each row's category as a position among the column's own categories, and those categories."""
    if values := table.values_of(name) or _few_texts(table, name):
        texts, category_of = _categories_by_text(values, keep_zeros=False)
        categories = sorted(set(category_of.values()))
        positions = {category: position for position, category in enumerate(categories)}
        code_of = {text: positions[category] for text, category in category_of.items()}
        return np.fromiter(map(code_of.__getitem__, texts), int), categories
    names = category_names(table, name)
    distinct = names.unique().sort()
    return names.replace_strict(distinct, range(len(distinct)), return_dtype=pl.Int64).to_numpy(), distinct.to_list()


def _few_texts(table: Table, name: str) -> list[str | None]:
    """A short table's column as Python's strings. For a long table, the list is empty."""
    if table.rows > SHORT_ROWS:
        return []
    cells = table.column(name)
    return cells.to_list() if cells.dtype == pl.String else []


def _categories_by_text(values: Sequence[Any], keep_zeros: bool) -> tuple[Sequence[str | None], dict[str | None, str]]:
    """The values as text or None, and the category of each distinct one."""
    texts = values
    if not {str, type(None)}.issuperset(map(type, values)):
        texts = [value if type(value) is str else cell_text(value) for value in values]
    return texts, {text: _category(text or "", keep_zeros) for text in set(texts)}


@cached_for_names
def _category(text: str, keep_zeros: bool) -> str:
    """What `read_categories` gives for one cell, with the empty name for null."""
    name = unicodedata.normalize("NFC", cell_text(text).strip(_SPACES))
    name = re.sub(_NO_BREAK_SPACES, " ", name)
    return name if keep_zeros and name.isdigit() else canonical(name)


def numbers_of(names: Collection[str]) -> dict[str, float]:
    """The number that each name spells. It is empty unless all the names are numbers."""
    numbers = {}
    for name in names:
        if (number := parse_exact(name)) is None:
            return {}
        numbers[name] = float(number)
    return numbers


def in_reading_order(classes: Iterable[str]) -> list[str]:
    """By size if all are numbers, so that 2 comes before 10, and otherwise by alphabet."""
    names = sorted(classes)
    numbers = numbers_of(names)
    return sorted(names, key=numbers.__getitem__) if numbers else names
