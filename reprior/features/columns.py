"""How one column of a table becomes a block of numbers."""

import re
import zlib
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, FiniteFloat

from reprior.core.errors import Notice, quoted
from reprior.io.cells.categories import as_text, json_categories, read_categories
from reprior.io.cells.numbers import read_numbers
from reprior.io.columns import MAX_CATEGORIES, read_days, stray_warnings
from reprior.io.table import Table

Prepared = tuple[np.ndarray, list[Notice]]
LIMIT = 1e6
FAR = 20
WORD_BUCKETS = 4096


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

    @property
    def width(self) -> int:
        return 1 + self.flag_missing

    def prepare(self, table: Table) -> Prepared:
        values, warnings = read_values(table, self.name, self.type)
        missing = np.isnan(values)
        if missing.any() and not self.flag_missing:
            message = (
                f"Column {self.name!r} is missing in {missing.sum()} rows, but never in the source. "
                "The source's mean stands in."
            )
            warnings = warnings or [Notice(code="new_missing_values", message=message)]
        scaled = standardise(values, self.center, self.scale)
        if self.type == "number" and mostly_far(scaled, missing):
            message = (
                f"Most values of column {self.name!r} are more than {FAR} deviations from the source's mean, "
                f"{self.center:.4g}. Check its unit and its decimal mark."
            )
            warnings.append(Notice(code="out_of_range", message=message))
        return np.c_[scaled, missing][:, : self.width], warnings


def read_values(table: Table, name: str, kind: str) -> Prepared:
    if kind == "date":
        return read_days(table, name).to_numpy(), []
    numbers = read_numbers(table, name)
    warnings = stray_warnings(name, table.column(name), numbers) if numbers.stray.any() else []
    return numbers.values.to_numpy(), warnings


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
        if sent := table.values_of(self.name):
            names = json_categories(sent)
            codes = np.array([positions.get(name, -1) for name in names])
            unseen = set(names).difference(positions)
        else:
            values = read_categories(table.column(self.name)).fill_null("")
            codes = values.replace_strict(positions, default=-1, return_dtype=pl.Int64).to_numpy()
            unseen = set(values.filter(codes < 0).unique())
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

    def prepare(self, table: Table) -> Prepared:
        texts = read_texts(table, self.name)
        present = np.zeros((len(texts), self.width), np.float32)
        for row, text in enumerate(texts):
            present[row, [zlib.crc32(word.encode()) % self.width for word in re.findall(r"\w+", text.lower())]] = 1
        return 4 * present / np.sqrt(present.sum(axis=1, keepdims=True).clip(1)), []


def read_texts(table: Table, name: str) -> list[str]:
    return as_text(table.column(name)).fill_null("").str.normalize("NFC").to_list()


Feature = Annotated[NumberFeature | CategoryFeature | WordsFeature, Field(discriminator="type")]
