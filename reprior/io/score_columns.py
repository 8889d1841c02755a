"""Find the columns of a source that hold the scores, and the class that each speaks for."""

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.read_options import ScoreType
from reprior.io.answers import Answers, Confidence, class_positions
from reprior.io.cells.categories import as_text, canonical, in_reading_order
from reprior.io.columns import INDEX_NAME, Column
from reprior.io.dataset import Dataset
from reprior.io.score_floors import PROBABILITY_FLOOR
from reprior.io.scores import ScoreLayout, answer_texts, columns_named_for, find_log_floor
from reprior.io.table import Table

# In standard errors. With a weak model, some other order always fits a little better.
LEAST_GAIN = 4
_NUMBER = r"^[-+−]?\d*[.,]?\d+([eE][-+]?\d+)?$"
_FRACTION = r"^[-+−]?\d*([.,]\d*[1-9]\d*([eE].*)?|[eE]-\d+|[.,]?\d*\s*%)$"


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
    codes = _label_positions(source, layout)
    logits = scores[codes >= 0]
    codes = codes[codes >= 0]
    margins = logits - logits.mean(axis=1, keepdims=True)
    # (classes, columns): how much higher a column is on a class's rows than overall.
    counts = np.bincount(codes)
    lifts = np.array([margins[codes == k].mean(axis=0) for k in range(len(counts))]) - margins.mean(axis=0)
    backwards = [name for name, lift in zip(layout.outputs, np.diag(lifts), strict=True) if lift < 0]
    advice = "Check positive_class, and the names or the order of the score columns."
    has_order = len(layout.columns) == len(counts) and layout.score_type != "label"
    if has_order and (order := better_order(logits, codes)) is not None:
        backwards = [name for k, name in enumerate(layout.outputs) if order[k] != k]
        fitting = ",".join(layout.columns[k] for k in order)
        advice = f"The order that fits the classes {quoted(layout.outputs, 30)} is {fitting}. " + (
            "Rename the columns."
            if all(columns_named_for(layout.outputs, layout.columns))
            else f"Send score_columns={fitting}."
        )
    message = f"The scores for {quoted(backwards)} fit those classes' rows worse than others. {advice}"
    return [Notice(code="scores_reversed", message=message)] if backwards else []


def better_order(logits: np.ndarray, codes: np.ndarray) -> np.ndarray | None:
    """For each class the column that suits it, if that clearly beats the given order."""
    shares = softmax(logits, axis=1)
    shares /= shares.mean(axis=0) + PROBABILITY_FLOOR
    means = np.array([shares[codes == k].mean(axis=0) for k in range(logits.shape[1])])
    order = linear_sum_assignment(np.log(means + 0.01), maximize=True)[1]
    rows = np.arange(len(codes))
    gains = np.log((shares[rows, order[codes]] + 0.01) / (shares[rows, codes] + 0.01))
    return order if gains.sum() > LEAST_GAIN * np.sqrt(np.square(gains).sum()) else None


def _label_positions(source: Dataset, layout: ScoreLayout) -> np.ndarray:
    assert source.labels is not None
    return source.labels.replace_strict(layout.outputs, range(len(layout.outputs)), default=-1).to_numpy()


def find_score_layout(source: Dataset, table: Table) -> ScoreLayout:
    layout = _find_columns(source, table)
    if layout.score_type != "label":
        codes = _label_positions(source, layout)
        layout.log_floor = find_log_floor(layout.numbers(table)[codes >= 0], layout.score_type, codes[codes >= 0])
    return layout


def _find_columns(source: Dataset, table: Table) -> ScoreLayout:
    options = source.options
    classes = in_reading_order(source.class_counts or ())
    score_type = options.score_type or ("logit" if table.ranking and table.ranking.are_logs else "probability")
    free = table.ranking.columns if table.ranking else table.names
    free = [name for name in free if name not in source.roles or source.roles[name].type == "score"]
    free = [name for name in free if name != table.find(options.confidence_column or "")]
    columns = [table.require(name, "in score_columns") for name in options.score_columns]
    columns = columns or _likely_scores(table, [n for n in free if not INDEX_NAME.fullmatch(n)], classes, score_type)
    if score_type == "label":
        return _labeller_layout(source, table, columns, classes)

    named = columns_named_for(classes, columns)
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
    by_position = sorted(name.rpartition(".")[2] for name in columns) == sorted(map(str, range(len(classes))))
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
    answers = Answers.learn(answer_texts(table, columns[0]).filter(has_label), classes, f"Column {columns[0]!r}")
    layout = ScoreLayout(score_type="label", columns=columns, outputs=classes, answers=answers)
    if source.options.confidence_column:
        layout.columns.append(name := table.require(source.options.confidence_column, "the confidence_column"))
        layout.confidence = Confidence.learn(table.column(name).filter(has_label))
    return layout


def _share_of_classes(answers: pl.Series, classes: list[str]) -> float:
    answers = answers.gather_every(1 + len(answers) // 10_000)
    positions = class_positions(answers, classes)
    return float(np.mean([positions[text] is not None for text in answers]))


def _likely_scores(table: Table, columns: list[str], classes: list[str], score_type: ScoreType) -> list[str]:
    """Tells the scores from the columns that travel with them, such as a site or a date."""
    if score_type == "label":
        shares = {name: _share_of_classes(answer_texts(table, name), classes) for name in columns}
        return [name for name in columns if shares[name] == 1] or [n for n in columns if shares[n] > 0.2] or columns
    named = [name for name in columns_named_for(classes, columns) if name]
    if len(named) == len(classes):
        return named
    if table.ranking:
        return columns
    if set(positions := [str(i) for i in range(len(classes))]) <= set(columns) and str(len(classes)) not in columns:
        return positions
    # A column of whole numbers may be a logit, such as a credit score, but beside fractions it is no probability.
    pattern = _NUMBER if score_type == "logit" and not named else _FRACTION
    return [n for n in columns if n in named or as_text(table.column(n)).str.contains(pattern).any()] or columns
