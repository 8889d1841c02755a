"""Find an archive's pictures by the names that a table has for them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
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
    name, dot, suffix = (path := _ADDED.sub("", unquote(path))).rpartition(".")
    return name if dot + suffix.lower() in SUFFIXES else path


# How the archive's paths and a table's cells are compared, from the strictest: as they are, with no .jpg in the cells,
# and without all that a tool may have added or changed.
SPELLINGS: list[tuple[Callable[[str], str], Callable[[str], str]]] = [
    (str, str),
    (lambda path: path.rpartition(".")[0], str),
    (_original_name, _original_name),
]


class PathIndex:
    """Finds pictures by the ends of their paths, since a table may give more outer folders or fewer."""

    def __init__(self, paths: list[str], spell_path: Callable[[str], str], spell_cell: Callable[[str], str]) -> None:
        self._spell_cell = spell_cell
        self._ignore_case = len({path.casefold() for path in paths}) == len(paths)
        self._paths = [self._parts(spell_path(path)) for path in paths]
        self._outer = outer_depth([parts[:-1] for parts in self._paths])
        self._by_end: dict[Parts, list[int]] = defaultdict(list)
        for picture, parts in enumerate(self._paths):
            for start in range(len(parts)):
                self._by_end[parts[start:]].append(picture)

    def match(self, cells: Iterable[str | None]) -> list[list[int]]:
        """The pictures that each cell could mean."""
        found = [self._longest_end(self._parts(self._spell_cell(cell or ""))) for cell in cells]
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


def path_column(table: Table, paths: list[str]) -> tuple[str, PathIndex]:
    """The column `path`, or else the one that names the most pictures, in the strictest spelling that finds any."""
    names = [name] if (name := table.find("path")) else [n for n in table.names if not INDEX_NAME.fullmatch(n)]
    cells = {
        name: as_text(table.column(name)).unique(maintain_order=True)
        for name in names
        if table.position(name) not in table.nested
    }
    for spelling in SPELLINGS:
        index = PathIndex(paths, *spelling)
        # A table may describe far more pictures than the archive holds, so every row counts.
        matches = {name: [pictures[:2] for pictures in index.match(own) if pictures] for name, own in cells.items()}
        if most := max(map(len, matches.values()), default=0):
            best = [name for name in cells if len(matches[name]) == most]
            clear = [name for name in best if all(len(pictures) == 1 for pictures in matches[name])] or best[:1]
            if any(matches[name] != matches[clear[0]] for name in clear):
                raise InvalidInputError(
                    "path_column", f"The columns {quoted(clear)} all name pictures. Call the right one `path`."
                )
            return clear[0], index
    likeliest = max(cells.values(), key=len, default=pl.Series())
    raise InvalidInputError(
        "path_column",
        f"None of the columns {quoted(names)} names a picture in the archive. The table has {quoted(likeliest[:2])}, "
        f"and the archive {quoted(paths, 2)}. Give the archive's paths in a column `path`.",
    )
