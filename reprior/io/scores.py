"""The output of a user's own model, as a table."""

from typing import Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, FiniteFloat
from scipy.special import log_softmax

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.read_options import ScoreType
from reprior.io.answers import Answers, Confidence, class_positions
from reprior.io.cells.categories import as_text, canonical
from reprior.io.cells.matching import MANY_UNREADABLE, are_many
from reprior.io.cells.numbers import read_number_columns
from reprior.io.number_text import is_minus_infinity
from reprior.io.score_floors import LARGEST_LOGIT, PROBABILITY_FLOOR, logit_floor, probability_floor
from reprior.io.score_names import class_prefix, columns_named_for, first_tokens
from reprior.io.table import Ranking, Table

TopScore = Literal["probability", "percent", "log"]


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
    # With this, the two columns hold the predicted class, and the score of that class in this form.
    top_score: TopScore | None = None
    # For a ranking: the share of rows that can be expected to list no class. With it, rows with many more are refused,
    # and among log-probabilities a token such as "bill" counts for the one class that begins with it.
    unlisted_share: FiniteFloat | None = None
    # Whether most of the source's logits could not pass for probabilities. Rows that all could are then refused.
    is_unlike_probabilities: bool = False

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
        """The scores as they are written, with a column for each class or a single one. A logit may be −inf."""
        if self.top_score:
            return self._read_top_scores(table)
        if table.ranking:
            return self._read_ranking(table, table.ranking)
        return _read_scores(table, self.columns, self.score_type == "logit")

    def top_probabilities(self, table: Table) -> np.ndarray:
        scores = _read_scores(table, self.columns[1:], self.top_score == "log")[:, 0]
        if self.top_score == "log":
            scores = np.exp(scores.clip(max=1))
        elif self.top_score == "percent":
            scores = scores / 100
        if (is_wrong := (scores < 0) | (scores > 1 + 1e-6)).any():
            message = (
                f"Column {self.columns[1]!r}, data row {is_wrong.argmax() + 1}: this is unlike the source's scores."
            )
            raise InvalidInputError("not_probabilities", f"{message} They have the form `{self.top_score}`.")
        return scores.clip(max=1)

    def _read_top_scores(self, table: Table) -> np.ndarray:
        """The classes that were not predicted share what is left."""
        predicted = answer_texts(table, self.columns[0])
        positions = class_positions(predicted.unique(), self.outputs)
        predicted = predicted.replace({text: self.outputs[own] for text, own in positions.items() if own is not None})
        is_predicted = one_hot(predicted, self.outputs, f"Column {self.columns[0]!r}")
        top = self.top_probabilities(table)[:, None]
        probabilities = np.where(is_predicted, top, (1 - top) / (len(self.outputs) - 1))
        with np.errstate(divide="ignore"):
            return np.log(probabilities) if self.score_type == "logit" else probabilities

    def listed_scores(self, table: Table, ranking: Ranking) -> np.ndarray:
        """A column for each of `columns`, with NaN where a row does not list it."""
        # The source may have had a plain column, such as `top_logprobs.cat`, where these rows list `cat`.
        labels = [name if name in ranking.columns else name.removeprefix(class_prefix(name)) for name in self.columns]
        names = [{name} if name else set() for name in columns_named_for(labels, ranking.columns)]
        if self.unlisted_share is not None and ranking.are_logs and len(names) > 1:
            taken = set().union(*names)
            tokens = first_tokens(self.outputs, [name for name in ranking.columns if name not in taken])
            names = [own | set(more) for own, more in zip(names, tokens, strict=True)]
        if not any(names):
            raise InvalidInputError(
                "score_columns",
                f"The rows list none of the labels {quoted(self.columns)}, but {quoted(ranking.columns)}.",
            )
        values = np.full((table.rows, len(names)), np.nan)
        for position, own in enumerate(names):
            if own:
                logs = np.column_stack([table.column(name).fill_null(-np.inf).to_numpy() for name in sorted(own)])
                total = np.logaddexp.reduce(logs, axis=1)
                values[:, position] = np.where(total == -np.inf, np.nan, total)
        return values

    def _check_unlisted(self, table: Table, ranking: Ranking, rows: np.ndarray) -> None:
        """These rows list no class. They must list something else, and be few."""
        if self.unlisted_share is None or not len(rows):
            return
        if ranking.has_all_labels:
            is_empty = np.all(
                [table.column(name).gather(rows).is_null().to_numpy() for name in ranking.columns], axis=0
            )
            if is_empty.any():
                raise InvalidInputError("missing_score", f"Data row {rows[is_empty][0] + 1} lists no score.")
        if len(self.columns) > 1 and are_many(len(rows), table.rows, self.unlisted_share, MANY_UNREADABLE):
            raise InvalidInputError(
                "column_mismatch",
                f"{len(rows)} rows list none of the classes {quoted(self.outputs)}, unlike the source's. The first is "
                f"data row {rows[0] + 1}. Ask the model in the same way for all rows.",
            )

    def _read_ranking(self, table: Table, ranking: Ranking) -> np.ndarray:
        values = self.listed_scores(table, ranking)
        is_unlisted = np.isnan(values)
        self._check_unlisted(table, ranking, np.flatnonzero(is_unlisted.all(axis=1)))
        if self.score_type == "logit":
            return np.where(is_unlisted, -np.inf, values)
        if len(self.columns) == 1:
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


def _read_scores(table: Table, names: list[str], are_logs: bool) -> np.ndarray:
    values, strays = read_number_columns(table, names)
    if are_logs:
        for name in strays:
            is_infinite = is_minus_infinity(as_text(table.column(name))).to_numpy()
            values[is_infinite, names.index(name)] = -np.inf
    gaps = np.argwhere(np.isnan(values.T))
    if len(gaps):
        column, row = gaps[0]
        raise missing_score(names[column], row)
    return values


def missing_score(name: str, row: int) -> InvalidInputError:
    message = f"Column {name!r} has no finite number in data row {row + 1}. Give that row its score, or remove it."
    return InvalidInputError("missing_score", message)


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
    if score_type == "probability" and values.shape[1] == 1:
        _check_single_probabilities(values[:, 0].clip(-LARGEST_LOGIT, LARGEST_LOGIT).astype(float), what)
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
    if values.shape[1] > 1 and score_type == "probability":
        are_percentages = sums_to_one(values / 100)
        return np.where(are_percentages[:, None], values / 100, values)
    if values.shape[1] > 1:
        return values
    first_class = np.zeros_like(values) if score_type == "logit" else 1 - values
    return np.c_[first_class, values]


def sums_to_one(values: np.ndarray) -> np.ndarray:
    # The slack allows for probabilities that were rounded to two places.
    slack = min(0.005 * values.shape[1] + 0.01, 0.2)
    return np.abs(values.sum(axis=1) - 1) <= slack


def could_be_probabilities(values: np.ndarray) -> np.ndarray:
    """For each row."""
    are_within = np.asarray(((values >= 0) & (values <= 1)).all(axis=1))
    return are_within if values.shape[1] == 1 else are_within & sums_to_one(values.clip(0, 1))


def _check_single_probabilities(values: np.ndarray, what: str) -> None:
    wrong = np.flatnonzero(np.abs(values - 0.5) > 0.5 + 1e-6)
    if len(wrong):
        may_be_percentages = values.min() >= 0 and values.max() <= 100
        advice = "Divide percentages by 100. " if may_be_percentages else ""
        raise InvalidInputError(
            "not_probabilities",
            f"{what}, data row {wrong[0] + 1}: probabilities lie between 0 and 1, but the row has "
            f"{values[wrong[0]]:g}. {advice}For logits or other scores, send score_type=logit.",
        )


def _log_probabilities(values: np.ndarray, what: str) -> np.ndarray:
    wrong = (values < -1e-6).any(axis=1) | ~sums_to_one(values)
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
