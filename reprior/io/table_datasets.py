"""Make a table a dataset: read its labels and its role columns, and set them apart from the features."""

from reprior.core.errors import InvalidInputError, Notice
from reprior.core.read_options import ReadOptions
from reprior.io.columns import IGNORED_BY_USER, PART_OF_LABEL, Column
from reprior.io.dataset import Dataset
from reprior.io.label_columns import (
    label_column,
    label_options,
    read_label_column,
    read_rater_columns,
    with_list_joined,
)
from reprior.io.labels.label_studio import BOOKKEEPING
from reprior.io.roles import ID, ROLES, Role, row_positions
from reprior.io.table import Table, is_nested


def dataset_from_table(table: Table, options: ReadOptions, source: ReadOptions | None) -> Dataset:
    """`source` is given for a target, which takes its source's label and role columns too, where it has them."""
    if not table.rows:
        raise InvalidInputError("no_rows", "The table has no rows.")
    inherited = source or ReadOptions()
    table.decimal = options.decimal
    table.source_decimal = inherited.decimal
    list_parts = []
    for name in _label_like_columns(options, source):
        table, parts = with_list_joined(table, name, label_options(options, source))
        list_parts += parts
    dataset = Dataset(options.kind or "table", table, options, warnings=list(table.warnings))
    for name in list_parts:
        dataset.roles[name] = Column(name=name, type="ignored", reason=PART_OF_LABEL)
    if table.find("annotation_id") and table.find("annotator"):
        for name in filter(None, map(table.find, set(BOOKKEEPING).difference(options.column_types))):
            dataset.roles[name] = Column(name=name, type="ignored", reason="it is Label Studio's record of the work")
    for wanted in options.ignore_columns:
        name = table.require(wanted, "in ignore_columns")
        dataset.roles[name] = Column(name=name, type="ignored", reason=IGNORED_BY_USER)
    for role in ROLES:
        _read_role(dataset, table, role, inherited)
    for name in _listed_columns(table, "judge_columns", options, inherited):
        dataset.roles[name] = Column(name=name, type="judge")
    for name in _listed_columns(table, "prediction_column", options, inherited):
        dataset.roles[name] = Column(name=name, type="prediction")
    raters = [] if options.label_column else _listed_columns(table, "rater_columns", options, inherited)
    if raters:
        read_rater_columns(dataset, table, raters, source)
    else:
        read_label_column(dataset, table, source)
    _require_judges(dataset, table)
    _settle_ids(dataset, table, inherited)
    return dataset


def _label_like_columns(options: ReadOptions, source: ReadOptions | None) -> list[str]:
    """Those that may hold a list of tags."""
    names = [label_column(options, source)]
    if options.label_kind == "tags":
        names += [*options.rater_columns, *options.judge_columns, *_as_list(options.prediction_column)]
    return names


def _as_list(names: list[str] | str | None) -> list[str]:
    return [names] if isinstance(names, str) else names or []


def _listed_columns(table: Table, field: str, options: ReadOptions, inherited: ReadOptions) -> list[str]:
    """Columns that the upload names must be there. Those that only its source names may be missing."""
    if named := _as_list(getattr(options, field)):
        return list(dict.fromkeys(table.require(name, f"in {field}") for name in named))
    return list(filter(None, map(table.find, _as_list(getattr(inherited, field)))))


def _require_judges(dataset: Dataset, table: Table) -> None:
    """A model's answers must not pass for labels, since an audit would then only confirm that model."""
    options = dataset.options
    for name in map(table.find, [*options.judge_columns, *_as_list(options.prediction_column)]):
        if name and dataset.roles[name].type in ("label", "rater"):
            raise InvalidInputError(
                "invalid_options", f"The column {name!r} is named as a judge and as labels. It can only be one of them."
            )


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
    values, warnings = role.read(table, name)
    role.assign(dataset, values)
    dataset.roles[name] = Column(name=name, type=role.name)
    if role.column(dataset.options) or role.warns_if_inherited:
        dataset.warnings += warnings


def _settle_ids(dataset: Dataset, table: Table, inherited: ReadOptions) -> None:
    """A column `id` that has no other use names the rows, so that predictions join the user's own table."""
    options = dataset.options
    if dataset.ids is not None:
        if dataset.ids.n_unique() < table.rows:
            name = _role_column(table, ID, options, inherited)
            message = f"Some ids in {name!r} stand more than once."
            dataset.warnings.append(Notice(code="duplicate_ids", message=message))
        return
    name = table.find("id")
    is_taken = name in dataset.roles or name in map(table.find, [*options.column_types, *options.score_columns])
    if name is None or is_taken or options.id_column == "" or is_nested(table.cells(name).dtype):
        return
    ids, _ = ID.read(table, name)
    if ids.equals(row_positions(table.rows)):
        return
    if ids.n_unique() == table.rows and "" not in ids:
        dataset.ids = ids
        dataset.roles[name] = Column(name=name, type="id")
        message = f"Column {name!r} names the rows in the predictions and is no feature, as with id_column={name}."
        dataset.warnings.append(Notice(code="id_column", message=message))
        return
    message = (
        f"The column {name!r} has repeats or gaps, so it is not the `id` in the predictions and weights. "
        f"To use it all the same, send id_column={name}."
    )
    dataset.warnings.append(Notice(code="own_id_column", message=message))
