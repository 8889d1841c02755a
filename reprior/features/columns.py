"""How one column of a table becomes a block of numbers."""

import re
import zlib
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from reprior.core.errors import Notice, quoted
from reprior.features.legibility import sample_of
from reprior.io.cells.categories import as_text, category_codes
from reprior.io.cells.markers import NO_BOUNDS, are_markers, marker_bounds, marker_notice
from reprior.io.cells.numbers import read_number_columns
from reprior.io.columns import MAX_CATEGORIES, read_days, stray_warnings
from reprior.io.table import Table

Prepared = tuple[np.ndarray, list[Notice]]
# In standard deviations. It keeps a wild value finite in single precision.
LIMIT = 1e6
# In standard deviations. No drift moves most of a column this far, but another unit or decimal mark does.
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
    inner = inner if np.ptp(inner) else values
    return float(inner.mean()), float(inner.std()) if np.ptp(inner) and inner.std() else 1.0


def standardise(values: np.ndarray, center: object, scale: object) -> np.ndarray:
    with np.errstate(over="ignore"):
        scaled = ((values - np.asarray(center)) / np.asarray(scale)).clip(-LIMIT, LIMIT)
    scaled[np.isnan(scaled)] = 0
    return scaled


def mostly_far(scaled: np.ndarray, missing: np.ndarray) -> np.ndarray:
    return 2 * (np.abs(scaled) > FAR).sum(axis=0) > (~missing).sum(axis=0)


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
        return 1 + self.flag_missing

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
    """Several columns of one type at once, since a request has few rows: scaled values, where they are missing, and
    warnings."""
    values, warnings = read_values(table, [feature.name for feature in features], features[0].type)
    markers = are_markers(values, np.array([feature.marker_bounds or NO_BOUNDS for feature in features]))
    for position in np.flatnonzero(markers.any(axis=0)):
        name = features[position].name
        warnings.setdefault(name, []).append(marker_notice(name, values[markers[:, position], position]))
    values = np.where(markers, np.nan, values) if markers.any() else values
    scaled = standardise(values, [feature.center for feature in features], [feature.scale for feature in features])
    missing = np.isnan(values)
    gaps = missing.sum(axis=0)
    far = mostly_far(scaled, missing)
    for position in np.flatnonzero(gaps | far):
        feature = features[position]
        # Stray cells and markers count as missing, and their own warning says so.
        unexplained = 0 if feature.name in warnings else gaps[position]
        warnings.setdefault(feature.name, []).extend(feature.notices(unexplained, far[position]))
    return scaled, missing, [notice for notices in warnings.values() for notice in notices]


def read_values(table: Table, names: list[str], kind: str) -> tuple[np.ndarray, dict[str, list[Notice]]]:
    """(rows, names), and the warnings of each column that has any."""
    if kind == "date":
        return np.column_stack([read_days(table, name).to_numpy() for name in names]), {}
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
        positions = {name or "": i for i, name in enumerate(self.categories)}
        codes, unseen = category_codes(table, self.name, positions)
        warnings = []
        if unseen and len(positions) < MAX_CATEGORIES:
            message = (
                f"Column {self.name!r} has values that the source lacks, in {(codes < 0).sum()} rows: "
                f"{quoted(sorted(unseen))}. They count as none of its categories."
            )
            warnings.append(Notice(code="unseen_categories", message=message))
        return codes[:, None] == np.arange(self.width), warnings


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
            words = re.findall(r"\w+", text) + (
                _UNSPACED.findall(text) + _UNSPACED_PAIRS.findall(text) if self.ngrams else []
            )
            buckets = list({zlib.crc32(word.encode()) % self.width for word in words})
            block[row, buckets] = 4 / np.sqrt(np.float32(max(len(buckets), 1)))
        return block


def words_feature(table: Table, name: str) -> WordsFeature:
    sample = "".join(sample_of(read_texts(table, name)))
    return WordsFeature(name=name, ngrams=len(_UNSPACED.findall(sample)) > 0.002 * len(sample))


def read_texts(table: Table, name: str) -> list[str]:
    return as_text(table.column(name)).fill_null("").str.normalize("NFC").to_list()


Feature = Annotated[NumberFeature | CategoryFeature | WordsFeature, Field(discriminator="type")]
