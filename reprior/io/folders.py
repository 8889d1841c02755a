"""The classes that an archive's folders stand for."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import dropwhile
from pathlib import PurePosixPath

import polars as pl

from reprior.core.errors import Notice, quoted
from reprior.io.cells.labels import read_labels
from reprior.io.dataset import Dataset

_SPLIT = re.compile(
    r"(?i)(.*[\s_-])?(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval(uation)?|holdout|pred)([\s_-]?(set|data|images|\d+))?"
)


def tidy_path(name: str) -> PurePosixPath:
    """One spelling for a path from Windows, macOS or `find .`."""
    return PurePosixPath(unicodedata.normalize("NFC", name.replace("\\", "/")).lstrip("/"))


def outer_depth(folders: Sequence[Sequence[str]]) -> int:
    """How many folders, one inside the other, hold all the pictures."""
    depth = 0
    while len({tuple(parts[depth : depth + 1]) for parts in folders}) == 1 and len(folders[0]) > depth:
        depth += 1
    return depth


def label_by_folder(dataset: Dataset, paths: list[str]) -> None:
    """The class is the first level at which the paths part, unless that only parts train/ from test/."""
    folders = _below_outer([path.split("/")[:-1] for path in paths])
    firsts = sorted({parts[0] for parts in folders if parts})
    if len(firsts) > 1 and all(map(_SPLIT.fullmatch, firsts)):
        message = f"The folders {quoted(firsts)} are taken for splits, not classes. Their pictures are read as one set."
        dataset.warnings.append(Notice(code="nested_folders", message=message))
        inner = [list(dropwhile(_SPLIT.fullmatch, parts)) for parts in folders]
        level = outer_depth([parts for parts in inner if parts])
        folders = [parts[level:] for parts in inner]
    elif len({parts[1] for parts in folders if parts[1:]}) < len({(*parts[:2],) for parts in folders if parts[1:]}):
        message = (
            f"The classes are the folders {quoted(firsts)}, but the same names recur inside them. "
            "If the inner ones are the classes, pack one outer folder alone, or give the labels in `metadata`."
        )
        dataset.warnings.append(Notice(code="nested_folders", message=message))
    if any(folders):
        labels, warnings = read_labels(pl.Series([next(iter(parts), None) for parts in folders]), dataset.options)
        dataset.labels = labels if labels.count() else None
        dataset.warnings += warnings


def _below_outer(folders: list[list[str]]) -> list[list[str]]:
    level = outer_depth(folders)
    return [parts[level:] for parts in folders]
