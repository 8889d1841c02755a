"""The summary of a long table, in memory that does not grow with its rows.

The rules for columns and labels need whole columns, so they get a sample. The counts are then made a piece at a time.
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from reprior.core.checkpoints import checkpoint
from reprior.core.errors import InvalidInputError, Notice
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.cells.categories import as_text, read_categories
from reprior.io.cells.numbers import read_numbers
from reprior.io.columns import LONGEST_LISTED, Column
from reprior.io.dataset import Dataset, Summary
from reprior.io.reading import read_dataset
from reprior.io.table import Table, as_parquet, table_from_frame

LONG_ROWS = 1_000_000
SAMPLED_ROWS = 250_000
# A column with no more values than this has each of them in the sample.
MOST_VALUES = 10_000


def sampled_summary(table: Table, options: ReadOptions, settings: Settings) -> Summary | None:
    """None for a short table, and where a sample will not do: for groups, raters, and labels that are numbers."""
    if table.rows <= LONG_ROWS or table.load_in_parts is None or options.group_column or options.rater_columns:
        return None
    try:
        return _summary_from_sample(table, options, settings)
    except InvalidInputError:  # The fault may be the sample's alone, and its message would name the wrong row.
        return None


def _summary_from_sample(table: Table, options: ReadOptions, settings: Settings) -> Summary | None:
    rows = _sampled_rows(table)
    sample = read_dataset(_rows_of(table, rows), options, settings=settings)
    if not isinstance(sample.content, Table) or len(sample) != len(rows) or sample.has_numbers:
        return None
    summary = sample.summary
    columns = summary.columns or []
    label = next((column for column in columns if column.type == "label"), None)
    if label and label.name not in table.flat_names:
        return None
    warnings = [_about_sample(notice, rows) for notice in summary.warnings if notice.code != "missing_labels"]
    for column in columns:
        if column.name in table.names and column.type in ("number", "category", "text", "date", "vector"):
            _recount(table, column, options.decimal or summary.decimal)
    if label:
        counted = _count_labels(table, label.name, sample, rows)
        if counted is None:
            return None
        counts, label.missing = counted
        if summary.class_counts:
            summary.class_counts = {name: counts[name] for name in summary.class_counts}
        if sample.labels is not None and label.missing:
            warnings.append(Notice(code="missing_labels", message=f"{label.missing:,} rows have no label."))
    return summary.model_copy(update={"rows": table.rows, "sampled_rows": len(rows), "warnings": warnings})


def _sampled_rows(table: Table) -> np.ndarray:
    """Rows at random, and the first row of each value, so that no rare class or flag is missed."""
    drawn = np.random.default_rng(0).integers(table.rows, size=SAMPLED_ROWS)
    rows = np.unique(drawn)
    for name in table.flat_names:
        rows = np.union1d(rows, _first_rows(table, name))
    return rows


def _first_rows(table: Table, name: str) -> np.ndarray:
    """None are given for a column with too many values."""
    firsts = None
    start = 0
    for piece in table.parts(name):
        checkpoint()
        rows = piece.arg_unique()
        if len(rows) > MOST_VALUES:
            return np.array([], int)
        found = pl.DataFrame({"value": _compact(piece.gather(rows)), "row": rows.cast(pl.Int64) + start})
        firsts = found if firsts is None else pl.concat([firsts, found]).unique("value", keep="first")
        if len(firsts) > MOST_VALUES:
            return np.array([], int)
        start += len(piece)
    return np.array([], int) if firsts is None else firsts["row"].to_numpy()


def _compact(cells: pl.Series) -> pl.Series:
    """Texts that were gathered from a piece would keep all of its texts in memory."""
    return pl.read_parquet(as_parquet(cells)).to_series()


def _rows_of(table: Table, rows: np.ndarray) -> Table:
    def load(position: int) -> pl.Series:
        gathered = []
        start = 0
        for piece in table.parts(table.names[position]):
            first, end = np.searchsorted(rows, [start, start + len(piece)])
            gathered.append(_compact(piece.gather(rows[first:end] - start)))
            start += len(piece)
        return pl.concat(gathered, rechunk=True)

    return replace(table, rows=len(rows), load=load, load_in_parts=None, used_marks=set())


def _recount(table: Table, column: Column, decimal: str | None) -> None:
    """Puts the table's counts of missing cells and of the listed values in place of the sample's."""
    column.missing = 0
    counts: Counter[str] = Counter()
    for piece in table.parts(column.name):
        checkpoint()
        values = _values_of(piece, column, decimal)
        column.missing += values.null_count()
        if column.values:
            counts += _counts_of(values, column.values)
    if column.values:
        column.values = dict(counts.most_common())


def _values_of(piece: pl.Series, column: Column, decimal: str | None) -> pl.Series:
    cells = replace(table_from_frame(piece.to_frame("cells")), decimal=decimal or ".")
    if cells.nested:
        return piece
    return read_numbers(cells, "cells").values if column.type == "number" else as_text(cells.column("cells"))


def _counts_of(values: pl.Series, listed: Collection[str]) -> Counter[str]:
    distinct = values.alias("value").drop_nulls().value_counts()
    names = read_categories(distinct["value"]).str.slice(0, LONGEST_LISTED)
    counts: Counter[str] = Counter()
    for name, count in zip(names, distinct["count"], strict=True):
        if name in listed:
            counts[name] += count
    return counts


def _count_labels(table: Table, name: str, sample: Dataset, rows: np.ndarray) -> tuple[Counter[str], int] | None:
    """Each class's rows, and those with no label. A cell means what it means in the sample; None if that lacks one."""
    written = _rows_of(table, rows).cells(name).cast(pl.String)
    labels = written.clear(len(written)) if sample.labels is None else sample.labels
    meanings = pl.DataFrame({"written": written, "label": labels}).drop_nulls("written").unique("written")
    counts: Counter[str] = Counter()
    missing = 0
    for piece in table.parts(name):
        checkpoint()
        cells = piece.cast(pl.String).to_frame("written")
        if not cells.drop_nulls().join(meanings, "written", "anti").is_empty():
            return None
        read = cells.join(meanings, "written", "left")["label"]
        counts.update(replace(sample, labels=read).class_counts)
        missing += read.null_count()
    return counts, missing


def _about_sample(notice: Notice, rows: np.ndarray) -> Notice:
    """Its counts stay those of the sample, and a row that it names gets its number in the table."""
    message = re.sub(r"(?<=[Dd]ata row )\d+", lambda number: str(_row_number(int(number[0]), rows)), notice.message)
    return Notice(code=notice.code, message=f"In a sample of {len(rows):,} rows: {message}")


def _row_number(number: int, rows: np.ndarray) -> int:
    return int(rows[number - 1]) + 1 if 0 < number <= len(rows) else number
