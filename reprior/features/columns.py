"""How one column of a table becomes a block of numbers."""

import re
import zlib
from collections import Counter
from typing import Annotated, Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, FiniteFloat

from reprior.core.errors import Notice, quoted
from reprior.features.legibility import sample_of
from reprior.io.cells.categories import as_text, category_codes, read_categories
from reprior.io.cells.dates import read_dates
from reprior.io.cells.markers import NO_BOUNDS, are_markers, looks_like_marker, marker_bounds, marker_notice
from reprior.io.cells.matching import (
    FEWEST_ROWS,
    MANY_NEW,
    MANY_UNREADABLE,
    are_many,
    matching_values,
    mismatch,
    respelled_notice,
)
from reprior.io.cells.measurements import read_words, word_share
from reprior.io.cells.numbers import Numbers, read_number_columns, read_numbers
from reprior.io.columns import MAX_CATEGORIES, Column, stray_warnings
from reprior.io.table import Table

Prepared = tuple[np.ndarray, list[Notice]]
# Scaled values are clipped to this many standard deviations, so that a wild one stays finite in single precision.
LIMIT = 1e6
# No drift moves most of a column by this many standard deviations, but another unit or decimal mark does.
FAR = 20
# Divided by this, any value is 0 in single precision.
UNUSED_SCALE = 1e300
# A category with this share of the source's rows is expected among any that many rows.
COMMON_SHARE = 0.1
ROWS_WITH_ALL_COMMON = 50
# Few enough for a dense matrix, and enough that common words seldom share one.
WORD_BUCKETS = 4096
# Scripts whose words `\w+` does not find, and symbols. Latin letters with accents, and punctuation, lie in the gap.
_UNSPACED = re.compile(r"[\u0900-\u1dff\u2190-\U0010ffff]")
_UNSPACED_PAIRS = re.compile(f"(?=({_UNSPACED.pattern}{{2}}))")


def spread(values: np.ndarray) -> tuple[float, float]:
    """Mean and deviation without the outer 1%, so that one wild value does not flatten a column."""
    values = values[~np.isnan(values)].clip(-1e150, 1e150)
    if not len(values):
        return 0.0, 1.0
    inner = values.clip(*np.quantile(values, [0.005, 0.995]))
    if not np.ptp(inner):  # Only the outer values vary.
        inner = values
    deviation = float(inner.std()) if np.ptp(inner) else 0.0
    return float(inner.mean()), deviation or 1.0


def standardise(values: np.ndarray, center: object, scale: object) -> np.ndarray:
    with np.errstate(over="ignore"):
        scaled = ((values - np.asarray(center)) / np.asarray(scale)).clip(-LIMIT, LIMIT)
    scaled[np.isnan(scaled)] = 0
    return scaled


class NumberFeature(BaseModel):
    """(value - center) / scale, 0 where missing; then a column that is 1 where missing, if `flag_missing`."""

    type: Literal["number", "date"]
    name: str
    center: FiniteFloat
    scale: FiniteFloat = Field(gt=0)
    flag_missing: bool
    # Outside these, a number such as −999 is missing too.
    marker_bounds: tuple[FiniteFloat, FiniteFloat] | None = None
    # The share of the source's cells that were words. With it, >13 is read as 13, and rows with many other words are
    # refused. Without it, any word is a missing value.
    word_share: FiniteFloat | None = None
    # Whether the source held only 0 and 1, which other rows may write as truth values.
    is_flag: bool = False

    @property
    def is_used(self) -> bool:
        return self.scale != UNUSED_SCALE

    @property
    def width(self) -> int:
        return 2 if self.flag_missing else 1

    def notices(self, missing: int, is_far: bool) -> list[Notice]:
        notices = []
        if missing and not self.flag_missing:
            message = (
                f"Column {self.name!r} is missing in {missing} rows, but never in the source. "
                "The source's mean stands in."
            )
            notices.append(Notice(code="new_missing_values", message=message))
        if self.type == "number" and is_far:
            message = (
                f"Most values of column {self.name!r} are more than {FAR} deviations from the source's mean, "
                f"{self.center:.4g}. Check its unit and its decimal mark."
            )
            notices.append(Notice(code="out_of_range", message=message))
        return notices


def number_feature(name: str, kind: Literal["number", "date"], values: np.ndarray) -> NumberFeature:
    bounds = marker_bounds(values) if kind == "number" else None
    values = np.where(are_markers(values, bounds or NO_BOUNDS), np.nan, values)
    center, scale = spread(values)
    return NumberFeature(
        type=kind, name=name, center=center, scale=scale, flag_missing=np.isnan(values).any(), marker_bounds=bounds
    )


def table_number_feature(table: Table, column: Column) -> NumberFeature:
    name = column.name
    if column.type == "date":
        return number_feature(name, "date", read_values(table, [name], "date")[0][:, 0])
    as_written = read_numbers(table, name)
    if column.missing and column.word_share is None:  # Its stored summary counts every word as missing.
        return number_feature(name, "number", as_written.values.to_numpy())
    numbers = as_written
    share = 0.0
    if as_written.stray.any():
        cells = table.column(name)
        numbers = read_words(table, cells, as_written).numbers
        share = word_share(cells, as_written)
    values = numbers.values.to_numpy()
    feature = number_feature(name, "number", values)
    feature.word_share = share
    feature.is_flag = bool(((values == 0) | (values == 1) | np.isnan(values)).all())
    return feature


def prepare_numbers(table: Table, features: list[NumberFeature]) -> tuple[np.ndarray, np.ndarray, list[Notice]]:
    """The scaled values of several columns of one type, where they are missing, and warnings.

    The columns are handled together, since a request has few rows.
    """
    if features[0].type == "date":
        values, warnings = read_values(table, [feature.name for feature in features], "date")
    else:
        values, warnings = _read_like_source(table, features)
    is_marker = are_markers(values, np.array([feature.marker_bounds or NO_BOUNDS for feature in features]))
    for position in np.flatnonzero(is_marker.any(axis=0)):
        name = features[position].name
        markers = values[is_marker[:, position], position]
        warnings.setdefault(name, []).append(marker_notice(name, markers))
    if is_marker.any():
        values = np.where(is_marker, np.nan, values)
    scaled = standardise(values, [feature.center for feature in features], [feature.scale for feature in features])
    is_missing = np.isnan(values)
    missing_counts = is_missing.sum(axis=0)
    far_counts = (np.abs(scaled) > FAR).sum(axis=0)
    is_mostly_far = 2 * far_counts > len(values) - missing_counts
    for position in np.flatnonzero((missing_counts > 0) | is_mostly_far):
        feature = features[position]
        # Stray cells and markers count as missing, and their own warning says so.
        own = warnings.setdefault(feature.name, [])
        is_explained = any(notice.code in ("stray_values", "missing_markers") for notice in own)
        if feature.is_used:
            own += feature.notices(0 if is_explained else missing_counts[position], is_mostly_far[position])
    return scaled, is_missing, [notice for notices in warnings.values() for notice in notices]


def _read_like_source(table: Table, features: list[NumberFeature]) -> tuple[np.ndarray, dict[str, list[Notice]]]:
    """As `read_values`, but the words that stand for a number are read as that number."""
    values, strays = read_number_columns(table, [feature.name for feature in features])
    warnings = {}
    for position, feature in enumerate(features):
        name = feature.name
        if name in strays and feature.is_used:
            values[:, position], warnings[name] = _with_words_read(table, feature, strays[name])
    flags = [position for position, feature in enumerate(features) if feature.is_flag and feature.is_used]
    if flags and table.rows >= FEWEST_ROWS:
        has_others = (np.abs(values[:, flags] - 0.5) != 0.5).any(axis=0)
        for position in np.compress(has_others, flags):
            _check_flag(features[position].name, values[:, position])
    return values, warnings


def _with_words_read(table: Table, feature: NumberFeature, as_written: Numbers) -> Prepared:
    name = feature.name
    cells = table.column(name)
    if feature.word_share is None:
        return as_written.values.to_numpy(), stray_warnings(name, cells, as_written)
    numbers, readings = read_words(table, cells, as_written, feature.is_flag)
    warnings = stray_warnings(name, cells, numbers)
    words = cells.filter(numbers.stray)
    if are_many(len(words), table.rows, feature.word_share, MANY_UNREADABLE):
        raise mismatch(name, f"{len(words)} of its values, such as {quoted(words[:1])}, are not numbers.")
    if readings:
        warnings.append(respelled_notice(name, readings))
    return numbers.values.to_numpy(), warnings


def _check_flag(name: str, values: np.ndarray) -> None:
    """Refuses another coding of 0 and 1, such as 1 and 2."""
    if (finding := beyond_flag(values)) and not (0 in values and 1 in values):
        raise mismatch(name, finding)


def beyond_flag(values: np.ndarray) -> str | None:
    """Says so, if many of the values of a column of 0 and 1 are neither."""
    others = values[(values != 0) & (values != 1) & ~np.isnan(values)]
    others = others[~looks_like_marker(others)]
    if not are_many(len(others), len(values), 0, MANY_NEW):
        return None
    return f"The source has only 0 and 1, but {len(others)} of {len(values)} rows have values such as {others[0]:g}."


def read_values(table: Table, names: list[str], kind: str) -> tuple[np.ndarray, dict[str, list[Notice]]]:
    """A matrix of (rows, names), and the warnings of each column that has any. A date counts its days since 1970."""
    if kind == "date":
        days = [read_dates(table, name).cast(pl.Int32).cast(pl.Float64).to_numpy() for name in names]
        return np.column_stack(days), {}
    values, strays = read_number_columns(table, names)
    return values, {name: stray_warnings(name, table.column(name), numbers) for name, numbers in strays.items()}


class Categories(NamedTuple):
    """A column's cells, as the source's categories."""

    # Each row's position among them, or −1.
    codes: np.ndarray
    # How many rows have each value that is spelled otherwise, and each that the source lacks.
    respelled: Counter[str]
    unseen: Counter[str]
    readings: dict[str, str]

    @property
    def unseen_finding(self) -> str:
        examples = quoted((value for value, _ in self.unseen.most_common(4)))
        return f"{self.unseen.total()} of {len(self.codes)} rows have values that the source lacks, such as {examples}."


class CategoryFeature(BaseModel):
    """One 0/1 column for each of `categories`, where null is the missing value. Any other value is all zeros."""

    type: Literal["category"] = "category"
    name: str
    categories: list[str | None] = Field(min_length=1)
    # The share of rows that can be expected to have another value. With it, other spellings of a category are read.
    rare_share: FiniteFloat | None = None
    # Rows are refused if many have new values and none has one of these, since the column was then coded anew.
    common: list[str] = []
    # False for a column that the job left out. Its categories then have a name that no row has.
    is_used: bool = True

    @property
    def width(self) -> int:
        return len(self.categories)

    def read(self, table: Table) -> Categories:
        positions = {name or "": position for position, name in enumerate(self.categories)}
        own_codes, values = category_codes(table, self.name)
        is_familiar = all(value in positions for value in values)
        readings = {} if is_familiar or self.rare_share is None else matching_values(values, positions)
        codes = np.array([positions.get(readings.get(value, value), -1) for value in values])[own_codes]
        found = Categories(codes, Counter(), Counter(), readings)
        if not is_familiar:
            for value, count in zip(values, np.bincount(own_codes).tolist(), strict=True):
                if value not in positions:
                    (found.respelled if value in readings else found.unseen)[value] = count
        return found

    def has_many_new(self, found: Categories) -> bool:
        if self.rare_share is None:
            return False
        return are_many(found.unseen.total(), len(found.codes), self.rare_share, MANY_NEW)

    def _replaced_categories(self, found: Categories) -> list[str]:
        """The common ones that no row has, where many rows have new values. Empty cells replace nothing."""
        new_rows = found.unseen.total() - found.unseen[""]
        if self.rare_share is None or not are_many(new_rows, len(found.codes), self.rare_share, MANY_NEW):
            return []
        present = {self.categories[code] for code in np.unique(found.codes) if code >= 0}
        is_by_chance = present and len(found.codes) < ROWS_WITH_ALL_COMMON
        return [] if is_by_chance else [name for name in self.common if name not in present]

    def prepare(self, table: Table) -> Prepared:
        if not self.is_used:
            return np.zeros((table.rows, self.width), bool), []
        found = self.read(table)
        block = found.codes[:, None] == np.arange(self.width)
        if gone := self._replaced_categories(found):
            raise mismatch(self.name, f"{found.unseen_finding} None has {quoted(gone)}.")
        warnings = [respelled_notice(self.name, found.readings)] if found.readings else []
        # With the most categories, the source itself may have had others.
        if found.unseen and (self.width < MAX_CATEGORIES or self.has_many_new(found)):
            message = f"Column {self.name!r}: {found.unseen_finding} They count as none of its categories."
            warnings.append(Notice(code="unseen_categories", message=message))
        return block, warnings


def category_feature(table: Table, name: str) -> CategoryFeature:
    counts = read_categories(table.column(name)).alias("value").value_counts()
    kept = dict(counts.sort("count", "value", descending=[True, False]).head(MAX_CATEGORIES).iter_rows())
    # Good and Turing's estimate: new values are as likely as those that were seen only once.
    familiar_rows = sum(count for count in kept.values() if count > 1)
    common = [value for value, count in kept.items() if value and count >= COMMON_SHARE * table.rows]
    return CategoryFeature(name=name, categories=list(kept), rare_share=1 - familiar_rows / table.rows, common=common)


class WordsFeature(BaseModel):
    """Text with no encoder: which CRC-32 buckets its lower-case words fall in, scaled to length 4."""

    type: Literal["words"] = "words"
    name: str
    width: int = Field(WORD_BUCKETS, gt=0, le=2**16)
    # Whether each one and each two characters from U+0900 on count as words too: Chinese, Thai, emoji.
    ngrams: bool = False

    def prepare(self, table: Table) -> Prepared:
        return self.hashed(read_texts(table, self.name)), []

    def hashed(self, texts: list[str]) -> np.ndarray:
        block = np.zeros((len(texts), self.width), np.float32)
        for row, text in enumerate(map(str.lower, texts)):
            words = re.findall(r"\w+", text)
            if self.ngrams:
                words += _UNSPACED.findall(text) + _UNSPACED_PAIRS.findall(text)
            buckets = list({zlib.crc32(word.encode()) % self.width for word in words})
            block[row, buckets] = 4 / np.sqrt(np.float32(max(len(buckets), 1)))
        return block


def words_feature(table: Table, name: str) -> WordsFeature:
    sample = "".join(sample_of(read_texts(table, name)))
    return WordsFeature(name=name, ngrams=len(_UNSPACED.findall(sample)) > 0.002 * len(sample))


def read_texts(table: Table, name: str) -> list[str]:
    return as_text(table.column(name)).fill_null("").str.normalize("NFC").to_list()


Feature = Annotated[NumberFeature | CategoryFeature | WordsFeature, Field(discriminator="type")]
