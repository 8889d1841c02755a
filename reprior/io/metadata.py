"""A table about an archive's pictures, keyed by path: their labels, groups and segments."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.read_options import ReadOptions
from reprior.io.cells.categories import as_text, read_categories
from reprior.io.columns import INDEX_NAME
from reprior.io.dataset import Dataset
from reprior.io.formats.archives import outer_depth, tidy_path
from reprior.io.roles import dataset_from_table
from reprior.io.table import Table

Parts = tuple[str, ...]
FOLDER_WARNINGS = ("nested_folders", "labels_merged", "similar_labels", "word_among_labels", "missing_labels")


def attach_metadata(dataset: Dataset, table: Table, source: ReadOptions | None) -> None:
    """A label column replaces the folders' labels."""
    paths = dataset.row_ids
    rows, warnings = _row_of_each_picture(table, paths.to_list())
    dataset.metadata = Table(table.names, len(paths), lambda position: table.load(position).gather(rows))
    described = dataset_from_table(dataset.metadata, dataset.options, source)
    dataset.groups, dataset.domains = described.groups, described.domains
    if described.ids is not None:
        dataset.ids = described.ids.zip_with(described.ids != "", paths)
    if any(role.type == "label" for role in described.roles.values()):
        dataset.warnings = [notice for notice in dataset.warnings if notice.code not in FOLDER_WARNINGS]
        warnings += _disagreement(paths, dataset.labels, described.labels)
        dataset.labels = described.labels
    dataset.warnings += table.warnings + warnings + described.warnings


class PathIndex:
    """Finds pictures by the ends of their paths, since a table may give more outer folders or fewer."""

    def __init__(self, paths: list[str], with_suffix: bool) -> None:
        self._ignore_case = len({path.casefold() for path in paths}) == len(paths)
        self._paths = [self._parts(path if with_suffix else path.rpartition(".")[0]) for path in paths]
        self._outer = outer_depth([parts[:-1] for parts in self._paths])
        self._by_end: dict[Parts, list[int]] = defaultdict(list)
        for picture, parts in enumerate(self._paths):
            for start in range(len(parts)):
                self._by_end[parts[start:]].append(picture)

    def match(self, cells: Iterable[str | None]) -> list[list[int]]:
        """The pictures that each cell could mean."""
        found = [self._longest_end(self._parts(cell or "")) for cell in cells]
        # Where some rows name the archive's outer folder, as in train/1.jpg, test/2.jpg is another picture.
        least = min((unnamed for pictures, unnamed, _ in found if pictures), default=0)
        return [pictures if whole or unnamed <= min(least, self._outer) else [] for pictures, unnamed, whole in found]

    def _parts(self, path: str) -> Parts:
        return tidy_path(path.casefold() if self._ignore_case else path).parts

    def _longest_end(self, parts: Parts) -> tuple[list[int], int, bool]:
        """The pictures, how many of their outer folders the cell leaves out, and whether all of it was used."""
        for start in range(len(parts)):
            if pictures := self._by_end.get(end := parts[start:]):
                shallow = [i for i in pictures if len(self._paths[i]) - len(end) <= self._outer]
                pictures = shallow if len(shallow) == 1 else pictures
                return pictures, len(self._paths[pictures[0]]) - len(end), start == 0
        return [], 0, False


def _path_column(table: Table, paths: list[str]) -> tuple[str, PathIndex]:
    """The column `path`, or else the one that names the most pictures. Names with no .jpg are tried last."""
    names = [name] if (name := table.find("path")) else [n for n in table.names if not INDEX_NAME.fullmatch(n)]
    for with_suffix in (True, False):
        index, matches = PathIndex(paths, with_suffix), {}
        for name in names:
            cells = as_text(table.column(name))
            # A table may describe far more pictures than the archive holds, so every row counts.
            matches[name] = [pictures[:2] for pictures in index.match(cells.unique(maintain_order=True)) if pictures]
        if most := max(map(len, matches.values()), default=0):
            best = [name for name in names if len(matches[name]) == most]
            clear = [name for name in best if all(len(pictures) == 1 for pictures in matches[name])] or best[:1]
            if any(matches[name] != matches[clear[0]] for name in clear):
                raise InvalidInputError(
                    "path_column", f"The columns {quoted(clear)} all name pictures. Call the right one `path`."
                )
            return clear[0], index
    raise InvalidInputError(
        "path_column",
        f"None of the columns {quoted(names)} names a picture in the archive, which has {quoted(paths, 2)}. "
        "Give such paths in a column `path`.",
    )


def _row_of_each_picture(table: Table, paths: list[str]) -> tuple[pl.Series, list[Notice]]:
    name, index = _path_column(table, paths)
    cells = as_text(table.column(name)).fill_null("").to_list()
    rows: list[int | None] = [None] * len(paths)
    unused, repeats = [], []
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


def _check_repeats_agree(table: Table, path_column: str, repeats: list[tuple[int, int]]) -> None:
    if not repeats:
        return
    firsts, laters = map(list, zip(*repeats, strict=True))
    for name in table.names:
        if name != path_column and not INDEX_NAME.fullmatch(name):
            cells = read_categories(table.column(name), keep_zeros=True)
            if len(differing := cells.gather(firsts).ne_missing(cells.gather(laters)).arg_true()):
                first, later = repeats[differing[0]]
                raise InvalidInputError(
                    "repeated_paths",
                    f"Data rows {first + 1} and {later + 1} both describe {table.column(path_column)[first]!r}, "
                    f"and differ in {name!r}. Keep one row for each picture.",
                )


def _disagreement(paths: pl.Series, folders: pl.Series | None, labels: pl.Series | None) -> list[Notice]:
    """Folders that share no name with the labels are something else, such as cameras."""
    if folders is None or labels is None:
        return []
    folders, labels = folders.str.to_lowercase(), labels.str.to_lowercase()
    if set(folders.drop_nulls()).isdisjoint(labels) or (differing := paths.filter(folders != labels)).is_empty():
        return []
    message = (
        f"{len(differing)} pictures lie in another folder than their label in `metadata`, which counts: "
        f"{quoted(differing, 4)}."
    )
    return [Notice(code="labels_disagree", message=message)]
