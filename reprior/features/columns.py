"""How one column of a table becomes a block of numbers."""

import re
import zlib
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, FiniteFloat

from reprior.core.errors import Notice, quoted
from reprior.features.legibility import sample_of
from reprior.io.cells.categories import as_text, category_codes, read_categories
from reprior.io.cells.dates import read_dates
from reprior.io.cells.markers import NO_BOUNDS, are_markers, marker_bounds, marker_notice
from reprior.io.cells.numbers import read_number_columns
from reprior.io.columns import MAX_CATEGORIES, stray_warnings
from reprior.io.table import Table

Prepared = tuple[np.ndarray, list[Notice]]
# Scaled values are clipped to this many standard deviations, so that a wild one stays finite in single precision.
LIMIT = 1e6
# No drift moves most of a column by this many standard deviations, but another unit or decimal mark does.
FAR = 20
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


def prepare_numbers(table: Table, features: list[NumberFeature]) -> tuple[np.ndarray, np.ndarray, list[Notice]]:
    """The scaled values of several columns of one type, where they are missing, and warnings.

    The columns are handled together, since a request has few rows.
    """
    values, warnings = read_values(table, [feature.name for feature in features], features[0].type)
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
        unexplained = 0 if feature.name in warnings else missing_counts[position]
        warnings.setdefault(feature.name, []).extend(feature.notices(unexplained, is_mostly_far[position]))
    return scaled, is_missing, [notice for notices in warnings.values() for notice in notices]


def read_values(table: Table, names: list[str], kind: str) -> tuple[np.ndarray, dict[str, list[Notice]]]:
    """A matrix of (rows, names), and the warnings of each column that has any. A date counts its days since 1970."""
    if kind == "date":
        days = [read_dates(table, name).cast(pl.Int32).cast(pl.Float64).to_numpy() for name in names]
        return np.column_stack(days), {}
    values, strays = read_number_columns(table, names)
    return values, {name: stray_warnings(name, table.column(name), numbers) for name, numbers in strays.items()}


class CategoryFeature(BaseModel):
    """One 0/1 column for each of `categories`, where null is the missing value. Any other value is all zeros."""

    type: Literal["category"] = "category"
    name: str
    categories: list[str | None] = Field(min_length=1)

    @property
    def width(self) -> int:
        return len(self.categories)

    def prepare(self, table: Table) -> Prepared:
        positions = {name or "": position for position, name in enumerate(self.categories)}
        codes, unseen = category_codes(table, self.name, positions)
        warnings = []
        # With the most categories, the source itself may have had others.
        if unseen and len(positions) < MAX_CATEGORIES:
            message = (
                f"Column {self.name!r} has values that the source lacks, in {(codes < 0).sum()} rows: "
                f"{quoted(sorted(unseen))}. They count as none of its categories."
            )
            warnings.append(Notice(code="unseen_categories", message=message))
        return codes[:, None] == np.arange(self.width), warnings


def category_feature(table: Table, name: str) -> CategoryFeature:
    counts = read_categories(table.column(name)).alias("value").value_counts()
    commonest_first = counts.sort("count", "value", descending=[True, False])["value"]
    return CategoryFeature(name=name, categories=commonest_first.head(MAX_CATEGORIES).to_list())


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
