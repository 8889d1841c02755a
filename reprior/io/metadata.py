"""A table of labels, groups and segments: about an archive's pictures by their paths, or an array's rows in order."""

import polars as pl

from reprior.core.errors import InvalidInputError, Notice, TooLargeError, quoted
from reprior.core.read_options import ReadOptions
from reprior.io.cells.categories import as_text, read_categories
from reprior.io.columns import INDEX_NAME
from reprior.io.dataset import Dataset
from reprior.io.label_columns import label_column
from reprior.io.picture_paths import path_column
from reprior.io.roles import ROLES
from reprior.io.table import Table, table_from_frame
from reprior.io.table_datasets import dataset_from_table

# These speak of the folders' labels, and go when a label column replaces those.
FOLDER_WARNINGS = ("nested_folders", "labels_merged")
# What Roboflow calls the column for pictures with no class.
NO_CLASS = "Unlabeled"


def attach_metadata(dataset: Dataset, table: Table, source: ReadOptions | None) -> None:
    """A label column replaces the folders' labels, and a role's column the values that the dataset had."""
    paths = dataset.row_ids
    if dataset.kind == "images":
        rows, warnings = _row_of_each_picture(table, paths.to_list())
    else:
        rows = _rows_in_order(table, len(dataset))
        warnings = []
    label = label_column(dataset.options, source)
    if (
        dataset.labels is None
        and not (dataset.options.label_column or dataset.options.rater_columns)
        and not table.find(label)
    ):
        table = _with_one_hot_label(table, label)
    dataset.metadata = Table(table.names, len(paths), lambda position: table.load(position).gather(rows))
    described = dataset_from_table(dataset.metadata, dataset.options, source)
    if described.ids is not None:
        # A picture that the table gives no id keeps its path.
        described.ids = described.ids.zip_with(described.ids != "", paths)
    for role in ROLES:
        if role.values(described) is not None:
            role.assign(dataset, role.values(described))
    dataset.metadata = described.table
    dataset.metadata_roles = described.roles
    dataset.ratings = described.ratings
    if any(column.type in ("label", "rater") for column in described.roles.values()):
        dataset.warnings = [notice for notice in dataset.warnings if notice.code not in FOLDER_WARNINGS]
        warnings += _disagreement_warnings(paths, dataset.labels, described.labels)
        dataset.labels = described.labels
    dataset.warnings += table.warnings + warnings + described.warnings


def attach_packed_metadata(dataset: Dataset, source: ReadOptions | None) -> None:
    """A packed file with a usual name may be about something else, and must not keep the pictures from being read."""
    try:
        frames = [_packed_frame(name, read(), dataset.row_ids) for name, read in dataset.packed_tables.items()]
        attach_metadata(dataset, table_from_frame(pl.concat(frames, how="diagonal")), source)
    except TooLargeError:
        raise
    except InvalidInputError as error:
        message = f"{quoted(dataset.packed_tables, 4)} gave no labels: {error.message}"
        dataset.warnings.append(Notice(code="files_skipped", message=message))


def _packed_frame(name: str, table: Table | Dataset, paths: pl.Series) -> pl.DataFrame:
    """A packed table speaks of the pictures in its own folder and below. The frame has their whole paths."""
    if not isinstance(table, Table):
        raise InvalidInputError("kind_mismatch", f"{name!r} is no table.")
    folder = name[: name.rfind("/") + 1]
    own_paths = paths.filter(paths.str.starts_with(folder))
    rows, _ = _row_of_each_picture(table, own_paths.str.strip_prefix(folder).to_list())
    columns = {column: table.column(column).cast(pl.String).gather(rows) for column in table.flat_names}
    columns[table.find("path") or "path"] = own_paths
    return pl.DataFrame(columns).filter(rows.is_not_null())


def _rows_in_order(table: Table, rows: int) -> pl.Series:
    if table.rows != rows:
        raise InvalidInputError("shape_mismatch", f"It has {table.rows} rows, and needs one for each of {rows}.")
    return pl.int_range(rows, eager=True)


def _with_one_hot_label(table: Table, label: str) -> Table:
    """Adds a label if the table has a column of 0 and 1 for each class, and most rows have a single 1."""
    is_member = {}
    for name in table.flat_names:
        cells = read_categories(table.column(name))
        if cells.is_in(["0", "1", "false", "true"]).all():
            is_member[name] = cells.is_in(["1", "true"])
    if len(is_member) < 2:
        return table
    name_or_null = [pl.when(is_one).then(pl.lit(name)) for name, is_one in is_member.items()]
    classes = pl.select(pl.concat_list(name_or_null).list.drop_nulls()).to_series()
    if (classes.list.len() == 1).sum() < 0.7 * table.rows:
        return table
    labels = classes.list.join(";").replace(NO_CLASS, None)
    message = f"The labels come from the one-hot columns {quoted(is_member)}. label_column overrides that."
    warnings = [*table.warnings, Notice(code="one_hot_labels", message=message)]
    return table.extended([label], lambda _: labels, warnings=warnings)


def _row_of_each_picture(table: Table, paths: list[str]) -> tuple[pl.Series, list[Notice]]:
    """It is null for a picture that no row names."""
    name, index = path_column(table, paths)
    cells = as_text(table.column(name)).fill_null("").to_list()
    row_of: dict[int, int] = {}
    unmatched = []
    repeats = []
    for row, pictures in enumerate(index.match(cells)):
        if len(pictures) > 1:
            candidates = quoted([paths[picture] for picture in pictures], 3)
            raise InvalidInputError(
                "ambiguous_path", f"Data row {row + 1}: {cells[row]!r} could be {candidates}. Give its folder too."
            )
        if not pictures:
            unmatched.append(cells[row])
        elif pictures[0] in row_of:
            repeats.append((row_of[pictures[0]], row))
        else:
            row_of[pictures[0]] = row
    _check_repeats_agree(table, name, repeats)
    without_row = [path for picture, path in enumerate(paths) if picture not in row_of]
    warnings = [
        *_path_warnings("pictures_without_row", "pictures have no row", without_row),
        *_path_warnings("rows_without_picture", "rows name no picture of the archive", unmatched),
        *_path_warnings("repeated_paths", "rows repeat an earlier row", [cells[row] for _, row in repeats]),
    ]
    return pl.Series([row_of.get(picture) for picture in range(len(paths))], dtype=pl.Int64), warnings


def _path_warnings(code: str, finding: str, paths: list[str]) -> list[Notice]:
    return [Notice(code=code, message=f"In `metadata`, {len(paths)} {finding}: {quoted(paths, 4)}.")] if paths else []


def _check_repeats_agree(table: Table, path_name: str, repeats: list[tuple[int, int]]) -> None:
    """Each of `repeats` is a pair of rows that name one picture."""
    if not repeats:
        return
    first_rows = [first for first, _ in repeats]
    later_rows = [later for _, later in repeats]
    for name in table.names:
        if name == path_name or INDEX_NAME.fullmatch(name):
            continue
        cells = read_categories(table.column(name), keep_zeros=True)
        differs = cells.gather(first_rows).ne_missing(cells.gather(later_rows))
        if differs.any():
            first, later = repeats[differs.arg_true()[0]]
            raise InvalidInputError(
                "repeated_paths",
                f"Data rows {first + 1} and {later + 1} both describe {table.column(path_name)[first]!r}, "
                f"and differ in {name!r}. Keep one row for each picture.",
            )


def _disagreement_warnings(paths: pl.Series, folders: pl.Series | None, labels: pl.Series | None) -> list[Notice]:
    if folders is None or labels is None or labels.dtype != pl.String:
        return []
    folders = folders.str.to_lowercase()
    labels = labels.str.to_lowercase()
    # Folders that share no name with the labels are something else, such as cameras.
    if set(folders.drop_nulls()).isdisjoint(labels):
        return []
    differing = paths.filter(folders != labels)
    message = (
        f"{len(differing)} pictures lie in another folder than their label in `metadata`, which counts: "
        f"{quoted(differing, 4)}."
    )
    return [Notice(code="labels_disagree", message=message)] if len(differing) else []
