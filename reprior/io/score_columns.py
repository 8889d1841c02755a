"""Find the columns of a source that hold the scores, and the class that each speaks for."""

import numpy as np

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.read_options import ReadOptions, ScoreType
from reprior.io.answers import Answers, Confidence, class_positions
from reprior.io.cells.categories import as_text, canonical, in_reading_order, numbers_of
from reprior.io.cells.numbers import MISSING_WORDS, read_numbers
from reprior.io.columns import INDEX_NAME, Column, commonest_values
from reprior.io.dataset import Dataset
from reprior.io.number_text import UNSIGNED_NUMBER, matches
from reprior.io.score_findings import labelled_rows, settle_order, unlabelled_class_warnings
from reprior.io.score_names import columns_named_alike, columns_named_for, first_tokens
from reprior.io.scores import ScoreLayout, answer_texts, could_be_probabilities, find_log_floor
from reprior.io.table import MOST_COLUMNS_SEARCHED, Ranking, Table
from reprior.io.top_scores import refuse_unnamed_top_score, top_score_layout

# A column is judged to hold answers by this many of its rows.
SAMPLE_ROWS = 500
_ANY_SCORE = rf"[-+−]?{UNSIGNED_NUMBER}"
# Such as 0.25, 1e-3 or 40%, but not 3 or 3.0.
_FRACTIONAL_SCORE = r"[-+−]?\d*([.,]\d*[1-9]\d*([eE].*)?|[eE]-\d+|[.,]?\d*\s*%)"


def mark_score_columns(dataset: Dataset, table: Table, is_source: bool) -> None:
    """Only a source's labels give the classes. Elsewhere, any free column may turn out to be a score."""
    columns = _named_columns(dataset, table)
    answers = table.flat_names[:MOST_COLUMNS_SEARCHED] if dataset.options.score_type == "label" else []
    if columns and dataset.options.confidence_column:
        columns.append(table.require(dataset.options.confidence_column, "the confidence_column"))
    if is_source and len(dataset.class_counts or ()) > 1:
        layout, warnings = _layout_and_warnings(dataset, table)
        dataset.warnings += warnings
        columns = layout.columns
        answers = columns[:1] if layout.answers or layout.top_score else []
    for name in table.names:
        if name in dataset.roles:
            continue
        if columns and name not in columns:
            dataset.roles[name] = Column(name=name, type="ignored", reason="not a score column")
        elif name in answers:
            texts = as_text(table.column(name))
            values = commonest_values(texts)
            dataset.roles[name] = Column(name=name, type="score", missing=texts.null_count(), values=values)
        else:
            dataset.roles[name] = _score_column(table, name)


def _score_column(table: Table, name: str) -> Column:
    """Its gaps are noted, so that a job can be refused when it is submitted. In a ranking, gaps are usual."""
    column = Column(name=name, type="score", word_share=0)
    if not table.ranking and len(table.names) <= MOST_COLUMNS_SEARCHED and name in table.flat_names:
        is_missing = as_text(table.column(name)).str.to_lowercase().is_in(MISSING_WORDS).fill_null(True)
        column.missing = int(is_missing.sum())
        column.first_missing_row = is_missing.arg_max() if column.missing else None
    return column


def find_score_layout(source: Dataset, table: Table) -> ScoreLayout:
    return _layout_and_warnings(source, table)[0]


def _layout_and_warnings(source: Dataset, table: Table) -> tuple[ScoreLayout, list[Notice]]:
    classes = in_reading_order(source.class_counts or ())
    are_logs = table.ranking and table.ranking.are_logs
    score_type = source.options.score_type or ("logit" if are_logs else "probability")
    free = _free_columns(source, table)
    if score_type == "label":
        columns = _named_columns(source, table) or _answer_columns(table, free, classes)
        return _labeller_layout(source, table, columns, classes), []
    columns = _named_columns(source, table) or _likely_columns(table, free, classes, score_type)
    if table.ranking:
        layout = _ranking_layout(source, table, table.ranking, columns, classes, score_type)
    else:
        layout = _plain_layout(source, table, columns, classes, score_type)
    values = layout.numbers(table)
    warnings = []
    if not layout.top_score:
        # Naming the score columns leaves the others out on purpose.
        has_all = source.options.score_columns or table.ranking
        others = [] if has_all else [name for name in free if name not in layout.columns]
        warnings = unlabelled_class_warnings(table, layout, values, _with_numbers(table, others, _FRACTIONAL_SCORE))
        warnings = warnings or settle_order(source, table, layout, layout.features(values))
    scores, codes = labelled_rows(source, layout, values)
    layout.log_floor = find_log_floor(scores, score_type, codes)
    layout.is_unlike_probabilities = score_type == "logit" and bool(could_be_probabilities(scores).mean() < 0.5)
    return layout, warnings


def _ranking_layout(
    source: Dataset, table: Table, ranking: Ranking, columns: list[str], classes: list[str], score_type: ScoreType
) -> ScoreLayout:
    named = columns_named_for(classes, columns)
    tokens = first_tokens(classes, [name for name in columns if name not in named])
    commonest = [max(own, key=lambda name: table.column(name).count(), default=None) for own in tokens]
    starts = [name or token for name, token in zip(named, commonest, strict=True)]
    if ranking.are_logs and all(starts) and not source.options.score_columns:
        columns, outputs = list(filter(None, starts)), classes
    else:
        columns, outputs = _match_to_classes(columns, classes, source.options)
    layout = ScoreLayout(score_type=score_type, columns=columns, outputs=outputs, unlisted_share=1)
    unlisted = np.isnan(layout.listed_scores(table, ranking)).all(axis=1).sum()
    layout.unlisted_share = (unlisted + 1) / (table.rows + 1)
    return layout


def _plain_layout(
    source: Dataset, table: Table, columns: list[str], classes: list[str], score_type: ScoreType
) -> ScoreLayout:
    """Where the columns are not named by class, one of the table's may hold the predicted class."""
    if not any(columns_named_for(classes, columns)) and len(table.names) <= MOST_COLUMNS_SEARCHED:
        free = _free_columns(source, table)
        fractions = _with_numbers(table, free, _FRACTIONAL_SCORE)
        shares = _class_shares(table, [name for name in free if name not in fractions], classes, is_lenient=True)
        answers = [name for name in columns if shares.get(name) == 1] if source.options.score_columns else []
        answers = answers or [name for name, share in shares.items() if share == 1]
        scores = _with_numbers(table, [name for name in columns if shares.get(name, 0) <= 0.5], rf"{_ANY_SCORE}\s*%?")
        has_one_for_each = len(scores) == len(source.options.score_columns) == len(classes)
        if answers and has_one_for_each:
            _refuse_ranked_scores(table, answers, scores)
        elif answers:
            layout = top_score_layout(source, table, answers, scores, classes, score_type)
            if layout:
                return layout
        if len(classes) == 2 and len(scores) == 1 and not source.options.score_columns:
            refuse_unnamed_top_score(source, table, list(shares), scores[0])
        if len(scores) < (1 if len(classes) == 2 else len(classes)):
            _refuse_answers(source.options, table, [name for name, share in shares.items() if share > 0.5], scores)
    columns, outputs = _match_to_classes(columns, classes, source.options)
    return ScoreLayout(score_type=score_type, columns=columns, outputs=outputs)


def _refuse_ranked_scores(table: Table, answers: list[str], scores: list[str]) -> None:
    """As scores for the classes in order, they would always pick the first, and yet the predicted class varies."""
    values = np.column_stack([read_numbers(table, name).values.to_numpy() for name in scores])
    varying = [name for name in answers if answer_texts(table, name).n_unique() > 1]
    if varying and np.all(np.diff(values, axis=1) <= 0):
        raise InvalidInputError(
            "score_columns",
            f"The scores in {quoted(scores)} fall from left to right in every row, so they seem to be ranked, with "
            f"the best class in {varying[0]!r}. Leave score_columns out. Or else name each by its class.",
        )


def _refuse_answers(options: ReadOptions, table: Table, answers: list[str], scores: list[str]) -> None:
    """Predicted classes are no scores, except that the numbers of two classes can stand as the score of one."""
    if not answers or (options.positive_class and len(numbers_of(answer_texts(table, answers[0]).unique())) == 2):
        return
    advice = f" and confidence_column={scores[0]}" if len(scores) == 1 else ""
    raise InvalidInputError(
        "not_scores", f"Column {answers[0]!r} holds predicted classes, and not scores. Send score_type=label{advice}."
    )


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
    with_numbers = _with_numbers(table, [name for name in columns if name not in named], pattern)
    return [name for name in columns if name in named or name in with_numbers] or columns


def _with_numbers(table: Table, columns: list[str], pattern: str) -> list[str]:
    flat = set(table.flat_names)
    return [name for name in columns if name in flat and matches(as_text(table.column(name)), pattern).any()]


def _answer_columns(table: Table, columns: list[str], classes: list[str]) -> list[str]:
    """A column of bare classes is likelier to hold the answers than one whose texts mention a class."""
    for is_lenient in (False, True):
        shares = _class_shares(table, columns, classes, is_lenient)
        for least_share in (1, 0.2):
            if likely := [name for name, share in shares.items() if share >= least_share]:
                return likely
    if len(columns) > 1 and all(columns_named_for(classes, columns)):
        raise InvalidInputError(
            "score_columns",
            "The table has a column of scores for each class, and none of labels. Leave score_type out.",
        )
    return columns


def _class_shares(table: Table, columns: list[str], classes: list[str], is_lenient: bool) -> dict[str, float]:
    """For each column, the share of its cells that name a class."""
    flat = set(table.flat_names)
    shares = {}
    for name in filter(flat.__contains__, columns):
        sample = answer_texts(table, name).gather_every(1 + table.rows // SAMPLE_ROWS)
        positions = class_positions(sample.unique(), classes, is_lenient)
        shares[name] = float(np.mean([positions[text] is not None for text in sample]))
    return shares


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
    if alike := columns_named_alike(classes, columns):
        return alike, classes
    tokens = first_tokens(classes, columns)
    if all(len(own) == 1 for own in tokens) and len(columns) == len(classes):
        return [own[0] for own in tokens], classes
    message = (
        f"No score column is named for the classes {quoted(label for label in classes if label not in column_of)}. "
        f"Name the columns by class, or list one for each of {quoted(classes)} in score_columns, in that order."
    )
    if any(tokens):
        message += " If they are a language model's tokens, each class must begin with a token of its own."
    elif len(classes) == 2:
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
