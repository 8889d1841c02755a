"""Find the entries of each row's ranking among the columns that its nested values have become."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, product
from typing import NamedTuple

import polars as pl

from reprior.io.cells.categories import as_text
from reprior.io.cells.numbers import read_numbers
from reprior.io.table import MOST_COLUMNS_SEARCHED, Table
from reprior.io.verdicts import stated_verdict

# The keys that make a table one of scores. One that is known to hold scores may use any of the further ones.
NAME_KEYS = "label|token|class|name"
SCORE_KEYS = "score|probability|prob|confidence|logprob|logit"
ANY_NAME_KEY = (
    r"(?:[a-z]*_?(?:label|token|class|name|tag|intent)(?:e?s)?|categor(?:y|ies)|tok(?:en)?_str|text|description)"
)
ANY_SCORE_KEY = r"(?:[a-z]*_?(?:score|proba?|probabilit(?:y|ie)|confidence|logit|likelihood)s?|values?)"
# A list of objects gives `output.0.label`, and an object of lists `output.labels.0`.
_NESTED = (
    re.compile(r"(?P<stem>.*\.)?(?P<entry>\d+)\.(?P<key>[^.]+)"),
    re.compile(r"(?P<stem>.*\.)?(?P<key>[^.\d]+s)\.(?P<entry>\d+)"),
)
# fastText's pair of lists gives `output.0.2` beside `output.1.2`.
_PAIR_OF_LISTS = re.compile(r"(?P<stem>.*\.)(?P<key>[01])\.(?P<entry>\d+)")
# People write `label_1` or `top1_label`.
_SIDE_BY_SIDE = (
    re.compile(r"(?P<stem>)(?P<key>[^.\d]+?)[_ ]?(?P<entry>\d+)"),
    re.compile(r"(?P<stem>[^.\d]*)(?P<entry>\d+)[_ ](?P<key>[^.\d]+)"),
)
# Older language models give each token's alternatives as one object, whose keys are the tokens.
_BY_TOKEN = re.compile(r"(?P<stem>.*top_logprobs(\.\d+)?\.)(?P<token>[^.]*)")
# The alternatives for the nth token of an answer.
_ALTERNATIVES = re.compile(r"(?i).*top_?(logprobs|candidates)\..*")
_LOG_SCORE = re.compile(r"(?i)log_?prob|logit")
# Tokenizers mark the start of a word with these.
_WORD_START = "^[Ġ▁]"


class Entry(NamedTuple):
    """One place in the ranking. Its label is in a column, or else it is the same in all rows."""

    score_column: str
    label_column: str | None = None
    label: str = ""


class Listed(NamedTuple):
    # Each entry of each row's ranking: the row's `index`, the `label` and the `score`.
    entries: pl.DataFrame
    are_logs: bool


def listed_scores(table: Table, is_scores: bool) -> Listed | None:
    lists = _paired_columns(table, _NESTED, is_scores)
    if is_scores and not lists:
        lists = _columns_by_token(table) or _ranked_side_by_side(table)
    if not lists:
        return None
    by_token = [entries for stem, entries in lists.items() if _ALTERNATIVES.fullmatch(stem)]
    if not by_token and (spoken := next((stem for stem in lists if stem.endswith("content.")), None)):
        by_token = [[entry] for entry in lists[spoken]]  # The answer's own tokens, without alternatives.
    chosen = by_token or [max(lists.values(), key=len)]
    frames = [_cells(table, entry).with_columns(token=token) for token, own in enumerate(chosen) for entry in own]
    entries = pl.concat(frames).drop_nulls()
    if len(chosen) > 1:
        entries = entries.join(_verdict_tokens(entries), on=["index", "token"], how="semi")
    are_logs = bool(_LOG_SCORE.search(_key_of(chosen[0][0])) or (entries["score"] < 0).any())
    return Listed(entries.with_columns(as_text(entries["label"])).drop("token").drop_nulls(), are_logs)


def _key_of(entry: Entry) -> str:
    if entry.label_column is None:
        return "logprob"
    return re.sub(r"\.\d+$", "", entry.score_column).rpartition(".")[2]


def _paired_columns(table: Table, shapes: Sequence[re.Pattern[str]], is_scores: bool) -> dict[str, list[Entry]]:
    """The entries of each list that has labels with scores, by the start of their columns' names."""
    by_entry: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for shape, name in product(shapes, table.names):
        if match := shape.fullmatch(name):
            by_entry[match["stem"] or "", match["entry"]][match["key"].lower()] = name
    # Beside `token_str`, `token` is only its number.
    name_patterns = ["token_str", *NAME_KEYS.split("|"), "labels", *([ANY_NAME_KEY] if is_scores else [])]
    score_patterns = [*(f"{key}s?" for key in SCORE_KEYS.split("|")), *([ANY_SCORE_KEY] if is_scores else [])]
    lists = defaultdict(list)
    for (stem, _), columns in by_entry.items():
        label = _first_match(name_patterns, columns)
        score = _first_match(score_patterns, columns)
        if is_scores and list(columns) == ["0", "1"]:
            label, score = _label_and_score(table, *columns.values())
        if label and score:
            lists[stem].append(Entry(score, label))
    return lists


def _ranked_side_by_side(table: Table) -> dict[str, list[Entry]]:
    if len(table.names) > MOST_COLUMNS_SEARCHED:
        return {}
    lists = _paired_columns(table, _SIDE_BY_SIDE, is_scores=True)
    ranked = {stem: own for stem, own in lists.items() if _is_ranked(table, own)}
    return ranked or _paired_columns(table, [_PAIR_OF_LISTS], is_scores=True)


def _is_ranked(table: Table, entries: list[Entry]) -> bool:
    """It needs names, and the best score first. Otherwise `label_1` and `score_1` may both be of the class 1."""
    if len(entries) < 2 or not _has_words(table, str(entries[0].label_column)):
        return False
    first, second = (read_numbers(table, entry.score_column).values for entry in entries[:2])
    return (first >= second).all()


def _first_match(patterns: list[str], columns: dict[str, str]) -> str | None:
    return next((name for pattern in patterns for key, name in columns.items() if re.fullmatch(pattern, key)), None)


def _label_and_score(table: Table, first: str, second: str) -> tuple[str, str] | tuple[None, None]:
    """Of a pair such as ["cat", 0.9], in either order."""
    has_label_first = _has_words(table, first)
    if has_label_first == _has_words(table, second):
        return None, None
    return (first, second) if has_label_first else (second, first)


def _has_words(table: Table, name: str) -> bool:
    numbers = read_numbers(table, name)
    return numbers.stray.sum() > numbers.values.count()


def _columns_by_token(table: Table) -> dict[str, list[Entry]]:
    lists = defaultdict(list)
    for match in filter(None, map(_BY_TOKEN.fullmatch, table.flat_names)):
        lists[match["stem"]].append(Entry(match[0], label=match["token"]))
    return lists


def _cells(table: Table, entry: Entry) -> pl.DataFrame:
    scores = read_numbers(table, entry.score_column).values
    labels = pl.lit(entry.label) if entry.label_column is None else table.column(entry.label_column).cast(pl.String)
    cells = scores.to_frame("score").with_columns(label=labels).with_row_index()
    return cells.with_columns(pl.col("label").str.replace(_WORD_START, " "))


def _verdict_tokens(entries: pl.DataFrame) -> pl.DataFrame:
    """For each row, the token at which its answer's verdict begins, after any such start as `{"verdict": "`."""
    likeliest = entries.sort("score").group_by("index", "token").last().sort("index", "token")
    answers = likeliest.group_by("index").agg("token", "label")
    tokens = [places[_verdict_start(texts)] for _, places, texts in answers.iter_rows()]
    return pl.DataFrame({"index": answers["index"], "token": pl.Series(tokens, dtype=entries["token"].dtype)})


def _verdict_start(tokens: list[str]) -> int:
    text = "".join(tokens)
    start = text.rfind(stated_verdict(text))
    ends = accumulate(map(len, tokens))
    is_verdict = [end > start and any(map(str.isalnum, token)) for token, end in zip(tokens, ends, strict=True)]
    return is_verdict.index(True) if any(is_verdict) else 0
