"""Rows, their ids and their labels, whatever file they came from."""

from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl
from pydantic import BaseModel, Field
from scipy import sparse

from reprior.core.errors import Notice
from reprior.core.ordered import LabelKind
from reprior.core.read_options import Kind, ReadOptions
from reprior.io.cells.categories import category_names
from reprior.io.cells.markers import looks_like_marker, marker_notice, markers_in
from reprior.io.cells.numbers import plain_columns
from reprior.io.cells.ordered_labels import bin_counts, in_class_order
from reprior.io.columns import Column, describe_column, describe_plain_numbers, label_copy_warnings
from reprior.io.pictures import Pictures, survey
from reprior.io.table import Table

Content: TypeAlias = Table | np.ndarray | sparse.csr_array | Pictures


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
    warnings: list[Notice] = []


@dataclass
class Dataset:
    kind: Kind
    content: Content
    options: ReadOptions
    labels: pl.Series | None = None  # text, or floats for numbers; null for a row with no label
    ids: pl.Series | None = None
    groups: np.ndarray | None = None  # a number for each row, from 0
    domains: pl.Series | None = None  # each row's site or period, with the empty name for none
    metadata: Table | None = None  # for pictures: a row for each
    # Columns that are not features, by the table's own spelling.
    roles: dict[str, Column] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
    # Embeddings of these rows. The service keeps them beside the upload.
    cache: MutableMapping[str, bytes] = field(default_factory=dict)
    # The data frame or the texts that a caller gave, for a classifier of their own.
    given: Any = None
    name: str | None = None  # its file's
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
        return pl.int_range(len(self), eager=True).cast(pl.String) if self.ids is None else self.ids

    @property
    def class_counts(self) -> dict[str, int] | None:
        if self.labels is None:
            return None
        if self.has_numbers:
            return bin_counts(self.labels)
        counts = dict(self.labels.alias("label").drop_nulls().value_counts().iter_rows())
        return {name: counts[name] for name in in_class_order(counts, self.options.class_order)}

    @property
    def settled_options(self) -> ReadOptions:
        """A source's upload fields with what was inferred from its file, for reading later files in the same way."""
        inferred = {"decimal": self.options.decimal or self.summary.decimal, "first_index": self.first_index}
        return self.options.model_copy(update=inferred)

    def take(self, rows: np.ndarray) -> "Dataset":
        """Some rows' content alone, with no labels, ids or groups."""
        whole = self.content
        content: Content
        if isinstance(whole, Table):
            content = whole.take(rows)
            # A few rows may not show the decimal mark that all of them do.
            content.decimal = whole.decimal or self.summary.decimal
        elif isinstance(whole, Pictures):
            content = Pictures(
                [whole.names[row] for row in rows], lambda row: whole.read(int(rows[row])), whole.settings
            )
        else:
            content = whole[rows]
        given = None if self.given is None else take_rows(self.given, rows)
        return Dataset(
            self.kind,
            content,
            self.options,
            roles=self.roles,
            given=given,
            name=self.name,
            first_index=self.first_index,
        )

    def locate(self, file_rows: Sequence[int]) -> np.ndarray:
        """Where these rows of its file are in this dataset."""
        rows = np.array(file_rows, np.int64)
        return rows if self.file_rows is None else np.searchsorted(self.file_rows, rows)

    def segments(self, column: str) -> pl.Series | None:
        """Each row's value in a column, as a category's name. A missing value is the empty name."""
        table = self.content if isinstance(self.content, Table) else self.metadata
        if table is None or table.find(column) is None:
            return None
        return category_names(table, column, keep_zeros=True)

    @cached_property
    def summary(self) -> Summary:
        """Goes through every column or picture, so that a fault shows now and not in the middle of a job."""
        summary = Summary(kind=self.kind, rows=len(self), class_counts=self.class_counts, warnings=self.warnings)
        summary.label_kind = "number" if self.has_numbers else self.options.label_kind
        summary.class_order = self.options.class_order or None
        summary.groups = None if self.groups is None else int(self.groups.max()) + 1
        summary.domains = None if self.domains is None else self.domains.n_unique()
        summary.metadata_columns = self.metadata.names if self.metadata else None
        if isinstance(self.content, Table):
            table = self.content
            # A list in JSON is a column for each entry already.
            types = [
                (name, kind)
                for name, kind in self.options.column_types.items()
                if not (kind == "vector" and table.find(f"{name}.0"))
            ]
            wanted = {table.require(name, "in column_types"): kind for name, kind in types}
            summary.columns = []
            plain = plain_columns(
                table, [name for name in table.names if name not in self.roles and name not in wanted]
            )
            for name in table.names:
                if name in plain and (
                    found := describe_plain_numbers(name, plain[name], len(summary.class_counts or ()))
                ):
                    summary.columns.append(found[0])
                    summary.warnings += found[1]
                    continue
                column, warnings = (
                    (self.roles[name], []) if name in self.roles else describe_column(table, name, wanted.get(name))
                )
                summary.columns.append(column)
                summary.warnings += warnings
                if self.labels is not None and not self.has_numbers:
                    summary.warnings += label_copy_warnings(table, column, self.labels)
            summary.is_ranking = table.ranking is not None
            if len(table.used_marks) == 1:
                summary.decimal = "," if "," in table.used_marks else "."
        elif isinstance(self.content, Pictures):
            summary.shape, summary.bits, warnings = survey(self.content)
            summary.warnings += warnings
        else:
            summary.shape = list(self.content.shape[1:])
            summary.has_open_width = self.has_open_width
            if isinstance(self.content, sparse.csr_array):
                summary.stored_values = self.content.nnz
            elif self.content.ndim == 2:
                summary.warnings += _marker_warnings(self.content)
        return summary


def _marker_warnings(x: np.ndarray) -> list[Notice]:
    suspects = looks_like_marker(np.fmin.reduce(x).astype(float)) | looks_like_marker(np.fmax.reduce(x).astype(float))
    found = ((position, markers_in(x[:, position].astype(float))) for position in np.flatnonzero(suspects))
    return list(islice((marker_notice(str(position), markers) for position, markers in found if len(markers)), 8))


def take_rows(given: Any, rows: np.ndarray) -> Any:
    """Of an array, a sparse matrix, or a pandas or polars frame or series."""
    return given.iloc[rows] if hasattr(given, "iloc") else given[rows]


def dense(rows: np.ndarray | sparse.csr_array) -> np.ndarray:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()
