"""Give a table's columns their roles: label, id, group, domain, score, ignored or feature."""

import polars as pl

from reprior.core.errors import InvalidInputError, Notice
from reprior.core.read_options import ReadOptions
from reprior.io.cells.categories import read_domains, read_groups, read_labels
from reprior.io.columns import Column
from reprior.io.dataset import Dataset
from reprior.io.table import Table

IGNORED_BY_USER = "named in ignore_columns"


def dataset_from_table(table: Table, options: ReadOptions, source: ReadOptions | None = None) -> Dataset:
    """A target takes its source's label, id, group and domain columns too, where it has them."""
    if not table.rows:
        raise InvalidInputError("no_rows", "The table has no rows.")
    source = source or ReadOptions()
    table.decimal, table.source_decimal = options.decimal, source.decimal
    dataset = Dataset(options.kind or "table", table, options, warnings=list(table.warnings))
    for wanted in options.ignore_columns:
        ignored = table.require(wanted, "in ignore_columns")
        dataset.roles[ignored] = Column(name=ignored, type="ignored", reason=IGNORED_BY_USER)

    if name := _named(table, options.id_column, source.id_column, "the id_column"):
        dataset.ids = table.column(name).cast(pl.String).fill_null("")
        dataset.roles[name] = Column(name=name, type="id")
        if dataset.ids.n_unique() < table.rows:
            dataset.warnings.append(Notice(code="duplicate_ids", message=f"Some ids in {name!r} stand more than once."))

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
        labels, warnings = read_labels(table.column(name), "string" in (options.label_type, source.label_type))
        dataset.labels = labels if labels.count() else None
        dataset.roles[name] = Column(name=name, type="label", missing=labels.null_count())
        dataset.warnings += warnings
    return dataset


def _named(table: Table, required: str | None, default: str | None, purpose: str) -> str | None:
    if required:
        return table.require(required, purpose)
    return table.find(default) if default else None
