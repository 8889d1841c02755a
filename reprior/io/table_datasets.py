"""Make a table a dataset: read its labels and its role columns, and set them apart from the features."""

import polars as pl

from reprior.core.errors import InvalidInputError, Notice
from reprior.core.read_options import ReadOptions
from reprior.io.cells.categories import as_text
from reprior.io.cells.labels import read_labels
from reprior.io.cells.ordered_labels import read_number_labels
from reprior.io.columns import IGNORED_BY_USER, Column
from reprior.io.dataset import Dataset
from reprior.io.roles import ID, ROLES, Role, row_positions
from reprior.io.table import Table, is_nested


def dataset_from_table(table: Table, options: ReadOptions, source: ReadOptions | None) -> Dataset:
    """`source` is given for a target, which takes its source's label and role columns too, where it has them."""
    if not table.rows:
        raise InvalidInputError("no_rows", "The table has no rows.")
    inherited = source or ReadOptions()
    table.decimal = options.decimal
    table.source_decimal = inherited.decimal
    label = label_column(options, source)
    tag_columns = _tag_columns(table, label)
    if tag_columns:
        tags = pl.select(pl.concat_list([as_text(table.column(name)) for name in tag_columns])).to_series()
        table = table.extended([label], lambda _: tags)
    dataset = Dataset(options.kind or "table", table, options, warnings=list(table.warnings))
    for name in tag_columns:
        dataset.roles[name] = Column(name=name, type="ignored", reason="it is part of the label")
    for wanted in options.ignore_columns:
        name = table.require(wanted, "in ignore_columns")
        dataset.roles[name] = Column(name=name, type="ignored", reason=IGNORED_BY_USER)
    dataset.warnings += _id_warnings(dataset, table, inherited)
    for role in ROLES:
        _read_role(dataset, table, role, inherited)
    _read_label_column(dataset, table, source)
    return dataset


def label_column(options: ReadOptions, source: ReadOptions | None) -> str:
    """The name that the labels are looked for under."""
    inherited = source.label_column if source else None
    return options.label_column or inherited or "label"


def label_options(options: ReadOptions, source: ReadOptions | None) -> ReadOptions:
    """A target's labels are read as its source's are."""
    if source is None:
        return options
    changes = {
        "label_type": "string" if source.label_type == "string" else options.label_type,
        "label_kind": source.label_kind,
        "missing_labels": options.missing_labels + source.missing_labels,
    }
    return options.model_copy(update=changes)


def _tag_columns(table: Table, label: str) -> list[str]:
    """A label that is a list in JSON has become the columns `label.0`, `label.1` and so on."""
    if table.find(label):
        return []
    names: list[str] = []
    while name := table.find(f"{label}.{len(names)}"):
        names.append(name)
    return names


def _role_column(table: Table, role: Role, options: ReadOptions, inherited: ReadOptions) -> str | None:
    """A column that the upload names must be there. One that only its source names may be missing."""
    if name := role.column(options):
        return table.require(name, f"the {role.field}")
    name = role.column(inherited)
    return table.find(name) if name else None


def _read_role(dataset: Dataset, table: Table, role: Role, inherited: ReadOptions) -> None:
    name = _role_column(table, role, dataset.options, inherited)
    if name is None:
        return
    values, warnings = role.read(table.column(name))
    role.assign(dataset, values)
    dataset.roles[name] = Column(name=name, type=role.name)
    if role.column(dataset.options) or role.warns_if_inherited:
        dataset.warnings += warnings


def _id_warnings(dataset: Dataset, table: Table, inherited: ReadOptions) -> list[Notice]:
    """Warns of what would spoil a join of the predictions with the user's own table."""
    if name := _role_column(table, ID, dataset.options, inherited):
        ids, _ = ID.read(table.column(name))
        message = f"Some ids in {name!r} stand more than once."
        return [Notice(code="duplicate_ids", message=message)] if ids.n_unique() < table.rows else []
    name = table.find("id")
    if name is None or name in dataset.roles:
        return []
    cells = table.cells(name)
    if is_nested(cells.dtype) or cells.cast(pl.String).equals(row_positions(table.rows)):
        return []
    message = (
        f"The `id` in the predictions and weights is each row's position from 0, and not the column {name!r}. "
        f"To join on that column, send id_column={name}."
    )
    return [Notice(code="own_id_column", message=message)]


def _read_label_column(dataset: Dataset, table: Table, source: ReadOptions | None) -> None:
    options = label_options(dataset.options, source)
    wanted = label_column(options, source)
    if not options.label_column and (not table.find(wanted) or table.find(wanted) in dataset.roles):
        return
    name = table.require(wanted, "the label_column")
    labels, warnings = read_labels(_label_cells(table, name), options)
    if options.label_kind == "number":
        labels, warnings = read_number_labels(table, name, labels, is_source=source is None)
    dataset.set_labels(labels, warnings)
    dataset.roles[name] = Column(name=name, type="label", missing=labels.null_count())


def _label_cells(table: Table, name: str) -> pl.Series:
    """A list of tags becomes one label, such as `a;b`."""
    cells = table.cells(name)
    if isinstance(cells.dtype, pl.List) and not is_nested(cells.head(0).explode().dtype):
        return cells.cast(pl.List(pl.String)).list.join(";")
    return table.column(name)
