"""Named columns of unparsed cells. Large tables stay on disk and are read a column at a time."""

import io
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from reprior.core.checkpoints import checkpoint
from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.io.extensions import without_extension
from reprior.io.scratch import Spill

# Cells held as Python strings at one time. A table with more goes to disk.
BATCH_CELLS = 500_000
# In a table of at most this many rows, each call to polars costs more than a column's cells.
SHORT_ROWS = 5000
# Few enough that a part of a column of photos fits in memory.
PART_ROWS = 64
# Only in a table that is no wider than this is each column searched for pictures or for lists of scores.
MOST_COLUMNS_SEARCHED = 30


def name_key(name: str) -> str:
    """Column names match whatever their letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("\ufeff", "").casefold().split())


def cell_text(value: object) -> str:
    """A typed cell as text that reads back as the same value, whatever the file's decimal mark."""
    if isinstance(value, np.ndarray):
        value = value.tolist()  # NumPy would print a long one with a gap.
    if value is None or value != value:  # Only NaN and NaT differ from themselves.
        return ""
    if isinstance(value, float):
        text = repr(float(value))
        # 1.234 could be read as a thousand and more; 1.2340 cannot.
        has_three_decimals = text[-4:-3] == "." and "e" not in text
        return text + "0" if has_three_decimals else text
    # JSON may hold half of a surrogate pair, as in a text cut in the middle of an emoji.
    return str(value).encode(errors="replace").decode()


def python_values(cells: Sequence[Any] | np.ndarray) -> Sequence[Any]:
    return cells.tolist() if isinstance(cells, np.ndarray) else cells


@dataclass(frozen=True)
class Ranking:
    """Columns that were made from a list of {label, score} in each row. A label that a row does not list is null."""

    columns: list[str]
    are_logs: bool
    # False once the columns of labels that are no classes have been dropped.
    has_all_labels: bool = True


@dataclass
class Table:
    names: list[str]
    rows: int
    # Gives the cells of the column at a position.
    load: Callable[[int], pl.Series]
    # The decimal mark that the user named, or that the format fixes.
    decimal: str | None = None
    # The mark named for the source, which settles what this file leaves open.
    source_decimal: str | None = None
    delimiter: str | None = None
    # The decimal marks that its columns show, once looked for.
    marks_by_column: dict[str, set[str]] | None = None
    # The decimal marks that its numbers have been read with so far.
    used_marks: set[str] = field(default_factory=set)
    # True where the cells were split out of text, which is slow enough to be worth storing.
    is_parsed: bool = False
    warnings: list[Notice] = field(default_factory=list)
    # A request's columns, as JSON values or as arrays of floats. On a few rows, each polars call costs more than all
    # the work in Python.
    values: Sequence[Sequence[Any] | np.ndarray] | None = None
    # The types of the columns that hold lists, objects or bytes, by position.
    nested: dict[int, pl.DataType] = field(default_factory=dict)
    # Reads a column a few rows at a time, where the format can.
    load_in_parts: Callable[[int], Iterator[pl.Series]] | None = None
    # For a column of numbers that stand for classes: the names that the file gives them.
    class_names: dict[str, list[str]] = field(default_factory=dict)
    ranking: Ranking | None = None

    def __post_init__(self) -> None:
        self.names = [name.strip() or f"Unnamed: {i}" for i, name in enumerate(self.names)]
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InvalidInputError(
                "duplicate_columns",
                f"More than one column is named {quoted(repeated)}. Give each its own name. If a file has two header "
                f"rows, send the lower one in header_row.",
            )
        self._positions = {name: i for i, name in enumerate(self.names)}
        self._by_key: dict[str, list[str]] = {}
        for name in self.names:
            self._by_key.setdefault(name_key(name), []).append(name)

    def find(self, name: str) -> str | None:
        """This table's spelling of a column's name."""
        if name in self._positions:
            return name
        matches = self._by_key.get(name_key(name), [])
        return matches[0] if len(matches) == 1 else None

    def require(self, name: str, purpose: str) -> str:
        """As `find`, for a column that must be there. The error says what `purpose` it has."""
        spelling = self.find(name)
        if spelling is None:
            raise InvalidInputError(
                "missing_column", f"There is no column {name!r} ({purpose}). The columns are {quoted(self.names, 20)}."
            )
        return spelling

    def take(self, rows: np.ndarray) -> "Table":
        return replace(
            self,
            rows=len(rows),
            load=lambda position: self.load(position).gather(rows),
            values=None,
            load_in_parts=None,
        )

    def extended(self, names: list[str], load: Callable[[int], pl.Series], **changes: Any) -> "Table":
        """With more columns at its end, which `load` counts from 0."""
        width = len(self.names)
        return replace(
            self,
            names=self.names + names,
            load=lambda position: self.load(position) if position < width else load(position - width),
            values=None,
            load_in_parts=None,
            is_parsed=False,
            **changes,
        )

    def without(self, names: Collection[str]) -> "Table":
        kept = [position for position, name in enumerate(self.names) if name not in names]
        return replace(
            self,
            names=[self.names[position] for position in kept],
            load=lambda position: self.load(kept[position]),
            nested={new: self.nested[old] for new, old in enumerate(kept) if old in self.nested},
            load_in_parts=None,
            values=None,
        )

    def position(self, name: str) -> int:
        return self._positions[self.require(name, "which the model needs")]

    def parts(self, name: str) -> Iterator[pl.Series]:
        """A column's cells, a few rows at a time if the format allows."""
        if self.load_in_parts:
            return self.load_in_parts(self.position(name))
        return iter([self.cells(name)])

    def first_cell(self, name: str) -> Any:
        """The first cell that is filled among a column's first few, as a Python value."""
        first_part = next(self.parts(name), pl.Series())
        return next(filter(None, first_part.head(PART_ROWS).to_list()), None)

    def cells(self, name: str) -> pl.Series:
        """A column as it is stored. The series has no name, since polars takes one such as ^price$ for a pattern."""
        checkpoint()
        return self.load(self.position(name)).alias("")

    def values_of(self, name: str) -> Sequence[Any] | None:
        """A column's JSON values, if the table came from a request and has that column."""
        spelling = self.find(name)
        if self.values is None or spelling is None:
            return None
        return python_values(self.values[self._positions[spelling]])

    @property
    def flat_names(self) -> list[str]:
        """The columns that hold no lists, objects or bytes."""
        return [name for position, name in enumerate(self.names) if position not in self.nested]

    def column(self, name: str) -> pl.Series:
        """A column with numbers as they are, and anything else as text."""
        cells = self.cells(name)
        if is_nested(cells.dtype):
            raise InvalidInputError(
                "nested_column",
                f"Column {name!r} holds lists, objects or bytes. Flatten it, or name it in ignore_columns.",
            )
        if cells.dtype == pl.Duration:
            return cells.dt.total_microseconds() / 1e6
        return cells if cells.dtype.is_numeric() else cells.cast(pl.String)


def table_from_frame(frame: pl.DataFrame) -> Table:
    dtypes = [without_extension(cells).dtype for cells in frame.head(0)]
    nested = {position: dtype for position, dtype in enumerate(dtypes) if is_nested(dtype)}
    return Table(frame.columns, frame.height, lambda at: without_extension(frame.to_series(at)), nested=nested)


def is_nested(dtype: pl.DataType) -> bool:
    return dtype.is_nested() or dtype in (pl.Binary, pl.Object)


def table_from_rows(names: list[str], rows: Iterable[Sequence[str | None]]) -> Table:
    """From rows of text cells, all as wide as `names`. A table of more than one batch is kept on disk."""
    batches = _column_batches(iter(rows), len(names))
    first = next(batches, None)
    second = next(batches, None)
    if first is None:
        raise InvalidInputError("no_rows", "The file has column names but no rows.")
    if second is None:
        return Table(names, len(first[0]), first.__getitem__, is_parsed=True)
    return _table_on_disk(names, chain([first, second], batches))


def _table_on_disk(names: list[str], batches: Iterable[list[pl.Series]]) -> Table:
    spill = Spill()
    rows = 0
    for batch in batches:
        rows += len(batch[0])
        for cells in batch:
            spill.add(io.BytesIO(as_parquet(cells)))

    def load_in_parts(position: int) -> Iterator[pl.Series]:
        # Each batch added one piece for every column, in the columns' order.
        for piece in range(position, len(spill), len(names)):
            yield pl.read_parquet(spill.read(piece)).to_series()

    def load(position: int) -> pl.Series:
        return pl.concat(load_in_parts(position), rechunk=True)

    return Table(names, rows, load, is_parsed=True, load_in_parts=load_in_parts)


def as_parquet(cells: pl.Series) -> bytes:
    file = io.BytesIO()
    cells.alias("cells").to_frame().write_parquet(file, compression="lz4", statistics=False)
    return file.getvalue()


def _column_batches(rows: Iterator[Sequence[str | None]], width: int) -> Iterator[list[pl.Series]]:
    batch_rows = max(BATCH_CELLS // width, 200)
    while batch := list(islice(rows, batch_rows)):
        checkpoint()
        # One long series is cut into the columns, since making many short ones is slow.
        columns = zip(*batch, strict=True)
        cells = pl.Series(list(chain.from_iterable(columns)), dtype=pl.String)
        yield [cells.slice(start, len(batch)) for start in range(0, len(cells), len(batch))]
