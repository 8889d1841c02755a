"""The output of a user's own model, as a table."""

import re

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.read_options import ScoreType
from reprior.io.answers import Answers, Confidence, class_positions
from reprior.io.cells.categories import as_text, canonical, in_reading_order
from reprior.io.cells.numbers import read_number_columns
from reprior.io.columns import INDEX_NAME, Column
from reprior.io.dataset import Dataset
from reprior.io.table import Table, name_key

# Forests and rounded files give exact zeros, which would be infinitely sure.
PROBABILITY_FLOOR = 1e-8
# Far past certainty, and far from overflow in single precision.
LARGEST_LOGIT = 1e6
_PREFIX = re.compile(r"^(p|prob|proba|probability|score|logit)[_ .:-]", re.IGNORECASE)
_NUMBER = r"^[-+−]?\d*[.,]?\d+([eE][-+]?\d+)?$"
_FRACTION = r"^[-+−]?\d*([.,]\d*[1-9]\d*([eE].*)?|[eE]-\d+|[.,]?\d*\s*%)$"


class ScoreLayout(BaseModel):
    """Which columns hold the scores, of what type they are, and the classes that they speak for."""

    score_type: ScoreType
    columns: list[str] = Field(min_length=1)
    outputs: list[str]
    # For labels. Without `answers`, each must be a class. A `confidence` is in the second column.
    answers: Answers | None = None
    confidence: Confidence | None = None

    @property
    def answer_width(self) -> int:
        return len(self.outputs) + (len(self.answers.others) + 1 if self.answers else 0)

    @property
    def width(self) -> int:
        return self.answer_width + (self.confidence.width if self.confidence else 0)

    def read(self, table: Table) -> tuple[np.ndarray, list[Notice]]:
        """One column for each of `outputs`: a log-probability, a logit, or 1 for the predicted label."""
        if self.score_type == "label":
            return self._read_answers(table)
        values, _ = read_number_columns(table, self.columns)
        if len(gaps := np.argwhere(np.isnan(values.T))):
            column, row = gaps[0]
            message = f"Column {self.columns[column]!r} has no finite number in data row {row + 1}."
            raise InvalidInputError("missing_score", message)
        return self.features(values), []

    def features(self, values: np.ndarray) -> np.ndarray:
        """From finite numbers, one for each of `columns`."""
        return as_logits(values, self.score_type, f"Columns {quoted(self.columns)}")

    def _read_answers(self, table: Table) -> tuple[np.ndarray, list[Notice]]:
        predicted, what = _answers(table, self.columns[0]), f"Column {self.columns[0]!r}"
        if self.answers is None:
            return one_hot(predicted, self.outputs, what), []
        members, warnings = self.answers.read(predicted, self.outputs, what)
        if self.confidence is None:
            return members, warnings
        sureness, notices = self.confidence.read(table.column(self.columns[-1]), f"Column {self.columns[-1]!r}")
        return np.c_[members, sureness], warnings + notices


def one_hot(predicted: pl.Series, classes: list[str], what: str) -> np.ndarray:
    positions = {canonical(name): i for i, name in enumerate(classes)} | {name: i for i, name in enumerate(classes)}
    known = {name: positions.get(name, positions.get(canonical(name))) for name in predicted.unique()}
    codes = predicted.replace_strict(known, return_dtype=pl.Int64)
    if len(rows := codes.is_null().arg_true()):
        raise InvalidInputError(
            "unknown_class",
            f"{what}, data row {rows[0] + 1}: {predicted[rows[0]][:60]!r} is not one of the classes {quoted(classes)}.",
        )
    return np.equal.outer(codes.to_numpy(), np.arange(len(classes))).astype(np.float32)


def as_logits(values: np.ndarray, score_type: ScoreType, what: str) -> np.ndarray:
    """Rows of probabilities or logits. A single column speaks for the second of two classes."""
    values = values.clip(-LARGEST_LOGIT, LARGEST_LOGIT).astype(float)
    if values.shape[1] == 1:
        values = np.c_[np.zeros_like(values) if score_type == "logit" else 1 - values, values]
    return values if score_type == "logit" else log_probabilities(values, what)


def log_probabilities(values: np.ndarray, what: str) -> np.ndarray:
    """Rounding to two places is allowed for."""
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


def mark_score_columns(dataset: Dataset, table: Table, is_source: bool) -> None:
    """Only a source's labels give the classes. Elsewhere, any free column may turn out to be a score."""
    columns = [table.require(name, "in score_columns") for name in dataset.options.score_columns]
    if columns and dataset.options.confidence_column:
        columns.append(table.require(dataset.options.confidence_column, "the confidence_column"))
    if is_source and len(dataset.class_counts or ()) > 1:
        layout = find_score_layout(dataset, table)
        dataset.warnings += _order_warnings(layout, layout.read(table)[0][:, : len(layout.outputs)], dataset)
        columns = layout.columns
    for name in table.names:
        role = Column(name=name, type="score") if name in columns or not columns else None
        dataset.roles.setdefault(name, role or Column(name=name, type="ignored", reason="not a score column"))


def _order_warnings(layout: ScoreLayout, scores: np.ndarray, source: Dataset) -> list[Notice]:
    """A class's own score should be higher on its rows than on the others. If not, columns are likely mixed up."""
    assert source.labels is not None
    codes = source.labels.replace_strict(layout.outputs, range(len(layout.outputs)), default=-1).to_numpy()
    margins, codes = (scores - scores.mean(axis=1, keepdims=True))[codes >= 0], codes[codes >= 0]
    backwards = [name for i, name in enumerate(layout.outputs) if margins[codes == i, i].mean() < margins[:, i].mean()]
    if not backwards:
        return []
    message = (
        f"The scores for {quoted(backwards)} are lower on those classes' rows than on others. "
        "Check positive_class, and the names or the order of the score columns."
    )
    return [Notice(code="scores_reversed", message=message)]


def find_score_layout(source: Dataset, table: Table) -> ScoreLayout:
    options, classes = source.options, in_reading_order(source.class_counts or ())
    score_type = options.score_type or "probability"
    free = [name for name in table.names if name not in source.roles or source.roles[name].type == "score"]
    free = [name for name in free if name != table.find(options.confidence_column or "")]
    columns = [table.require(name, "in score_columns") for name in options.score_columns]
    columns = columns or _likely_scores(table, [n for n in free if not INDEX_NAME.fullmatch(n)], classes, score_type)
    if score_type == "label":
        return _labeller_layout(source, table, columns, classes)

    named = _named_for(classes, columns)
    if shared := [c for c, name in zip(classes, named, strict=True) if name and named.count(name) > 1]:
        raise InvalidInputError(
            "score_columns", f"The labels {quoted(shared)} name one score column. Spell each class in one way."
        )
    if len(columns) == 1 and len(classes) == 2:
        said = options.positive_class or next((c for c, name in zip(classes, named, strict=True) if name), "")
        positive = said if said in classes else canonical(said)
        if positive not in classes:
            raise InvalidInputError(
                "positive_class",
                f"Say in positive_class which of {quoted(classes)} a high {columns[0]!r} stands for.",
            )
        return ScoreLayout(score_type=score_type, columns=columns, outputs=sorted(classes, key=positive.__eq__))
    if None not in named:
        return ScoreLayout(score_type=score_type, columns=[name for name in named if name], outputs=classes)
    # Columns 0, 1, 2 are what predict_proba gives: the classes in sorted order.
    by_position = columns == [str(i) for i in range(len(classes))]
    if by_position or (len(options.score_columns) == len(classes) and not any(named)):
        return ScoreLayout(score_type=score_type, columns=columns, outputs=classes)
    raise InvalidInputError(
        "score_columns",
        f"No score column is named for the classes {quoted(c for c, n in zip(classes, named, strict=True) if not n)}. "
        f"Name the columns by class, or list one for each of {quoted(classes)} in score_columns, in that order."
        + (" For a single score, name it there, and its class in positive_class." if len(classes) == 2 else ""),
    )


def _labeller_layout(source: Dataset, table: Table, columns: list[str], classes: list[str]) -> ScoreLayout:
    if len(columns) != 1:
        raise InvalidInputError("score_columns", "Name the one column of predicted labels in score_columns.")
    assert source.labels is not None
    has_label = source.labels.is_not_null()
    answers = Answers.learn(_answers(table, columns[0]).filter(has_label), classes, f"Column {columns[0]!r}")
    layout = ScoreLayout(score_type="label", columns=columns, outputs=classes, answers=answers)
    if source.options.confidence_column:
        layout.columns.append(name := table.require(source.options.confidence_column, "the confidence_column"))
        layout.confidence = Confidence.learn(table.column(name).filter(has_label))
    return layout


def _answers(table: Table, name: str) -> pl.Series:
    return as_text(table.column(name)).fill_null("")


def _share_of_classes(answers: pl.Series, classes: list[str]) -> float:
    answers = answers.gather_every(1 + len(answers) // 10_000)
    positions = class_positions(answers, classes)
    return float(np.mean([positions[text] is not None for text in answers]))


def _named_for(classes: list[str], columns: list[str]) -> list[str | None]:
    """Each class's column, such as `cat` or `p_cat`."""
    by_class = {name_key(canonical(spelling)): name for name in columns for spelling in (_PREFIX.sub("", name), name)}
    return [name if name in columns else by_class.get(name_key(canonical(name))) for name in classes]


def _likely_scores(table: Table, columns: list[str], classes: list[str], score_type: ScoreType) -> list[str]:
    """Tells the scores from the columns that travel with them, such as a site or a date."""
    if score_type == "label":
        shares = {name: _share_of_classes(_answers(table, name), classes) for name in columns}
        return [name for name in columns if shares[name] == 1] or [n for n in columns if shares[n] > 0.2] or columns
    named = [name for name in _named_for(classes, columns) if name]
    if len(named) == len(classes):
        return named
    if set(positions := [str(i) for i in range(len(classes))]) <= set(columns) and str(len(classes)) not in columns:
        return positions
    # A column of whole numbers may be a logit, such as a credit score, but beside fractions it is no probability.
    pattern = _NUMBER if score_type == "logit" and not named else _FRACTION
    return [n for n in columns if n in named or as_text(table.column(n)).str.contains(pattern).any()] or columns
