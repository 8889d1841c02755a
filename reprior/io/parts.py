"""Part files as one table. Each is read in turn and goes to disk, so memory never holds more than one."""

import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import polars as pl

from reprior.core.checkpoints import checkpoint
from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset
from reprior.io.part_names import partition_values
from reprior.io.scratch import Spill
from reprior.io.table import BATCH_CELLS, Table, as_parquet, is_nested

# Each of a thousand parts may have the same title or footnote.
MOST_WARNINGS = 8


def join_parts(parts: Mapping[str, Callable[[], Table | Dataset]], settings: Settings) -> Table:
    """`parts` reads each file, by its path. Columns are matched by name, and the first part gives their order."""
    joined = None
    for path, table in _tables_with_rows(parts):
        joined = joined or _JoinedTable(path, table, settings)
        joined.add(path, table)
    if joined is None:
        raise InvalidInputError("no_rows", f"None of the parts {quoted(parts, 3)} has any rows.")
    return joined.finish()


def with_partition_columns(table: Table, path: str) -> Table:
    """A column that the file holds itself is kept as it is."""
    values = {name: value for name, value in partition_values(path).items() if not table.find(name)}
    if not values:
        return table
    cells = list(values.values())
    width = len(table.names)

    def load(position: int) -> pl.Series:
        return pl.repeat(cells[position], table.rows, dtype=pl.String, eager=True)

    def load_in_parts(position: int) -> Iterator[pl.Series]:
        return table.parts(table.names[position]) if position < width else iter([load(position - width)])

    return replace(table.extended(list(values), load), is_parsed=table.is_parsed, load_in_parts=load_in_parts)


def _tables_with_rows(parts: Mapping[str, Callable[[], Table | Dataset]]) -> Iterator[tuple[str, Table]]:
    """Spark writes a part even where it has no rows for it."""
    for path, read in parts.items():
        checkpoint()
        try:
            content = read()
            if not isinstance(content, Table):
                raise InvalidInputError("kind_mismatch", "It is no table. Only tables can come in several parts.")
        except InvalidInputError as error:
            if error.code == "no_rows":
                continue
            raise type(error)(error.code, f"In the part {path!r}: {error.message}") from error
        if content.rows:
            yield path, with_partition_columns(content, path)


class _JoinedTable:
    def __init__(self, path: str, first: Table, settings: Settings) -> None:
        self._first_path = path
        # All but its cells, so that its file is closed.
        self._outline = replace(first, rows=0, load=self._load, load_in_parts=None, warnings=[], nested={})
        self._settings = settings
        spill = Spill()
        self._columns = [_JoinedColumn(name, spill) for name in first.names]
        self._waiting_cells = 0

    def add(self, path: str, table: Table) -> None:
        outline = self._outline
        self._require_same_columns(path, table)
        outline.rows += table.rows
        self._settings.enforce_shape(outline.rows, len(outline.names))
        for column in self._columns:
            column.add(path, table)
        self._settings.enforce("max_unpacked_bytes", sum(column.size for column in self._columns), "Unpacked bytes")
        outline.is_parsed &= table.is_parsed
        for notice in table.warnings[: MOST_WARNINGS - len(outline.warnings)]:
            outline.warnings.append(Notice(code=notice.code, message=f"In the part {path!r}: {notice.message}"))
        # Small parts are written together, since each piece on disk takes a while to read.
        self._waiting_cells += table.rows * len(table.names)
        if self._waiting_cells >= BATCH_CELLS:
            self._write_waiting()

    def finish(self) -> Table:
        self._write_waiting()
        nested = {position: column.dtype for position, column in enumerate(self._columns) if is_nested(column.dtype)}
        return replace(self._outline, nested=nested, load_in_parts=lambda position: self._columns[position].pieces())

    def _load(self, position: int) -> pl.Series:
        column = self._columns[position]
        self._settings.enforce("max_column_bytes", column.size, f"Unpacked bytes in the column {column.name[:60]!r}")
        return pl.concat(column.pieces(), rechunk=True)

    def _write_waiting(self) -> None:
        for column in self._columns:
            column.write_waiting()
        self._waiting_cells = 0

    def _require_same_columns(self, path: str, table: Table) -> None:
        outline = self._outline
        findings = []
        if missing := [name for name in outline.names if not table.find(name)]:
            findings.append(f"only the first has {quoted(missing)}")
        if added := [name for name in table.names if not outline.find(name)]:
            findings.append(f"only the second has {quoted(added)}")
        if not findings and table.class_names != outline.class_names:
            findings.append(f"they number the classes of {quoted(table.class_names | outline.class_names)} differently")
        if findings:
            raise _parts_differ(self._first_path, path, ", and ".join(findings))


class _JoinedColumn:
    """One column of all the parts, as pieces on disk."""

    def __init__(self, name: str, spill: Spill) -> None:
        self.name = name
        self.dtype: pl.DataType = pl.Null()
        self.size = 0
        self._spill = spill
        self._piece_numbers: list[int] = []
        self._waiting: list[pl.Series] = []
        # The first part in which it has a value.
        self._typed_by = ""

    def add(self, path: str, table: Table) -> None:
        # Pictures, which are bytes, may not fit in memory even for one part.
        holds_bytes = "Binary" in str(table.nested.get(table.position(self.name)))
        for cells in table.parts(self.name) if holds_bytes else [table.cells(self.name)]:
            cells = cells.alias("")
            if isinstance(cells.dtype, pl.Categorical | pl.Enum):
                cells = cells.cast(pl.String)
            self._widen(path, cells)
            self.size += int(cells.estimated_size())
            if self._waiting and self._waiting[-1].dtype != cells.dtype:
                self.write_waiting()
            self._waiting.append(cells)
            if holds_bytes:
                self.write_waiting()

    def write_waiting(self) -> None:
        if self._waiting:
            self._piece_numbers.append(self._spill.add(io.BytesIO(as_parquet(pl.concat(self._waiting)))))
            self._waiting = []

    def pieces(self) -> Iterator[pl.Series]:
        for number in self._piece_numbers:
            cells = pl.read_parquet(self._spill.read(number)).to_series()
            yield cells.cast(self.dtype) if cells.count() else pl.Series(cells.name, [], self.dtype).clear(len(cells))

    def _widen(self, path: str, cells: pl.Series) -> None:
        """pandas gives whole numbers as floats in a part that lacks one, and an empty column any type at all."""
        if not cells.count() or cells.dtype == self.dtype:
            return
        self._typed_by = self._typed_by or path
        wider = cells.dtype if self.dtype == pl.Null else _common_type(self.dtype, cells.dtype)
        if wider is None:
            finding = f"{self.name!r} is {self.dtype} in the first and {cells.dtype} in the second"
            raise _parts_differ(self._typed_by, path, finding)
        self.dtype = wider


def _common_type(one: pl.DataType, other: pl.DataType) -> pl.DataType | None:
    """Flat cells of different kinds are read as text, as they would be from a CSV file."""
    if one.base_type() != other.base_type() and not (one.is_numeric() and other.is_numeric()):
        return None if is_nested(one) or is_nested(other) else pl.String()
    empty_frames = [pl.DataFrame(schema={"cells": dtype}) for dtype in (one, other)]
    try:
        return pl.concat(empty_frames, how="vertical_relaxed").dtypes[0]
    except pl.exceptions.PolarsError:
        return None


def _parts_differ(one: str, other: str, finding: str) -> InvalidInputError:
    return InvalidInputError(
        "parts_differ",
        f"The parts {one!r} and {other!r} have different columns: {finding}. Write them alike, or leave one out.",
    )
