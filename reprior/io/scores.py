"""The output of a user's own model, as a table."""

import re

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, FiniteFloat
from scipy.special import log_softmax

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.read_options import ScoreType
from reprior.io.answers import Answers, Confidence, answer_key
from reprior.io.cells.categories import as_text, canonical
from reprior.io.cells.numbers import read_number_columns
from reprior.io.number_text import is_minus_infinity
from reprior.io.score_floors import LARGEST_LOGIT, PROBABILITY_FLOOR, logit_floor, probability_floor
from reprior.io.table import Ranking, Table

# What a column's name may have before its class, as in `scores.cat` or `p_cat`.
_PREFIX = re.compile(
    r"^(.*[^\d.]\.|(p|prob|proba|probability|score|logit|logprob|logp|label|class)[_ .:-])", re.IGNORECASE
)


class ScoreLayout(BaseModel):
    """Which columns hold the scores, of what type they are, and the classes that they speak for."""

    score_type: ScoreType
    columns: list[str] = Field(min_length=1)
    outputs: list[str]
    # For labels. Without `answers`, each must be a class. A `confidence` is in the second column.
    answers: Answers | None = None
    confidence: Confidence | None = None
    # No class's log-probability counts as lower than this.
    log_floor: FiniteFloat | None = Field(None, le=0)

    @property
    def answer_width(self) -> int:
        if self.answers is None:
            return len(self.outputs)
        return len(self.outputs) + len(self.answers.others) + 1

    @property
    def width(self) -> int:
        return self.answer_width + (self.confidence.width if self.confidence else 0)

    def read(self, table: Table) -> tuple[np.ndarray, list[Notice]]:
        """One column for each of `outputs`: a log-probability, a logit, or 1 for the predicted label."""
        if self.score_type == "label":
            return self._read_answers(table)
        return self.features(self.numbers(table)), []

    def numbers(self, table: Table) -> np.ndarray:
        """The scores as they are written, with a column for each of `columns`. A logit may be −inf."""
        if table.ranking:
            return self._read_ranking(table, table.ranking)
        values, strays = read_number_columns(table, self.columns)
        if self.score_type == "logit":
            for name in strays:
                is_infinite = is_minus_infinity(as_text(table.column(name))).to_numpy()
                values[is_infinite, self.columns.index(name)] = -np.inf
        gaps = np.argwhere(np.isnan(values.T))
        if len(gaps):
            column, row = gaps[0]
            message = f"Column {self.columns[column]!r} has no finite number in data row {row + 1}."
            raise InvalidInputError("missing_score", message)
        return values

    def _read_ranking(self, table: Table, ranking: Ranking) -> np.ndarray:
        names = columns_named_for(self.columns, ranking.columns)
        if not any(names):
            raise InvalidInputError("score_columns", f"The rows list none of the labels {quoted(self.columns)}.")
        never_listed = np.full(table.rows, np.nan)
        values = np.column_stack([table.column(name).to_numpy() if name else never_listed for name in names])
        is_unlisted = np.isnan(values)
        if self.score_type == "logit":
            return np.where(is_unlisted, -np.inf, values)
        if len(names) == 1:
            return np.where(is_unlisted, 0, values)
        # The classes that a row does not list share what is left of its probability, up to the least that it lists.
        even_share = (1 - np.nansum(values, axis=1)).clip(0) / is_unlisted.sum(axis=1).clip(1)
        least_listed = np.fmin.reduce(values, axis=1)
        values = np.where(is_unlisted, np.fmin(even_share, least_listed)[:, None], values)
        # Other labels, such as a language model's other tokens, may have had a share.
        return values / values.sum(axis=1, keepdims=True).clip(PROBABILITY_FLOOR, 1)

    def features(self, values: np.ndarray) -> np.ndarray:
        return as_logits(values, self.score_type, f"Columns {quoted(self.columns)}", self.log_floor)

    def _read_answers(self, table: Table) -> tuple[np.ndarray, list[Notice]]:
        predicted = answer_texts(table, self.columns[0])
        what = f"Column {self.columns[0]!r}"
        if self.answers is None:
            return one_hot(predicted, self.outputs, what), []
        members, warnings = self.answers.read(predicted, self.outputs, what)
        if self.confidence is None:
            return members, warnings
        confidence, notices = self.confidence.read(table.column(self.columns[-1]), f"Column {self.columns[-1]!r}")
        return np.c_[members, confidence], warnings + notices


def one_hot(predicted: pl.Series, classes: list[str], what: str) -> np.ndarray:
    """A 0/1 column for each class. Every prediction must be one of them, and an exact spelling wins."""
    positions = {canonical(name): position for position, name in enumerate(classes)}
    positions |= {name: position for position, name in enumerate(classes)}
    code_of = {name: positions.get(name, positions.get(canonical(name))) for name in predicted.unique()}
    codes = predicted.replace_strict(code_of, return_dtype=pl.Int64)
    if codes.has_nulls():
        row = codes.is_null().arg_true()[0]
        raise InvalidInputError(
            "unknown_class",
            f"{what}, data row {row + 1}: {predicted[row][:60]!r} is not one of the classes {quoted(classes)}.",
        )
    return np.equal.outer(codes.to_numpy(), np.arange(len(classes))).astype(np.float32)


def as_logits(values: np.ndarray, score_type: ScoreType, what: str, log_floor: float | None = None) -> np.ndarray:
    """From rows of probabilities or logits to logits, with a column for each class."""
    values = _for_each_class(values, score_type)
    logits = values if score_type == "logit" else _log_probabilities(values, what)
    return logits if log_floor is None else log_softmax(logits, axis=1).clip(log_floor)


def find_log_floor(values: np.ndarray, score_type: ScoreType, labels: np.ndarray) -> float | None:
    """From the source's scores, and its rows' classes as positions among them."""
    values = _for_each_class(values, score_type)
    return logit_floor(values, labels) if score_type == "logit" else probability_floor(values, labels)


def _for_each_class(values: np.ndarray, score_type: ScoreType) -> np.ndarray:
    """Finite scores, with a column for each class. A single column speaks for the second of two classes."""
    values = values.clip(-LARGEST_LOGIT, LARGEST_LOGIT).astype(float)
    if values.shape[1] > 1:
        return values
    first_class = np.zeros_like(values) if score_type == "logit" else 1 - values
    return np.c_[first_class, values]


def _log_probabilities(values: np.ndarray, what: str) -> np.ndarray:
    # The slack allows for probabilities that were rounded to two places.
    slack = min(0.005 * values.shape[1] + 0.01, 0.2)
    wrong = (values < -1e-6).any(axis=1) | (np.abs(values.sum(axis=1) - 1) > slack)
    if wrong.any():
        row = int(wrong.argmax())
        raise InvalidInputError(
            "not_probabilities",
            f"{what}, data row {row + 1}: probabilities lie between 0 and 1 and sum to 1, but the row has "
            f"{quoted(values[row].round(4), 5)}. For logits or other scores, send score_type=logit. "
            "If a column is not among these, its class needs labelled rows in the source.",
        )
    values = values.clip(0) + PROBABILITY_FLOOR
    return np.log(values / values.sum(axis=1, keepdims=True))


def answer_texts(table: Table, name: str) -> pl.Series:
    return as_text(table.column(name)).fill_null("")


def columns_named_for(classes: list[str], columns: list[str]) -> list[str | None]:
    """Each class's column, such as `cat`, `p_cat` or `scores.cat`."""
    by_class = {answer_key(_PREFIX.sub("", name)): name for name in columns}
    by_class |= {answer_key(name): name for name in columns}
    return [name if name in columns else by_class.get(answer_key(name)) for name in classes]
