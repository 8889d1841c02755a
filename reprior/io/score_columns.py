"""Find the columns of a source that hold the scores, and the class that each speaks for."""

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.read_options import ReadOptions, ScoreType
from reprior.io.answers import Answers, Confidence, class_positions
from reprior.io.cells.categories import as_text, canonical, in_reading_order
from reprior.io.columns import INDEX_NAME, Column
from reprior.io.dataset import Dataset
from reprior.io.number_text import UNSIGNED_NUMBER, matches
from reprior.io.score_floors import PROBABILITY_FLOOR
from reprior.io.scores import ScoreLayout, answer_texts, columns_named_for, find_log_floor
from reprior.io.table import Table

# With a weak model, some other order of the columns always fits a little better. One that counts must gain this many
# standard errors.
LEAST_GAIN = 4
_ANY_SCORE = rf"[-+−]?{UNSIGNED_NUMBER}"
# Such as 0.25, 1e-3 or 40%, but not 3 or 3.0.
_FRACTIONAL_SCORE = r"[-+−]?\d*([.,]\d*[1-9]\d*([eE].*)?|[eE]-\d+|[.,]?\d*\s*%)"


def mark_score_columns(dataset: Dataset, table: Table, is_source: bool) -> None:
    """Only a source's labels give the classes. Elsewhere, any free column may turn out to be a score."""
    columns = _named_columns(dataset, table)
    if columns and dataset.options.confidence_column:
        columns.append(table.require(dataset.options.confidence_column, "the confidence_column"))
    if is_source and len(dataset.class_counts or ()) > 1:
        layout = find_score_layout(dataset, table)
        dataset.warnings += _order_warnings(dataset, table, layout)
        columns = layout.columns
    for name in table.names:
        if name in columns or not columns:
            dataset.roles.setdefault(name, Column(name=name, type="score"))
        else:
            dataset.roles.setdefault(name, Column(name=name, type="ignored", reason="not a score column"))


def _order_warnings(source: Dataset, table: Table, layout: ScoreLayout) -> list[Notice]:
    """A class's own score should be higher on its rows than on the others. If not, columns are likely mixed up."""
    classes = layout.outputs
    features, _ = layout.read(table)
    logits, codes = _labelled_rows(source, layout, features[:, : len(classes)])
    has_column_for_each = len(layout.columns) == len(classes) and layout.score_type != "label"
    order = better_order(logits, codes) if has_column_for_each else None
    if order is None:
        misfits = [name for name, lift in zip(classes, _own_lifts(logits, codes), strict=True) if lift < 0]
        advice = "Check positive_class, and the names or the order of the score columns."
    else:
        misfits = [name for position, name in enumerate(classes) if order[position] != position]
        fitting = ",".join(layout.columns[position] for position in order)
        are_named = all(columns_named_for(classes, layout.columns))
        remedy = "Rename the columns." if are_named else f"Send score_columns={fitting}."
        advice = f"The order that fits the classes {quoted(classes, 30)} is {fitting}. {remedy}"
    message = f"The scores for {quoted(misfits)} fit those classes' rows worse than others. {advice}"
    return [Notice(code="scores_reversed", message=message)] if misfits else []


def _own_lifts(logits: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each class, how much higher its own column is on its rows than on all rows."""
    margins = logits - logits.mean(axis=1, keepdims=True)
    return np.diag(_class_means(margins, codes)) - margins.mean(axis=0)


def _class_means(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A matrix of (classes, columns), where there is a column for each class."""
    return np.array([scores[codes == code].mean(axis=0) for code in range(scores.shape[1])])


def better_order(logits: np.ndarray, codes: np.ndarray) -> np.ndarray | None:
    """For each class the column that suits it, if that clearly beats the given order."""
    shares = softmax(logits, axis=1)
    shares /= shares.mean(axis=0) + PROBABILITY_FLOOR
    _, order = linear_sum_assignment(np.log(_class_means(shares, codes) + 0.01), maximize=True)
    rows = np.arange(len(codes))
    gains = np.log((shares[rows, order[codes]] + 0.01) / (shares[rows, codes] + 0.01))
    standard_error = np.sqrt(np.square(gains).sum())
    return order if gains.sum() > LEAST_GAIN * standard_error else None


def _labelled_rows(source: Dataset, layout: ScoreLayout, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores of the rows that have a label, and each label's position among the layout's classes."""
    assert source.labels is not None
    codes = source.labels.replace_strict(layout.outputs, range(len(layout.outputs)), default=-1).to_numpy()
    return scores[codes >= 0], codes[codes >= 0]


def find_score_layout(source: Dataset, table: Table) -> ScoreLayout:
    classes = in_reading_order(source.class_counts or ())
    are_logs = table.ranking and table.ranking.are_logs
    score_type = source.options.score_type or ("logit" if are_logs else "probability")
    columns = _named_columns(source, table) or _likely_columns(table, _free_columns(source, table), classes, score_type)
    if score_type == "label":
        return _labeller_layout(source, table, columns, classes)
    columns, outputs = _match_to_classes(columns, classes, source.options)
    layout = ScoreLayout(score_type=score_type, columns=columns, outputs=outputs)
    scores, codes = _labelled_rows(source, layout, layout.numbers(table))
    layout.log_floor = find_log_floor(scores, score_type, codes)
    return layout


def _named_columns(dataset: Dataset, table: Table) -> list[str]:
    return [table.require(name, "in score_columns") for name in dataset.options.score_columns]


def _free_columns(source: Dataset, table: Table) -> list[str]:
    """The columns that have no other role, and so could be scores."""
    taken = {name for name, column in source.roles.items() if column.type != "score"}
    confidence = table.find(source.options.confidence_column or "")
    names = table.ranking.columns if table.ranking else table.names
    return [name for name in names if name not in taken and name != confidence and not INDEX_NAME.fullmatch(name)]


def _likely_columns(table: Table, columns: list[str], classes: list[str], score_type: ScoreType) -> list[str]:
    """Tells the scores from the columns that travel with them, such as a site or a date."""
    if score_type == "label":
        shares = {name: _share_of_classes(answer_texts(table, name), classes) for name in columns}
        only_classes = [name for name in columns if shares[name] == 1]
        some_classes = [name for name in columns if shares[name] > 0.2]
        return only_classes or some_classes or columns
    named = [name for name in columns_named_for(classes, columns) if name]
    if len(named) == len(classes):
        return named
    if table.ranking:
        return columns
    positions = [str(position) for position in range(len(classes))]
    if set(positions) <= set(columns) and str(len(classes)) not in columns:
        return positions
    # A column of whole numbers may be a logit, such as a credit score, but beside fractions it is no probability.
    pattern = _ANY_SCORE if score_type == "logit" and not named else _FRACTIONAL_SCORE
    return [name for name in columns if name in named or matches(as_text(table.column(name)), pattern).any()] or columns


def _share_of_classes(answers: pl.Series, classes: list[str]) -> float:
    sample = answers.gather_every(1 + len(answers) // 10_000)
    positions = class_positions(sample, classes)
    return float(np.mean([positions[text] is not None for text in sample]))


def _match_to_classes(columns: list[str], classes: list[str], options: ReadOptions) -> tuple[list[str], list[str]]:
    """The columns and the classes in one order. A single column speaks for the second of two classes."""
    names = columns_named_for(classes, columns)
    column_of = {label: name for label, name in zip(classes, names, strict=True) if name}
    if sharing := [label for label, name in column_of.items() if names.count(name) > 1]:
        raise InvalidInputError(
            "score_columns", f"The labels {quoted(sharing)} name one score column. Spell each class in one way."
        )
    if len(columns) == 1 and len(classes) == 2:
        positive = options.positive_class or next(iter(column_of), "")
        return columns, _with_positive_last(classes, positive, columns[0])
    if len(column_of) == len(classes):
        return list(column_of.values()), classes
    # Columns 0, 1, 2 are what predict_proba gives: the classes in sorted order.
    are_positions = sorted(name.rpartition(".")[2] for name in columns) == sorted(map(str, range(len(classes))))
    are_listed_in_order = len(options.score_columns) == len(classes) and not column_of
    if are_positions or are_listed_in_order:
        return columns, classes
    message = (
        f"No score column is named for the classes {quoted(label for label in classes if label not in column_of)}. "
        f"Name the columns by class, or list one for each of {quoted(classes)} in score_columns, in that order."
    )
    if len(classes) == 2:
        message += " For a single score, name it there, and its class in positive_class."
    raise InvalidInputError("score_columns", message)


def _with_positive_last(classes: list[str], positive: str, column: str) -> list[str]:
    if positive not in classes:
        positive = canonical(positive)
    if positive not in classes:
        raise InvalidInputError(
            "positive_class", f"Say in positive_class which of {quoted(classes)} a high {column!r} stands for."
        )
    return [name for name in classes if name != positive] + [positive]


def _labeller_layout(source: Dataset, table: Table, columns: list[str], classes: list[str]) -> ScoreLayout:
    if len(columns) != 1:
        raise InvalidInputError("score_columns", "Name the one column of predicted labels in score_columns.")
    assert source.labels is not None
    has_label = source.labels.is_not_null()
    answers = Answers.learn(answer_texts(table, columns[0]).filter(has_label), classes, f"Column {columns[0]!r}")
    layout = ScoreLayout(score_type="label", columns=columns, outputs=classes, answers=answers)
    if source.options.confidence_column:
        name = table.require(source.options.confidence_column, "the confidence_column")
        layout.columns.append(name)
        layout.confidence = Confidence.learn(table.column(name).filter(has_label))
    return layout
