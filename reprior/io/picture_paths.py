"""Find an archive's pictures by the names that a table has for them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from reprior.core.errors import InvalidInputError, quoted
from reprior.io.cells.categories import as_text
from reprior.io.columns import INDEX_NAME
from reprior.io.folders import outer_depth, tidy_path
from reprior.io.pictures import SUFFIXES
from reprior.io.table import Table

Parts = tuple[str, ...]
# What tools add to a file's name: Label Studio in front, Roboflow behind, and a download link after it.
_ADDED = re.compile(
    r"(?i)(?:^|(?<=/))[0-9a-f]{8}-(?=[^/]+$)|[_.](jpe?g|png|bmp|webp|tiff?)\.rf\.\w+(?=\.\w+$)|^.*[?&]d=|\?.*$"
)


def _original_name(path: str) -> str:
    path = _ADDED.sub("", unquote(path))
    name, dot, suffix = path.rpartition(".")
    return name if dot + suffix.lower() in SUFFIXES else path


# How the archive's paths and a table's cells are compared, from the strictest: as they are, with no .jpg in the cells,
# and without all that a tool may have added or changed.
SPELLINGS: list[tuple[Callable[[str], str], Callable[[str], str]]] = [
    (str, str),
    (lambda path: path.rpartition(".")[0], str),
    (_original_name, _original_name),
]


class _Match(NamedTuple):
    pictures: list[int]
    # How many of the pictures' outer folders the cell leaves out.
    omitted_folders: int
    # Whether the pictures' paths end with all of the cell, and not only with its last parts.
    is_whole: bool


class PathIndex:
    """Finds pictures by the ends of their paths, since a table may give more outer folders or fewer."""

    def __init__(self, paths: list[str], spell_path: Callable[[str], str], spell_cell: Callable[[str], str]) -> None:
        self._spell_cell = spell_cell
        self._ignore_case = len({path.casefold() for path in paths}) == len(paths)
        self._paths = [self._parts(spell_path(path)) for path in paths]
        self._outer_depth = outer_depth([parts[:-1] for parts in self._paths])
        self._by_end: dict[Parts, list[int]] = defaultdict(list)
        for picture, parts in enumerate(self._paths):
            for start in range(len(parts)):
                self._by_end[parts[start:]].append(picture)

    def match(self, cells: Iterable[str | None]) -> list[list[int]]:
        """The pictures that each cell could mean."""
        matches = [self._longest_end(self._parts(self._spell_cell(cell or ""))) for cell in cells]
        # Where some rows name the archive's outer folder, as in train/1.jpg, test/2.jpg is another picture.
        fewest_omitted = min((match.omitted_folders for match in matches if match.pictures), default=0)
        may_omit = min(fewest_omitted, self._outer_depth)
        return [match.pictures if match.is_whole or match.omitted_folders <= may_omit else [] for match in matches]

    def _parts(self, path: str) -> Parts:
        return tidy_path(path.casefold() if self._ignore_case else path).parts

    def _longest_end(self, parts: Parts) -> _Match:
        """The pictures whose paths share the longest end with a cell."""
        for start in range(len(parts)):
            end = parts[start:]
            omitted = {picture: len(self._paths[picture]) - len(end) for picture in self._by_end.get(end, ())}
            if omitted:
                # `1.png` means the one at the top of the archive, even if a deeper folder has another.
                at_the_top = [picture for picture in omitted if omitted[picture] <= self._outer_depth]
                pictures = at_the_top if len(at_the_top) == 1 else list(omitted)
                return _Match(pictures, omitted[pictures[0]], is_whole=start == 0)
        return _Match([], 0, is_whole=False)


def path_column(table: Table, paths: list[str]) -> tuple[str, PathIndex]:
    """The column `path`, or else the one that names the most pictures, in the strictest spelling that finds any."""
    named = table.find("path")
    names = [named] if named else [name for name in table.names if not INDEX_NAME.fullmatch(name)]
    flat_names = set(table.flat_names)
    # A table may describe far more pictures than the archive holds, so a sample of its rows would not do.
    columns = {name: as_text(table.column(name)).unique(maintain_order=True) for name in names if name in flat_names}
    for spelling in SPELLINGS:
        index = PathIndex(paths, *spelling)
        if best := _best_column(index, columns):
            return best, index
    likeliest = max(columns.values(), key=len, default=pl.Series())
    raise InvalidInputError(
        "path_column",
        f"None of the columns {quoted(names)} names a picture in the archive. The table has {quoted(likeliest[:2])}, "
        f"and the archive {quoted(paths, 2)}. Give the archive's paths in a column `path`.",
    )


def _best_column(index: PathIndex, columns: dict[str, pl.Series]) -> str | None:
    """Among those that name the most pictures, one whose cells each mean a single picture is preferred."""
    # Two pictures are enough to show that a cell is ambiguous.
    matches = {name: [pictures[:2] for pictures in index.match(cells) if pictures] for name, cells in columns.items()}
    most = max(map(len, matches.values()), default=0)
    if not most:
        return None
    best = [name for name in columns if len(matches[name]) == most]
    unambiguous = [name for name in best if all(len(pictures) == 1 for pictures in matches[name])]
    if not unambiguous:
        return best[0]
    if any(matches[name] != matches[unambiguous[0]] for name in unambiguous):
        raise InvalidInputError(
            "path_column", f"The columns {quoted(unambiguous)} all name pictures. Call the right one `path`."
        )
    return unambiguous[0]
