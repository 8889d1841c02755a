"""Scores as a list of {label, score} in each row, as transformers' pipelines and language models give them."""

import ast
import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import polars as pl

from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior.io.answers import answer_key
from reprior.io.cells.categories import as_text
from reprior.io.cells.numbers import read_numbers
from reprior.io.cells.vectors import holds_vectors, with_vector_parts
from reprior.io.formats.records import table_from_records
from reprior.io.table import MOST_COLUMNS_SEARCHED, Ranking, Table

_NAME = "label|token|class|name"
_SCORE = "score|probability|prob|confidence|logprob|logit"
# As nested values are named once they are columns: `output.0.label`, or `output.labels.0`.
_NAME_COLUMN = re.compile(rf"(?P<stem>.*\.)?(?:(?P<entry>\d+\.)(?:{_NAME})|labels(?P<rank>\.\d+))", re.IGNORECASE)
_LISTS_SCORES = re.compile(rf"""[\[{{].*['"]({_NAME})s?['"]: ?[\['"].*['"]({_SCORE})s?['"]:""", re.DOTALL)
_MAPS_SCORES = re.compile(r"""\{\s*['"][^'"]*['"]: ?[-\d]""")
_LOG_SCORE_COLUMN = re.compile(r"(logprob|logit)s?(\.\d+)?$", re.IGNORECASE)


def with_listed_scores(table: Table, settings: Settings, is_scores: bool) -> Table:
    """The table, with a column for each label of its ranking if it has one.

    If the table `is_scores`, a cell may also hold a score for each class by name, or in a plain list.
    """
    if table.ranking:
        return table
    unfolded = table
    list_columns = []
    # A request's flat values hold no lists.
    may_hold_lists = len(table.names) <= MOST_COLUMNS_SEARCHED and table.values is None
    for name in table.names if may_hold_lists else ():
        if _holds_named_scores(unfolded.first_cell(name), is_scores):
            unfolded = _with_nested_values(unfolded, name, settings)
            list_columns.append(name)
        elif is_scores and holds_vectors(unfolded.cells(name)):
            unfolded = with_vector_parts(unfolded, [f"{name}.0"])
            list_columns.append(name)
    if pairs := _label_and_score_columns(unfolded):
        return _with_column_for_each_label(unfolded, pairs, settings).without(list_columns)
    return unfolded.without(list_columns) if is_scores and list_columns else table


def _holds_named_scores(cell: Any, is_scores: bool) -> bool:
    text = str(cell)[:2000].strip()
    return bool(_LISTS_SCORES.match(text) or (is_scores and _MAPS_SCORES.match(text)))


def _with_nested_values(table: Table, name: str, settings: Settings) -> Table:
    """Adds a column for each value inside the cells of one column, such as `output.0.label`."""
    frame = table.cells(name).to_frame()

    def records() -> Iterator[dict[str, Any]]:
        cells = chain.from_iterable(part.to_series().to_list() for part in frame.iter_slices())
        for row, cell in enumerate(cells):
            value = _parsed(cell, name, row) if isinstance(cell, str) else cell or {}
            yield {name: value}

    nested = table_from_records(records, settings)
    return table.extended(nested.names, nested.load)


def _parsed(text: str, name: str, row: int) -> Any:
    """JSON, or the form in which Python prints a list."""
    try:
        return json.loads(text) if re.match(r'[\s\[]*\{\s*"', text) else ast.literal_eval(text.strip() or "[]")
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise InvalidInputError(
            "not_scores",
            f"Column {name!r}, data row {row + 1}: {text[:60]!r} is not a list of scores. Write it as JSON.",
        ) from error


def _label_and_score_columns(table: Table) -> dict[str, str]:
    """For each place in the ranking, the column of its label and that of its score."""
    by_stem: dict[str, dict[str, str]] = {}
    for name in table.names:
        match = _NAME_COLUMN.fullmatch(name)
        if not match:
            continue
        stem, entry, rank = match.groups("")
        spellings = [f"{stem}{entry}{word}" if entry else f"{stem}{word}s{rank}" for word in _SCORE.split("|")]
        if scores := [score for score in map(table.find, spellings) if score]:
            by_stem.setdefault(stem, {})[name] = scores[0]
    # The first token's alternatives come before those of any later one.
    return max(by_stem.values(), key=len, default={})


def _listed_scores(table: Table, pairs: dict[str, str]) -> pl.DataFrame:
    """Each entry of each row's ranking: the row's `index`, the key of the `label`, and the `score`."""
    places = []
    for label, score in pairs.items():
        place = pl.DataFrame({"label": as_text(table.column(label)), "score": read_numbers(table, score).values})
        places.append(place.with_row_index())
    listed = pl.concat(places).drop_nulls()
    keys = {text: answer_key(text) for text in listed["label"].unique()}
    return listed.with_columns(listed["label"].replace(keys))


def _with_column_for_each_label(table: Table, pairs: dict[str, str], settings: Settings) -> Table:
    """The scores of one label's spellings, such as the tokens `Yes` and ` yes`, add up."""
    listed = _listed_scores(table, pairs)
    first_score_column = next(iter(pairs.values()))
    are_logs = bool(_LOG_SCORE_COLUMN.search(first_score_column) or (listed["score"] < 0).any())
    score = pl.col("score")
    log_sum_exp = (score - score.max()).exp().sum().log() + score.max()
    totals = listed.group_by("label", "index").agg(log_sum_exp if are_logs else score.sum())
    by_label = totals.sort("label").partition_by("label")
    settings.enforce_shape(table.rows, len(by_label), len(listed))
    labels = [part["label"][0] for part in by_label]
    names = [f"p_{label}" if table.find(label) else label for label in labels]

    def load(position: int) -> pl.Series:
        unlisted = pl.repeat(None, table.rows, dtype=pl.Float64, eager=True)
        return unlisted.scatter(by_label[position]["index"], by_label[position]["score"])

    return table.extended(names, load, ranking=Ranking(names, are_logs))
