"""Give a table's columns their roles: label, id, group, domain, score, ignored or feature."""

from itertools import count, takewhile

import polars as pl

from reprior.core.errors import InvalidInputError, Notice
from reprior.core.read_options import ReadOptions
from reprior.io.cells.categories import as_text, read_domains, read_groups
from reprior.io.cells.labels import read_labels
from reprior.io.cells.ordered_labels import read_number_labels
from reprior.io.columns import Column
from reprior.io.dataset import Dataset
from reprior.io.table import Table, is_nested

IGNORED_BY_USER = "named in ignore_columns"


def dataset_from_table(table: Table, options: ReadOptions, source: ReadOptions | None = None) -> Dataset:
    """A target takes its source's label, id, group and domain columns too, where it has them."""
    if not table.rows:
        raise InvalidInputError("no_rows", "The table has no rows.")
    is_source = source is None
    labelling = label_options(options, source)
    source = source or ReadOptions()
    table.decimal = options.decimal
    table.source_decimal = source.decimal
    table, tags = _with_joined_tags(table, options.label_column or source.label_column or "label")
    dataset = Dataset(options.kind or "table", table, options, warnings=list(table.warnings))
    dataset.roles = {name: Column(name=name, type="ignored", reason="it is part of the label") for name in tags}
    for wanted in options.ignore_columns:
        ignored = table.require(wanted, "in ignore_columns")
        dataset.roles[ignored] = Column(name=ignored, type="ignored", reason=IGNORED_BY_USER)

    if name := _named(table, options.id_column, source.id_column, "the id_column"):
        dataset.ids = table.column(name).cast(pl.String).fill_null("")
        dataset.roles[name] = Column(name=name, type="id")
        if dataset.ids.n_unique() < table.rows:
            dataset.warnings.append(Notice(code="duplicate_ids", message=f"Some ids in {name!r} stand more than once."))

    elif (name := table.find("id")) and name not in dataset.roles:
        dataset.warnings += _own_id_warnings(table, name)
    if name := _named(table, options.domain_column, source.domain_column, "the domain_column"):
        dataset.domains, warnings = read_domains(table.column(name))
        dataset.roles[name] = Column(name=name, type="domain")
        dataset.warnings += warnings if options.domain_column else []

    if name := _named(table, options.group_column, source.group_column, "the group_column"):
        dataset.groups, warnings = read_groups(table.column(name))
        dataset.roles[name] = Column(name=name, type="group")
        dataset.warnings += warnings

    name = _named(table, options.label_column, source.label_column or "label", "the label_column")
    if name and (options.label_column or name not in dataset.roles):
        labels, warnings = read_labels(_label_cells(table, name), labelling)
        if labelling.label_kind == "number":
            labels, warnings = read_number_labels(table, name, labels, is_source)
        dataset.labels = labels if labels.count() else None
        dataset.roles[name] = Column(name=name, type="label", missing=labels.null_count())
        dataset.warnings += warnings
    return dataset


def label_options(options: ReadOptions, source: ReadOptions | None) -> ReadOptions:
    """A target's labels are read as its source's are."""
    if source is None:
        return options
    label_type = "string" if source.label_type == "string" else options.label_type
    missing = options.missing_labels + source.missing_labels
    return options.model_copy(
        update={"label_type": label_type, "label_kind": source.label_kind, "missing_labels": missing}
    )


def _with_joined_tags(table: Table, label: str) -> tuple[Table, list[str]]:
    """A label that is a list in JSON has become the columns `label.0`, `label.1`…"""
    tags = list(takewhile(bool, (table.find(f"{label}.{position}") or "" for position in count())))
    if table.find(label) or not tags:
        return table, []
    lists = pl.select(pl.concat_list([as_text(table.column(name)) for name in tags])).to_series()
    return table.extended([label], lambda _: lists), tags


def _label_cells(table: Table, name: str) -> pl.Series:
    cells = table.cells(name)
    if isinstance(cells.dtype, pl.List) and not is_nested(cells.head(0).explode().dtype):
        return cells.cast(pl.List(pl.String)).list.join(";")
    return table.column(name)


def _own_id_warnings(table: Table, name: str) -> list[Notice]:
    cells = table.cells(name)
    if is_nested(cells.dtype) or cells.cast(pl.String).equals(pl.int_range(table.rows, eager=True).cast(pl.String)):
        return []
    message = (
        f"The `id` in the predictions and weights is each row's position from 0, and not the column {name!r}. "
        f"To join on that column, send id_column={name}."
    )
    return [Notice(code="own_id_column", message=message)]


def _named(table: Table, required: str | None, default: str | None, purpose: str) -> str | None:
    if required:
        return table.require(required, purpose)
    return table.find(default) if default else None
