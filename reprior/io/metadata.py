"""A table of labels, groups and segments: about an archive's pictures by their paths, or an array's rows in order."""

import polars as pl

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.read_options import ReadOptions
from reprior.io.cells.categories import as_text, read_categories
from reprior.io.columns import INDEX_NAME
from reprior.io.dataset import Dataset
from reprior.io.picture_paths import path_column
from reprior.io.roles import dataset_from_table
from reprior.io.table import Table, table_from_frame

FOLDER_WARNINGS = ("nested_folders", "labels_merged", "similar_labels", "word_among_labels", "missing_labels")


def attach_metadata(dataset: Dataset, table: Table, source: ReadOptions | None) -> None:
    """A label column replaces the folders' labels."""
    paths = dataset.row_ids
    rows, warnings = (
        _row_of_each_picture(table, paths.to_list()) if dataset.kind == "images" else _in_order(table, dataset)
    )
    if dataset.labels is None and not (
        dataset.options.label_column or table.find((source and source.label_column) or "label")
    ):
        table = _with_one_hot_label(table, (source and source.label_column) or "label")
    dataset.metadata = Table(table.names, len(paths), lambda position: table.load(position).gather(rows))
    described = dataset_from_table(dataset.metadata, dataset.options, source)
    dataset.groups = described.groups
    dataset.domains = described.domains
    if described.ids is not None:
        dataset.ids = described.ids.zip_with(described.ids != "", paths)
    if any(role.type == "label" for role in described.roles.values()):
        dataset.warnings = [notice for notice in dataset.warnings if notice.code not in FOLDER_WARNINGS]
        warnings += _disagreement(paths, dataset.labels, described.labels)
        dataset.labels = described.labels
    dataset.warnings += table.warnings + warnings + described.warnings


def packed_metadata(dataset: Dataset) -> Table:
    """The tables that an archive holds, as one. Each speaks of the pictures in its own folder and below."""
    paths = dataset.row_ids
    frames = []
    for name, read in dataset.packed_tables.items():
        folder = name[: name.rfind("/") + 1]
        table = read()
        if not isinstance(table, Table):
            raise InvalidInputError("kind_mismatch", f"{name!r} is no table.")
        own = paths.filter(paths.str.starts_with(folder))
        rows, _ = _row_of_each_picture(table, own.str.strip_prefix(folder).to_list())
        columns = {
            n: table.column(n).cast(pl.String).gather(rows) for i, n in enumerate(table.names) if i not in table.nested
        }
        frames.append(pl.DataFrame(columns | {table.find("path") or "path": own}).filter(rows.is_not_null()))
    return table_from_frame(pl.concat(frames, how="diagonal"))


def _in_order(table: Table, dataset: Dataset) -> tuple[pl.Series, list[Notice]]:
    if table.rows != len(dataset):
        raise InvalidInputError(
            "shape_mismatch", f"It has {table.rows} rows, and needs one for each of {len(dataset)}."
        )
    return pl.int_range(table.rows, eager=True), []


def _with_one_hot_label(table: Table, label: str) -> Table:
    """From a column of 0 and 1 for each class, where most rows have a single 1."""
    cells = {name: read_categories(table.column(name)) for i, name in enumerate(table.names) if i not in table.nested}
    ones = {
        name: own.is_in(["1", "true"]) for name, own in cells.items() if own.is_in(["0", "1", "false", "true"]).all()
    }
    tags = [pl.when(own).then(pl.lit(name)) for name, own in ones.items()]
    lists = pl.select(pl.concat_list(tags).list.drop_nulls()).to_series() if len(tags) > 1 else None
    if lists is None or (lists.list.len() == 1).sum() < 0.7 * table.rows:
        return table
    message = f"The labels come from the one-hot columns {quoted(ones)}. label_column overrides that."
    labels = lists.list.join(";").replace("Unlabeled", None)  # Roboflow's name for no class.
    return table.extended(
        [label], lambda _: labels, warnings=[*table.warnings, Notice(code="one_hot_labels", message=message)]
    )


def _row_of_each_picture(table: Table, paths: list[str]) -> tuple[pl.Series, list[Notice]]:
    name, index = path_column(table, paths)
    cells = as_text(table.column(name)).fill_null("").to_list()
    rows: list[int | None] = [None] * len(paths)
    unused = []
    repeats = []
    for row, pictures in enumerate(index.match(cells)):
        if len(pictures) > 1:
            raise InvalidInputError(
                "ambiguous_path",
                f"Data row {row + 1}: {cells[row]!r} could be {quoted((paths[i] for i in pictures), 3)}. "
                "Give its folder too.",
            )
        if not pictures:
            unused.append(cells[row])
        elif (first := rows[pictures[0]]) is None:
            rows[pictures[0]] = row
        else:
            repeats.append((first, row))
    _check_repeats_agree(table, name, repeats)
    findings = {
        "pictures_without_row": ("pictures have no row", [p for p, r in zip(paths, rows, strict=True) if r is None]),
        "rows_without_picture": ("rows name no picture of the archive", unused),
        "repeated_paths": ("rows repeat an earlier row", [cells[row] for _, row in repeats]),
    }
    warnings = [
        Notice(code=code, message=f"In `metadata`, {len(names)} {what}: {quoted(names, 4)}.")
        for code, (what, names) in findings.items()
        if names
    ]
    return pl.Series(rows, dtype=pl.Int64), warnings


def _check_repeats_agree(table: Table, key: str, repeats: list[tuple[int, int]]) -> None:
    if not repeats:
        return
    firsts, laters = map(list, zip(*repeats, strict=True))
    for name in table.names:
        if name != key and not INDEX_NAME.fullmatch(name):
            cells = read_categories(table.column(name), keep_zeros=True)
            if len(differing := cells.gather(firsts).ne_missing(cells.gather(laters)).arg_true()):
                first, later = repeats[differing[0]]
                raise InvalidInputError(
                    "repeated_paths",
                    f"Data rows {first + 1} and {later + 1} both describe {table.column(key)[first]!r}, "
                    f"and differ in {name!r}. Keep one row for each picture.",
                )


def _disagreement(paths: pl.Series, folders: pl.Series | None, labels: pl.Series | None) -> list[Notice]:
    """Folders that share no name with the labels are something else, such as cameras."""
    if folders is None or labels is None or labels.dtype != pl.String:
        return []
    folders = folders.str.to_lowercase()
    labels = labels.str.to_lowercase()
    if set(folders.drop_nulls()).isdisjoint(labels) or (differing := paths.filter(folders != labels)).is_empty():
        return []
    message = (
        f"{len(differing)} pictures lie in another folder than their label in `metadata`, which counts: "
        f"{quoted(differing, 4)}."
    )
    return [Notice(code="labels_disagree", message=message)]
