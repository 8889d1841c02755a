"""The one parser of numbers in text: what counts as a number, and what its value is.

A column's decimal mark depends on the rest of its file, so `cells.numbers` settles it and passes it in.
"""

import re
from decimal import Context, Decimal

import numpy as np
import polars as pl

# The patterns have no anchors, so that they can be combined. Python's `re` and polars both take them.
SIGN = r"[-+]?"
EXPONENT = r"(?:[eE][-+]?\d+)?"
# As programs write a number: -1, 2., .5 or 1e-3.
PROGRAM_NUMBER = rf"{SIGN}(?:\d+\.?\d*|\.\d+){EXPONENT}"
# With a decimal point, a decimal comma or neither, and with no sign.
UNSIGNED_NUMBER = rf"\d*[.,]?\d+{EXPONENT}"
# With digits after its decimal mark, which a column's name seldom has.
MEASUREMENT = rf"{SIGN}\d*[.,]\d+{EXPONENT}"
# Digits and marks in any arrangement, for judging a cell before its file's decimal mark is known.
ANY_NUMBER = rf"{SIGN}[\d.,]+{EXPONENT}"
# A number in which any comma is a decimal mark.
DECIMAL_COMMA_NUMBER = rf"{SIGN}[\d.]+(?:,\d+)?{EXPONENT}"
# In 1,234 and 1.234 the mark may stand before decimals or between thousands.
AMBIGUOUS_NUMBER = rf"{SIGN}[1-9]\d{{0,2}}[.,]\d{{3}}"
# A code such as 007, which would lose its zeros as a number.
ZERO_PADDED = r"0\d+"
LIST_ENTRY = rf"(?i:{PROGRAM_NUMBER}|{SIGN}(?:nan|inf(?:inity)?)|null|none)"

# For each decimal mark, with the other mark between the thousands. India writes 12,34,567.
_WRITTEN_WITH = {
    ".": rf"{SIGN}(\d+|[1-9]\d{{0,2}}(,\d{{2,3}})*,\d{{3}})?(\.\d*)?{EXPONENT}",
    ",": rf"{SIGN}(\d+|[1-9]\d{{0,2}}(\.\d{{3}})+)?(,\d*)?{EXPONENT}",
}
_SPACED_THOUSANDS = rf"{SIGN}\d{{1,3}}([\s'’]\d{{3}})+([.,]\d*)?"
_CURRENCY_OR_PERCENT = r"\s*[$€£¥₹%]\s*|^\s*(USD|EUR|GBP|CHF)|(USD|EUR|GBP|CHF)\s*$"
_TO_ASCII = dict(zip("−–０１２３４５６７８９．，－＋％", "--0123456789.,-+%", strict=True))
_MINUS_INFINITY = r"(?i:'?[-−](inf(inity)?|∞))"
# The lengths are bounded, so that a name such as 1e999999 is not written out in full.
_EXACT_NUMBER = re.compile(r"[-+]?(\d{1,30}([.,]\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,2})?", re.ASCII)
_EXACT_ARITHMETIC = Context(prec=60)


def matches(text: pl.Series, pattern: str) -> pl.Series:
    """Whether each whole cell fits the pattern. A null does not."""
    return text.str.contains(f"^(?:{pattern})$").fill_null(False)


def parse_floats(text: pl.Series) -> pl.Series:
    """Numbers as programs write them, NaN and inf among them. Any other cell gives null."""
    return text.cast(pl.Float64, strict=False)


def parse_numbers(text: pl.Series, decimal_mark: str) -> pl.Series:
    """Numbers with this decimal mark, and perhaps the other mark between thousands. Any other cell gives null."""
    ungrouped = text.str.replace_all(other_mark(decimal_mark), "", literal=True)
    return _parse_ungrouped(ungrouped).set(~matches(text, _WRITTEN_WITH[decimal_mark]), None)


def parse_ratios(text: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's number and what it is out of: 100 in 90%, 10 in 9/10, and NaN where the cell does not say."""
    numerators, scales = text.str.extract_groups(rf"^({SIGN}{UNSIGNED_NUMBER})\s*(%|/\s*\d+)?$").struct.unnest()
    denominators = scales.replace("%", "100").str.extract(r"(\d+)")
    return _parse_ungrouped(numerators).to_numpy(), parse_floats(denominators).to_numpy()


def parse_lists(text: pl.Series) -> pl.Series:
    """A list of all the numbers in each cell, whatever stands between them."""
    return text.str.extract_all(LIST_ENTRY).cast(pl.List(pl.Float64), strict=False)


def parse_exact(text: str) -> Decimal | None:
    """The number that a name spells, or None. No digit is lost, since two long codes may differ only in the last."""
    if not _EXACT_NUMBER.fullmatch(text):
        return None
    number = Decimal(text.replace(",", "."))
    # `plus` turns −0 into 0, and `normalize` drops the zeros at the end.
    return _EXACT_ARITHMETIC.normalize(_EXACT_ARITHMETIC.plus(number))


def parse_whole_number(text: str) -> int | None:
    """A count or a row's number, or None. A spreadsheet may write 1234 as 1234.0, or with a mark after the 1."""
    if re.fullmatch(r"[1-9][0-9]{0,2}([.,'\s][0-9]{3})+", text):
        text = re.sub(r"\D", "", text)
    number = parse_exact(text)
    if number is None or not 0 <= number < 10**18 or number != int(number):
        return None
    return int(number)


def is_number(text: str) -> bool:
    return parse_exact(text) is not None


def is_minus_infinity(text: pl.Series) -> pl.Series:
    return matches(text, _MINUS_INFINITY)


def with_ascii_digits(text: pl.Series) -> pl.Series:
    """Replaces typographic minus signs, and the full-width digits and marks of East Asian keyboards."""
    return text.str.replace_many(_TO_ASCII)


def without_formatting(text: pl.Series) -> pl.Series:
    """Removes currencies, percent signs and spaces between thousands. An accountant's (4.5) and 4.5- become -4.5."""
    text = text.str.replace_all(_CURRENCY_OR_PERCENT, "").str.strip_chars().str.strip_prefix("'")
    text = text.str.replace(r"^\((.+)\)$", "-$1").str.replace(r"^(\d.*)-$", "-$1")
    # Only gaps between groups of three digits are closed: 5'11 and "1 2" are not 511 and 12.
    closed_up = text.str.replace_all(r"[\s'’]", "")
    return closed_up.zip_with(matches(text, _SPACED_THOUSANDS), text)


def fits_a_decimal_mark(text: pl.Series) -> pl.Series:
    return matches(text, "|".join(_WRITTEN_WITH.values()))


def proven_decimal_marks(text: pl.Series) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    has_digit = text.str.contains(r"\d")
    fits = {mark: matches(text, pattern) & has_digit for mark, pattern in _WRITTEN_WITH.items()}
    return {mark for mark in fits if (fits[mark] & ~fits[other_mark(mark)]).any()}


def other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def _parse_ungrouped(text: pl.Series) -> pl.Series:
    return parse_floats(text.str.replace(",", ".", literal=True))
