"""Scores as a list of {label, score} in each row, as transformers' pipelines and language models give them."""

import ast
import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior.io.answers import answer_key
from reprior.io.cells.categories import as_text
from reprior.io.cells.numbers import read_numbers
from reprior.io.cells.vectors import holds_vectors, with_vector_parts
from reprior.io.formats.records import table_from_records
from reprior.io.table import Ranking, Table

_NAME = "label|token|class|name"
_SCORE = "score|probability|prob|confidence|logprob|logit"
# As nested values are named once they are columns: `output.0.label`, or `output.labels.0`.
_NAME_COLUMN = re.compile(rf"(?P<stem>.*\.)?(?:(?P<entry>\d+\.)(?:{_NAME})|labels(?P<rank>\.\d+))", re.IGNORECASE)
_LISTS_SCORES = re.compile(rf"""[\[{{].*['"]({_NAME})s?['"]: ?[\['"].*['"]({_SCORE})s?['"]:""", re.DOTALL)
_MAPS_SCORES = re.compile(r"""\{\s*['"][^'"]*['"]: ?[-\d]""")
# A cell's content is only looked at in a table that is no wider than this.
MOST_COLUMNS_SEARCHED = 30


def with_listed_scores(table: Table, settings: Settings, is_scores: bool) -> Table:
    """The table, with a column for each label of its ranking if it has one.

    If it `is_scores`, a cell may also hold a score for each class by name, or in a plain list.
    """
    if table.ranking:
        return table
    whole = table
    origins = list[str]()
    for name in table.names if len(table.names) <= MOST_COLUMNS_SEARCHED and table.values is None else ():
        cell = table.first_cell(name)
        text = repr(cell)[:2000] if isinstance(cell, list | dict) else str(cell)[:2000].strip()
        if _LISTS_SCORES.match(text) or (is_scores and _MAPS_SCORES.match(text)):
            table = _unfolded(table, name, settings)
            origins = [*origins, name]
        elif is_scores and holds_vectors(table.cells(name)):
            table = with_vector_parts(table, [f"{name}.0"])
            origins = [*origins, name]
    if not (pairs := _pairs_of_columns(table)):
        return table.without(origins) if is_scores and origins else whole
    return _spread(table, pairs, settings).without(origins)


def _unfolded(table: Table, name: str, settings: Settings) -> Table:
    cells = table.cells(name)

    def records() -> Iterator[dict[str, Any]]:
        for row, cell in enumerate(
            cell for part in cells.to_frame().iter_slices() for cell in part.to_series().to_list()
        ):
            yield {name: _parsed(cell, name, row) if isinstance(cell, str) else cell or {}}

    parts = table_from_records(records, settings)
    return table.extended(parts.names, parts.load)


def _parsed(text: str, name: str, row: int) -> Any:
    """JSON, or the form in which Python prints a list."""
    try:
        return json.loads(text) if re.match(r'[\s\[]*\{\s*"', text) else ast.literal_eval(text.strip() or "[]")
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise InvalidInputError(
            "not_scores",
            f"Column {name!r}, data row {row + 1}: {text[:60]!r} is not a list of scores. Write it as JSON.",
        ) from error


def _pairs_of_columns(table: Table) -> dict[str, str]:
    """For each place in the ranking, the column of its label and that of its score."""
    by_stem: dict[str, dict[str, str]] = {}
    for name in table.names:
        if match := _NAME_COLUMN.fullmatch(name):
            stem, entry, rank = match.groups("")
            spellings = (f"{stem}{entry}{word}" if entry else f"{stem}{word}s{rank}" for word in _SCORE.split("|"))
            if score := next(filter(None, map(table.find, spellings)), None):
                by_stem.setdefault(stem, {})[name] = score
    # The first token's alternatives come before those of any later one.
    return max(by_stem.values(), key=len, default={})


def _spread(table: Table, pairs: dict[str, str], settings: Settings) -> Table:
    """Spellings of one label, such as the tokens `Yes` and ` yes`, add up."""
    places = (
        pl.DataFrame(
            {"label": as_text(table.column(label)), "score": read_numbers(table, score).values}
        ).with_row_index()
        for label, score in pairs.items()
    )
    listed = pl.concat(places).drop_nulls()
    listed = listed.with_columns(listed["label"].replace({text: answer_key(text) for text in listed["label"].unique()}))
    are_logs = (
        bool(re.search(r"(?i)(logprob|logit)s?(\.\d+)?$", next(iter(pairs.values())))) or (listed["score"] < 0).any()
    )
    score = pl.col("score")
    total = (score - score.max()).exp().sum().log() + score.max() if are_logs else score.sum()
    by_label = listed.group_by("label", "index").agg(total).sort("label").partition_by("label")
    settings.enforce_shape(table.rows, len(by_label), len(listed))
    labels = [part["label"][0] for part in by_label]
    names = [f"p_{label}" if table.find(label) else label for label in labels]

    def load(position: int) -> pl.Series:
        unlisted = pl.repeat(None, table.rows, dtype=pl.Float64, eager=True)
        return unlisted.scatter(by_label[position]["index"], by_label[position]["score"])

    return table.extended(names, load, ranking=Ranking(names, are_logs))
