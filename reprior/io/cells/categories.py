"""Read cells as names: categories, groups and domains."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Context, Decimal
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from reprior.core.errors import Notice
from reprior.io.cells.numbers import MISSING_WORDS
from reprior.io.table import Table, cell_text

PLAIN_NUMBER = re.compile(r"[-+]?(\d{1,30}([.,]\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,2})?", re.ASCII)
SHORT_NAME = 100
_EXACT = Context(prec=60)
# With the invisible ones that come along when text is copied from a page.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\u200e\u200f\ufeff"
# Between words, these look like the plain one.
_NO_BREAK_SPACES = "[\u00a0\u2007\u202f]"
_ISO_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d)?(\.\d*?)?0*(Z| ?UTC|[-+]\d\d:?\d\d)?")


def canonical(name: str) -> str:
    """One spelling for what programs write in several: 3 and 3.0, true and TRUE, a day and its midnight."""
    if name.lower() in ("true", "false"):
        return name.lower()
    if PLAIN_NUMBER.fullmatch(name) and not re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", name):
        return format(_EXACT.plus(Decimal(name.replace(",", "."))).normalize(_EXACT), "f")
    if match := _ISO_TIME.fullmatch(name):
        day, minute, second, fraction, zone = match.groups("")
        time = f" {minute}{second or ':00'}{fraction.rstrip('.')}"
        offset = f"{zone[:3]}:{zone[-2:]}" if zone.strip("Z UTC+-0:") else ""
        return day if time == " 00:00:00" else day + time + offset
    return name


def as_text(cells: pl.Series) -> pl.Series:
    """Text without outer spaces, and null where nothing is left."""
    text = (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String).str.strip_chars(_SPACES)
    return text.set((text == "").fill_null(False), None)


def read_categories(cells: pl.Series, keep_zeros: bool = False) -> pl.Series:
    """`keep_zeros` is for names that users see again, such as the site 007."""
    text = as_text(cells).str.normalize("NFC").str.replace_all(_NO_BREAK_SPACES, " ")
    settled = text.str.contains(r"^[0-9]+$" if keep_zeros else r"^[1-9][0-9]*$")
    spellings = text.filter(text.str.contains(r"(?i)^([-+.\d]|true$|false$)") & ~settled).unique()
    return text.replace({name: usual for name in spellings if (usual := canonical(name)) != name})


def category_names(table: Table, name: str, keep_zeros: bool = False) -> pl.Series:
    """A column's categories, with the empty name for a missing value."""
    if values := table.values_of(name):
        texts, names = _json_categories(values, keep_zeros)
        return pl.Series([names[text] for text in texts], dtype=pl.String)
    return read_categories(table.column(name), keep_zeros).fill_null("")


def category_codes(table: Table, name: str, positions: dict[str, int]) -> tuple[np.ndarray, set[str]]:
    """Each row's position, or −1; and the names that have none."""
    if values := table.values_of(name):
        texts, sent = _json_categories(values)
        code_of = {text: positions.get(name, -1) for text, name in sent.items()}
        return np.fromiter(map(code_of.__getitem__, texts), int), set(sent.values()).difference(positions)
    names = category_names(table, name)
    codes = names.replace_strict(positions, default=-1, return_dtype=pl.Int64).to_numpy()
    return codes, set(names.filter(codes < 0).unique())


def _json_categories(values: Sequence[Any], keep_zeros: bool = False) -> tuple[Sequence[str], dict[str, str]]:
    """A request's values as text, and what `read_categories` gives for each text, with the empty name for null."""
    texts = values if set(map(type, values)) == {str} else [v if type(v) is str else cell_text(v) for v in values]
    return texts, {text: (_name if len(text) > SHORT_NAME else _known_name)(text, keep_zeros) for text in set(texts)}


def _name(text: str, keep_zeros: bool) -> str:
    name = re.sub(_NO_BREAK_SPACES, " ", unicodedata.normalize("NFC", cell_text(text).strip(_SPACES)))
    return name if keep_zeros and name.isdigit() else canonical(name)


# Requests bring the same few names again and again.
_known_name = lru_cache(2**14)(_name)


def read_groups(cells: pl.Series) -> tuple[np.ndarray, list[Notice]]:
    """A number for each row's group, from 0. A row with no value is a group of its own."""
    names = read_categories(as_text(cells).str.normalize("NFKC"), keep_zeros=True)
    missing = names.str.to_lowercase().is_in(MISSING_WORDS).fill_null(True).to_numpy()
    groups = np.empty(len(names), np.int64)
    groups[~missing] = names.filter(~missing).rank("dense").to_numpy() - 1
    groups[missing] = groups[~missing].max(initial=-1) + 1 + np.arange(missing.sum())
    message = (
        f"{missing.sum()} rows have no group, the first being data row {missing.argmax() + 1}. "
        "Each counts as a group of its own."
    )
    return groups, [Notice(code="missing_groups", message=message)] if missing.any() else []


def read_domains(cells: pl.Series) -> tuple[pl.Series, list[Notice]]:
    """Rows with no value are one more domain, with the empty name."""
    names = read_categories(cells, keep_zeros=True).fill_null("")
    message = f"{(names == '').sum()} rows have no domain. Together they count as one more."
    return names, [Notice(code="missing_domains", message=message)] if (names == "").any() else []


def in_reading_order(classes: Iterable[str]) -> list[str]:
    names = list(classes)
    if all(PLAIN_NUMBER.fullmatch(name) for name in names):
        return sorted(names, key=lambda name: (float(name.replace(",", ".")), name))
    return sorted(names)
