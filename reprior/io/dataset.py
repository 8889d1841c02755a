"""Rows, their ids and their labels, whatever file they came from."""

from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl
from pydantic import BaseModel, Field
from scipy import sparse

from reprior.core.errors import Notice
from reprior.core.ordered import LabelKind
from reprior.core.read_options import ColumnType, Kind, ReadOptions
from reprior.io.cells.categories import category_names
from reprior.io.cells.markers import looks_like_marker, marker_notice, markers_in
from reprior.io.cells.numbers import plain_columns, read_numbers, typed_numbers
from reprior.io.cells.ordered_labels import bin_counts, in_class_order
from reprior.io.cells.tags import tag_counts
from reprior.io.columns import Column, Described, describe_column, describe_plain_numbers
from reprior.io.labels.copies import copies_classes, copies_numbers, left_out_as_copy
from reprior.io.pictures import Pictures, survey
from reprior.io.roles import RoleValues, row_positions
from reprior.io.table import Table

Content: TypeAlias = Table | np.ndarray | sparse.csr_array | Pictures
# An array's columns have no names, so a long list of warnings about them would help no one.
MOST_MARKER_WARNINGS = 8


class Summary(BaseModel):
    """How a file was read."""

    kind: Kind
    rows: int
    class_counts: dict[str, int] | None = Field(description="Null without labels. A number is counted in bins.")
    label_kind: LabelKind = "class"
    class_order: list[str] | None = Field(None, description="For grades, from lowest to highest.")
    columns: list[Column] | None = Field(None, description="For tables and scores.")
    shape: list[int] | None = Field(
        None, description="[features] or [height, width, channels]; for an archive, the median size."
    )
    stored_values: int | None = Field(None, description="For a sparse matrix.")
    has_open_width: bool = Field(False, description="A libsvm file's rows may be wider than `shape` says.")
    bits: int | None = Field(None, description="For pictures: how many bits of a grey level are in use.")
    is_ranking: bool = Field(False, description="The scores came as a list of labels in each row.")
    groups: int | None = Field(None, description="How many groups the rows form, if they have any.")
    domains: int | None = Field(None, description="How many domains the rows come from, if they name any.")
    metadata_columns: list[str] | None = Field(None, description="For an archive with `metadata`.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, if the numbers show one.")
    sampled_rows: int | None = Field(
        None,
        description="For a `uri` of over a million rows: the size of the sample that the columns' types and the "
        "warnings come from. The counts here are of all rows, and a job reads all rows.",
    )
    warnings: list[Notice] = []


@dataclass
class Dataset(RoleValues):
    kind: Kind
    content: Content
    options: ReadOptions
    # Text, or floats where the label is a number. It is null for a row with no label.
    labels: pl.Series | None = None
    # With `rater_columns`: each rater's labels, by the column's name.
    ratings: dict[str, pl.Series] | None = None
    # A row about each picture, or about each row of an array.
    metadata: Table | None = None
    # The columns that are not features, by the table's own spelling.
    roles: dict[str, Column] = field(default_factory=dict)
    metadata_roles: dict[str, Column] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
    # Embeddings of these rows. The service keeps them beside the upload.
    cache: MutableMapping[str, bytes] = field(default_factory=dict)
    # The data frame or the texts that a caller gave, for a classifier of their own.
    given: Any = None
    # The name of its file.
    name: str | None = None
    # For a part of a file: where each row stands in the whole, in rising order.
    file_rows: np.ndarray | None = None
    # For an archive: the tables about its pictures that it holds itself, by path.
    packed_tables: dict[str, Callable[[], "Table | Dataset"]] = field(default_factory=dict)
    # For libsvm, which stores no width: the number that its first column has.
    first_index: int | None = None

    @property
    def has_open_width(self) -> bool:
        return self.first_index is not None

    @property
    def has_numbers(self) -> bool:
        return self.labels is not None and self.labels.dtype == pl.Float64

    def __len__(self) -> int:
        if isinstance(self.content, Table):
            return self.content.rows
        return len(self.content) if isinstance(self.content, Pictures) else self.content.shape[0]

    @property
    def row_ids(self) -> pl.Series:
        return row_positions(len(self)) if self.ids is None else self.ids

    @property
    def class_counts(self) -> dict[str, int] | None:
        if self.labels is None:
            return None
        if self.has_numbers:
            return bin_counts(self.labels)
        if self.options.label_kind == "tags":
            counts = tag_counts(self.labels)
        else:
            counts = dict(self.labels.alias("label").drop_nulls().value_counts().iter_rows())
        return {name: counts[name] for name in in_class_order(counts, self.options.class_order)}

    @property
    def settled_options(self) -> ReadOptions:
        """A source's upload fields with what was inferred from its file, for reading later files in the same way."""
        inferred = {"decimal": self.options.decimal or self.summary.decimal, "first_index": self.first_index}
        return self.options.model_copy(update=inferred)

    @property
    def table(self) -> Table | None:
        """The columns that describe its rows: its content, or else its metadata."""
        return self.content if isinstance(self.content, Table) else self.metadata

    @property
    def table_roles(self) -> dict[str, Column]:
        """The columns of `table` that are not features."""
        return self.roles if isinstance(self.content, Table) else self.metadata_roles

    def set_labels(self, labels: pl.Series, warnings: list[Notice]) -> None:
        """If no row has a label, the dataset has no labels."""
        self.labels = labels if labels.count() else None
        self.warnings += warnings

    def take(self, rows: np.ndarray) -> "Dataset":
        """Some rows' content alone, with no labels, ids or groups."""
        content: Content
        if isinstance(self.content, Table):
            content = self.content.take(rows)
            # A few rows may not show the decimal mark that all of them do.
            content.decimal = self.content.decimal or self.summary.decimal
        elif isinstance(self.content, Pictures):
            content = self.content.take(rows)
        else:
            content = self.content[rows]
        return Dataset(
            self.kind,
            content,
            self.options,
            roles=self.roles,
            metadata_roles=self.metadata_roles,
            given=None if self.given is None else take_rows(self.given, rows),
            name=self.name,
            first_index=self.first_index,
        )

    def locate(self, file_rows: Sequence[int]) -> np.ndarray:
        """Where these rows of its file are in this dataset."""
        rows = np.array(file_rows, np.int64)
        return rows if self.file_rows is None else np.searchsorted(self.file_rows, rows)

    def segments(self, column: str) -> pl.Series | None:
        """Each row's value in a column, as a category's name. A missing value is the empty name."""
        table = self.table
        if table is None or table.find(column) is None:
            return None
        return category_names(table, column, keep_zeros=True)

    @cached_property
    def summary(self) -> Summary:
        """Goes through every column or picture, so that a fault shows now and not in the middle of a job."""
        summary = Summary(
            kind=self.kind,
            rows=len(self),
            class_counts=self.class_counts,
            label_kind="number" if self.has_numbers else self.options.label_kind,
            class_order=self.options.class_order or None,
            groups=None if self.groups is None else int(self.groups.max()) + 1,
            domains=None if self.domains is None else self.domains.n_unique(),
            metadata_columns=self.metadata.names if self.metadata else None,
            has_open_width=self.has_open_width,
            warnings=self.warnings,
        )
        warnings: list[Notice] = []
        if isinstance(self.content, Table):
            summary.columns, warnings = self._describe_columns(self.content, len(summary.class_counts or ()))
            summary.is_ranking = self.content.ranking is not None
            if len(self.content.used_marks) == 1:
                summary.decimal = "," if "," in self.content.used_marks else "."
        elif isinstance(self.content, Pictures):
            summary.shape, summary.bits, warnings = survey(self.content)
        else:
            summary.shape = list(self.content.shape[1:])
            if isinstance(self.content, sparse.csr_array):
                summary.stored_values = self.content.nnz
            elif self.content.ndim == 2:
                warnings = _marker_warnings(self.content)
        summary.warnings += warnings
        return summary

    def _describe_columns(self, table: Table, classes: int) -> tuple[list[Column], list[Notice]]:
        wanted = _wanted_types(table, self.options)
        plain = plain_columns(table, [name for name in table.names if name not in self.roles and name not in wanted])

        def describe(name: str) -> Described:
            if name in self.roles:
                return self.roles[name], []
            values = plain.get(name)
            if values is None and not (table.is_parsed or name in wanted or table.position(name) in table.nested):
                values = typed_numbers(table.cells(name))  # A long table's columns are read one at a time.
            described = None if values is None else describe_plain_numbers(name, values, classes)
            column, notices = described or describe_column(table, name, wanted.get(name))
            # The shortcut takes no column that has as few values as there are classes.
            may_be_copy = name not in wanted and (self.has_numbers or not described)
            if may_be_copy and self._copies_label(table, column, values):
                return left_out_as_copy(name)
            return column, notices

        columns = []
        warnings = []
        for column, notices in map(describe, table.names):
            columns.append(column)
            warnings += notices
        return columns, warnings

    def _copies_label(self, table: Table, column: Column, values: np.ndarray | None) -> bool:
        """`values` are the column's numbers, if they have been read already."""
        if self.labels is None or column.type not in ("number", "category"):
            return False
        if not self.has_numbers:
            return copies_classes(column.name, table.column(column.name), self.labels)
        if column.type != "number":
            return False
        if values is None:
            values = read_numbers(table, column.name).values.to_numpy()
        return copies_numbers(values, self.labels.to_numpy())


def _wanted_types(table: Table, options: ReadOptions) -> dict[str, ColumnType]:
    """`column_types`, by the table's own spelling."""
    wanted = {}
    for name, kind in options.column_types.items():
        # A list in JSON is a column for each entry already.
        if not (kind == "vector" and table.find(f"{name}.0")):
            wanted[table.require(name, "in column_types")] = kind
    return wanted


def _marker_warnings(x: np.ndarray) -> list[Notice]:
    lowest = np.fmin.reduce(x).astype(float)
    highest = np.fmax.reduce(x).astype(float)
    warnings = []
    for position in np.flatnonzero(looks_like_marker(lowest) | looks_like_marker(highest)):
        markers = markers_in(x[:, position].astype(float))
        if len(markers):
            warnings.append(marker_notice(str(position), markers))
        if len(warnings) == MOST_MARKER_WARNINGS:
            break
    return warnings


def take_rows(given: Any, rows: np.ndarray) -> Any:
    """Some rows of an array, a sparse matrix, or a pandas or polars frame or series."""
    return given.iloc[rows] if hasattr(given, "iloc") else given[rows]


def dense(rows: np.ndarray | sparse.csr_array) -> np.ndarray:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()
