"""The columns that say something about each row and are never features: its id, domain, group and weight.

`ROLES` is the one list of them. Tables, NPZ files, metadata, targets, splitting and joining all go through it. A new
role needs its field in `ReadOptions`, and here its name in `RoleName`, its attribute in `RoleValues` and its `Role`.
The label is not among them, since how it is read depends on several other fields.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.read_options import ReadOptions
from reprior.io.cells.categories import as_text, read_categories
from reprior.io.cells.numbers import MISSING_WORDS, read_numbers
from reprior.io.table import Table

RoleName = Literal["id", "group", "domain", "weight"]
# Sums of the squares of larger weights could overflow.
LARGEST_WEIGHT = 1e100


@dataclass(kw_only=True)
class RoleValues:
    """The part of a `Dataset` that the roles fill. Each has a value for every row, or is None without its column."""

    ids: pl.Series | None = None
    # Numbers from 0.
    groups: np.ndarray | None = None
    # A site or a period, with the empty name for none.
    domains: pl.Series | None = None
    # What each row counts for. None is below 0, and not all are 0.
    weights: np.ndarray | None = None


class Part(NamedTuple):
    """One of several datasets that are being joined, and its values for one role."""

    rows: int
    values: Any


@dataclass(frozen=True)
class Role:
    # The column's type in a summary.
    name: RoleName
    # The field of `ReadOptions` that names the column.
    field: str
    # The attribute of `RoleValues` that holds its values.
    attribute: str
    # The error for an array that lacks a value for each row.
    bad_array_code: str
    # From a table and the column's name to its values, and warnings about them.
    read: Callable[[Table, str], tuple[Any, list[Notice]]]
    # From the values, which may be None, to those of some rows.
    take: Callable[[Any, np.ndarray], Any]
    # From the parts of a source, by name, to the values of the whole.
    join: Callable[[Mapping[str, Part]], Any]
    # Whether pictures or an array are refused if the field is given and nothing holds such a column.
    is_required: bool = True
    # Whether a target that only inherits the field from its source gets the warnings too.
    warns_if_inherited: bool = True

    def column(self, options: ReadOptions) -> str | None:
        return getattr(options, self.field)

    def values(self, dataset: RoleValues) -> Any:
        return getattr(dataset, self.attribute)

    def assign(self, dataset: RoleValues, values: Any) -> None:
        setattr(dataset, self.attribute, values)


def row_positions(rows: int) -> pl.Series:
    """The ids of rows that have none of their own."""
    return pl.int_range(rows, eager=True).cast(pl.String)


def _read_ids(table: Table, name: str) -> tuple[pl.Series, list[Notice]]:
    return table.column(name).cast(pl.String).fill_null(""), []


def _take_ids(ids: pl.Series | None, rows: np.ndarray) -> pl.Series:
    """A row without an id of its own keeps its position in the whole file."""
    return pl.Series(rows).cast(pl.String) if ids is None else ids.gather(rows)


def _join_ids(parts: Mapping[str, Part]) -> pl.Series | None:
    if all(part.values is None for part in parts.values()):
        return None
    return pl.concat([row_positions(part.rows) if part.values is None else part.values for part in parts.values()])


def _read_domains(table: Table, name: str) -> tuple[pl.Series, list[Notice]]:
    """The rows with no value form one more domain, which has the empty name."""
    names = read_categories(table.column(name), keep_zeros=True).fill_null("")
    missing = (names == "").sum()
    message = f"{missing} rows have no domain. Together they count as one more."
    return names, [Notice(code="missing_domains", message=message)] if missing else []


def _take_series(values: pl.Series | None, rows: np.ndarray) -> pl.Series | None:
    return None if values is None else values.gather(rows)


def _join_domains(parts: Mapping[str, Part]) -> pl.Series:
    """Each part is one domain. A domain column within a part is not used."""
    return pl.concat([pl.repeat(name, part.rows, eager=True) for name, part in parts.items()])


def _read_groups(table: Table, name: str) -> tuple[np.ndarray, list[Notice]]:
    """A row with no value is a group of its own."""
    names = read_categories(as_text(table.column(name)).str.normalize("NFKC"), keep_zeros=True)
    is_missing = names.str.to_lowercase().is_in(MISSING_WORDS).fill_null(True).to_numpy()
    groups = np.empty(len(names), np.int64)
    groups[~is_missing] = names.filter(~is_missing).rank("dense").to_numpy() - 1
    named_groups = groups[~is_missing].max(initial=-1) + 1
    groups[is_missing] = named_groups + np.arange(is_missing.sum())
    message = (
        f"{is_missing.sum()} rows have no group, the first being data row {is_missing.argmax() + 1}. "
        "Each counts as a group of its own."
    )
    return groups, [Notice(code="missing_groups", message=message)] if is_missing.any() else []


def _take_groups(groups: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    """The groups that are left are numbered again from 0."""
    return None if groups is None else np.unique(groups[rows], return_inverse=True)[1]


def join_groups(parts: list[Part]) -> np.ndarray | None:
    """No group spans two parts. In a part without groups, each row is a group of its own."""
    if all(part.values is None for part in parts):
        return None
    numbered = []
    first_free = 0
    for part in parts:
        groups = np.arange(part.rows) if part.values is None else part.values
        numbered.append(first_free + groups)
        first_free += groups.max() + 1
    return np.concatenate(numbered)


def _read_weights(table: Table, name: str) -> tuple[np.ndarray, list[Notice]]:
    weights = read_numbers(table, name).values.to_numpy()
    is_bad = ~((weights >= 0) & (weights <= LARGEST_WEIGHT))
    if is_bad.any():
        row = int(is_bad.argmax())
        cell = as_text(table.column(name).slice(row, 1))[0]
        raise InvalidInputError(
            "bad_weights",
            f"Each weight in {name!r} must be a number of 0 or more, but data row {row + 1} (`row` {row}) has "
            f"{'none' if cell is None else quoted([cell])}. Rows to correct: {is_bad.sum():,}.",
        )
    if not weights.any():
        raise InvalidInputError("bad_weights", f"Every weight in {name!r} is 0, so no row would count.")
    return weights, []


def _take_weights(weights: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    if weights is None:
        return None
    if not weights[rows].any():
        raise InvalidInputError(
            "bad_weights", f"The part of the file that begins at data row {rows[0] + 1} has only weights of 0."
        )
    return weights[rows]


def _join_weights(parts: Mapping[str, Part]) -> np.ndarray | None:
    unweighted = [name for name, part in parts.items() if part.values is None]
    if len(unweighted) == len(parts):
        return None
    if unweighted:
        raise InvalidInputError(
            "bad_weights", f"Some sources have a weight_column, but {quoted(unweighted)} have none."
        )
    return np.concatenate([part.values for part in parts.values()])


ID = Role(
    name="id",
    field="id_column",
    attribute="ids",
    bad_array_code="bad_ids",
    read=_read_ids,
    take=_take_ids,
    join=_join_ids,
    is_required=False,
)
DOMAIN = Role(
    name="domain",
    field="domain_column",
    attribute="domains",
    bad_array_code="bad_domains",
    read=_read_domains,
    take=_take_series,
    join=_join_domains,
    warns_if_inherited=False,
)
GROUP = Role(
    name="group",
    field="group_column",
    attribute="groups",
    bad_array_code="bad_groups",
    read=_read_groups,
    take=_take_groups,
    join=lambda parts: join_groups(list(parts.values())),
)
WEIGHT = Role(
    name="weight",
    field="weight_column",
    attribute="weights",
    bad_array_code="bad_weights",
    read=_read_weights,
    take=_take_weights,
    join=_join_weights,
)
ROLES = (ID, DOMAIN, GROUP, WEIGHT)
