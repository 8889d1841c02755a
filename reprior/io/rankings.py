"""Scores as a list of {label, score} in each row, as transformers' pipelines and language models give them."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import polars as pl

from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior.io.answers import answer_key
from reprior.io.cells.numbers import MISSING_WORDS
from reprior.io.cells.printed import parse_printed
from reprior.io.cells.vectors import holds_vectors, with_vector_parts
from reprior.io.formats.records import table_from_records
from reprior.io.ranking_columns import ANY_NAME_KEY, ANY_SCORE_KEY, NAME_KEYS, SCORE_KEYS, Listed, listed_scores
from reprior.io.table import MOST_COLUMNS_SEARCHED, Ranking, Table

_LISTS_SCORES = re.compile(rf"""[\[{{].*['"]({NAME_KEYS})s?['"]: ?[\['"].*['"]({SCORE_KEYS})s?['"]:""", re.DOTALL)
# In a table that is known to hold scores, these forms count too: other keys, {"cat": 0.9} and lists of lists.
_MAY_HOLD_SCORES = re.compile(
    rf"""(?is)([\[{{]|\w+\()(?=.*\b{ANY_NAME_KEY}['"]? ?[:=])(?=.*\b{ANY_SCORE_KEY}['"]? ?[:=])"""
    r"""|\[?\s*\{\s*['"][^'"]*['"]: ?[-\d]|\{.*top_logprobs|[\[(]\s*[\[(](?=.*['"]).*\d\.\d"""
)
_LISTS_NAMES = re.compile(r"""\[\s*['"][^'"]*['"][,\s]+['"]""")
_LISTS_NUMBERS = re.compile(r"\[\s*[-\d]")


def with_listed_scores(table: Table, settings: Settings, is_scores: bool) -> Table:
    """The table, with a column for each label of its ranking if it has one.

    If the table `is_scores`, a cell may also hold a score for each class by name, or in a plain list.
    """
    if table.ranking:
        return table
    # A request's flat values hold no lists.
    may_hold_lists = len(table.names) <= MOST_COLUMNS_SEARCHED and table.values is None
    first_cells = {name: str(table.first_cell(name))[:2000].strip() for name in table.names if may_hold_lists}
    side_by_side = _names_and_scores(first_cells) if is_scores else []
    unfolded = table
    list_columns = []
    for name, cell in first_cells.items():
        if is_scores and name not in side_by_side and holds_vectors(unfolded.cells(name)):
            unfolded = with_vector_parts(unfolded, [f"{name}.0"])
            list_columns.append(name)
        elif name in side_by_side or _LISTS_SCORES.match(cell) or (is_scores and _MAY_HOLD_SCORES.match(cell)):
            unfolded = _with_nested_values(unfolded, name, settings)
            list_columns.append(name)
    if listed := listed_scores(unfolded, is_scores):
        return _with_column_for_each_label(unfolded, listed, settings).without(list_columns)
    return unfolded.without(list_columns) if is_scores and list_columns else table


def _names_and_scores(first_cells: dict[str, str]) -> list[str]:
    """A column of lists of names, and one of lists of their scores."""

    def find(key: str, start: re.Pattern[str]) -> list[str]:
        return [name for name, cell in first_cells.items() if re.fullmatch(key, name.lower()) and start.match(cell)]

    names = find(ANY_NAME_KEY, _LISTS_NAMES)
    scores = find(ANY_SCORE_KEY, _LISTS_NUMBERS)
    return names + scores if names and scores else []


def _with_nested_values(table: Table, name: str, settings: Settings) -> Table:
    """Adds a column for each value inside the cells of one column, such as `output.0.label`."""
    frame = table.cells(name).to_frame()

    def records() -> Iterator[dict[str, Any]]:
        cells = chain.from_iterable(part.to_series().to_list() for part in frame.iter_slices())
        for row, cell in enumerate(cells):
            value = _parsed(cell, name, row) if isinstance(cell, str) else cell
            yield {name: value or {}}

    nested = table_from_records(records, settings)
    return table.extended(nested.names, nested.load)


def _parsed(text: str, name: str, row: int) -> Any:
    if text.strip().lower() in MISSING_WORDS:
        return None
    try:
        value = parse_printed(text)
    except ValueError:
        value = None
    if not isinstance(value, list | tuple | dict):
        raise InvalidInputError(
            "not_scores",
            f"Column {name!r}, data row {row + 1}: {text[:60]!r} is not a list of scores. Write it as JSON.",
        )
    return value


def _with_column_for_each_label(table: Table, listed: Listed, settings: Settings) -> Table:
    """The scores of one label's spellings, such as the tokens `Yes` and ` yes`, add up."""
    spellings = listed.entries["label"]
    entries = listed.entries.with_columns(spellings.replace({text: answer_key(text) for text in spellings.unique()}))
    score = pl.col("score")
    log_sum_exp = (score - score.max()).exp().sum().log() + score.max()
    totals = entries.group_by("label", "index").agg(log_sum_exp if listed.are_logs else score.sum())
    by_label = totals.sort("label").partition_by("label")
    settings.enforce_shape(table.rows, len(by_label), len(entries))
    labels = [part["label"][0] for part in by_label]
    names = [f"p_{label}" if table.find(label) else label for label in labels]

    def load(position: int) -> pl.Series:
        unlisted = pl.repeat(None, table.rows, dtype=pl.Float64, eager=True)
        return unlisted.scatter(by_label[position]["index"], by_label[position]["score"])

    return table.extended(names, load, ranking=Ranking(names, listed.are_logs))
