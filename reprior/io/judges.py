"""Read what models and rules said of each row: the judges' answers, and the user's own predictions."""

from dataclasses import replace

import polars as pl

from reprior.io.answers import with_stated_verdicts
from reprior.io.cells.categories import as_text, read_categories
from reprior.io.cells.labels import read_labels
from reprior.io.cells.numbers import read_numbers
from reprior.io.dataset import Dataset
from reprior.io.label_columns import label_cells
from reprior.io.table import Table

# A column is one of numbers if no more than this share of its answers are words, such as a refusal.
MOST_WORDS = 0.3
# Beyond these, a judge's rarest answers are taken together.
MOST_ANSWERS = 1000
RARE_ANSWER = "(rare)"
# A column with no more values than this could be a labeller's answers.
MOST_LABELLER_ANSWERS = 50


def judge_answers(dataset: Dataset) -> dict[str, pl.Series]:
    """By column: floats or text, with null for no answer. Scores and the user's own predictions are judges too."""
    table = dataset.table
    names = [name for name, column in dataset.table_roles.items() if column.type in ("judge", "prediction", "score")]
    return {name: _answers(dataset, table, name) for name in names} if table else {}


def predicted_labels(dataset: Dataset) -> pl.Series | None:
    """The cells of `prediction_column`, read as labels are."""
    for name, column in dataset.table_roles.items():
        if column.type == "prediction" and dataset.table:
            labels, _ = read_labels(label_cells(dataset.table, name, dataset.options), dataset.options)
            return labels.replace(dataset.options.name_of_number)
    return None


def with_likely_scores(dataset: Dataset) -> Dataset:
    """Scores with no labels do not show which columns they are in, so every free column was marked as a candidate."""
    table = dataset.content
    options = dataset.options
    if not isinstance(table, Table) or options.score_columns or len(dataset.class_counts or ()) > 1:
        return dataset

    def is_likely(name: str) -> bool:
        if name not in table.flat_names:
            return False
        if options.score_type == "label":
            answers = with_stated_verdicts(table, name).column(name)
            return answers.n_unique() <= MOST_LABELLER_ANSWERS or name == options.confidence_column
        return _answers(dataset, table, name).dtype != pl.String

    roles = {name: column for name, column in dataset.roles.items() if column.type != "score" or is_likely(name)}
    return replace(dataset, roles=roles)


def _answers(dataset: Dataset, table: Table, name: str) -> pl.Series:
    if dataset.options.label_kind == "tags" and table.cells(name).dtype == pl.List:
        return label_cells(table, name, dataset.options)
    table = with_stated_verdicts(table, name)
    cells = table.column(name)
    first = as_text(cells.head(1000)).drop_nulls()
    if cells.dtype.is_numeric() or first.is_empty() or first.str.contains(r"\d").any():
        numbers = read_numbers(table, name)
        word_count = len(numbers.stray.arg_true())
        if word_count <= MOST_WORDS * (numbers.values.count() + word_count):
            return numbers.values
    # A language model writes "Yes.", "**yes**" and "YES" for one answer.
    words = read_categories(as_text(cells).str.strip_chars("*.!\"'` ").str.to_lowercase())
    counts = words.alias("word").drop_nulls().value_counts().sort("count", "word", descending=True)
    is_rare = ~words.is_in(counts["word"].head(MOST_ANSWERS).implode()).fill_null(True)
    return words.set(is_rare, RARE_ANSWER)
