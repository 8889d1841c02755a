"""Judges' answers, on any scale, as numbers that a regression can use."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy.special import logit, ndtri

from reprior.io.cells.categories import canonical, in_reading_order
from reprior.numerics.gram import at_most

# A judge's rarer answers are not told apart, since a hundred labels could not show what each means.
MOST_ANSWERS = 20
# Numbers with no more values than this may be grades or classes, so each value is an answer too.
MOST_GRADES = 12
LEAST_PROBABILITY = 1e-3
QUANTILES = 200
# The squares of larger numbers would overflow.
LARGEST_VALUE = 1e100


@dataclass(frozen=True)
class Categories:
    """A column of names."""

    names: list[str]
    codes: np.ndarray  # (rows,): positions in `names`

    @classmethod
    def of(cls, cells: pl.Series) -> Self:
        """A missing value gets the empty name."""
        cells = cells.fill_null("")
        names = in_reading_order(cells.unique())
        return cls(names, cells.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64))


@dataclass(frozen=True)
class Judge:
    name: str
    # Its answers as names. Where it gives many different numbers, they only say whether one is missing.
    answers: Categories
    # The answers that get a coefficient each, by position.
    common: np.ndarray
    # (rows, 0 to 2): its numbers as they are and on a second scale, each with a mean of 0 and a variance of 1.
    numbers: np.ndarray
    # (rows,), where its numbers could be probabilities.
    probabilities: np.ndarray | None = None
    # (rows,), where it answers in numbers: these as they are, with their mean for a missing one.
    values: np.ndarray | None = None

    @classmethod
    def of(cls, name: str, cells: pl.Series) -> Self:
        """`cells` are floats or text, with null for no answer."""
        if cells.dtype == pl.String:
            return cls._with_answers(name, Categories.of(cells), np.empty((len(cells), 0), np.float32))
        judge = cls._of_numbers(name, cells)
        return replace(judge, values=cells.fill_null(strategy="mean").fill_null(0).to_numpy())

    @classmethod
    def _of_numbers(cls, name: str, cells: pl.Series) -> Self:
        values = cells.to_numpy()
        is_missing = np.isnan(values)
        distinct = cells.drop_nulls().unique()
        if len(distinct) <= MOST_GRADES:
            names = {value: canonical(repr(value)) for value in distinct}
            answers = Categories.of(cells.replace_strict(names, default=None, return_dtype=pl.String))
            scales = [values] if len(distinct) > 2 else []
            return cls._with_answers(name, answers, _standardised(scales, len(values)))
        answers = Categories(["a number", ""], is_missing.astype(np.int64))
        if np.nanmin(values) < 0 or np.nanmax(values) > 1:
            return cls._with_answers(name, answers, _standardised([values, _normal_scores(values)], len(values)))
        log_odds = logit(values.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
        numbers = _standardised([values, log_odds], len(values))
        return cls._with_answers(name, answers, numbers, np.where(is_missing, 0.5, values))

    @classmethod
    def _with_answers(
        cls, name: str, answers: Categories, numbers: np.ndarray, probabilities: np.ndarray | None = None
    ) -> Self:
        counts = np.bincount(answers.codes)
        common = np.argsort(-counts, kind="stable")[: min(MOST_ANSWERS, np.count_nonzero(counts))]
        return cls(name, answers, common if len(common) > 1 else common[:0], numbers, probabilities)

    @property
    def is_discrete(self) -> bool:
        return self.numbers.shape[1] < 2

    def columns(self, rows: np.ndarray | slice) -> Iterator[tuple[str, np.ndarray]]:
        """Its answers for these rows, under names and on scales that mean the same in another dataset."""
        if self.values is not None:
            yield self.name, self.values[rows].clip(-LARGEST_VALUE, LARGEST_VALUE)
            return
        for code in self.common if len(self.common) else self.answers.codes[:1]:
            yield f"{self.name} = {self.answers.names[code]}", self.answers.codes[rows] == code

    def indicators(self, rows: np.ndarray) -> np.ndarray:
        """(rows, common answers)."""
        return self.answers.codes[rows, None] == self.common


def _normal_scores(values: np.ndarray) -> np.ndarray:
    """The same order on a normal scale, so that a few huge values do not hide the differences among the rest."""
    known = np.sort(at_most(values[~np.isnan(values)], 100 * QUANTILES))
    knots = np.unique(np.quantile(known, np.linspace(0, 1, QUANTILES)))
    ranks = (np.searchsorted(known, knots, "left") + np.searchsorted(known, knots, "right")) / 2
    return np.interp(values, knots, ndtri(ranks / len(known)))


def _standardised(scales: list[np.ndarray], rows: int) -> np.ndarray:
    """A missing value becomes the mean."""
    numbers = np.zeros((rows, len(scales)), np.float32)
    for position, values in enumerate(scales):
        values = values / (np.nanmax(np.abs(values)) or 1)  # The squares of huge values would overflow.
        numbers[:, position] = np.nan_to_num((values - np.nanmean(values)) / (np.nanstd(values) or 1))
    return numbers
