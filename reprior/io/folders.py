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
    for level in zip(*folders, strict=False):
        if len(set(level)) > 1:
            break
        depth += 1
    return depth


def label_by_folder(dataset: Dataset, paths: list[str]) -> None:
    """The class is the first level at which the paths part, unless that only parts train/ from test/."""
    folders = [path.split("/")[:-1] for path in paths]
    depth = outer_depth(folders)
    folders = [parts[depth:] for parts in folders]
    top_names = sorted({parts[0] for parts in folders if parts})
    if len(top_names) > 1 and all(map(_SPLIT.fullmatch, top_names)):
        folders = _below_splits(folders)
        message = (
            f"The folders {quoted(top_names)} are taken for splits, not classes. Their pictures are read as one set."
        )
        dataset.warnings.append(Notice(code="nested_folders", message=message))
    elif _inner_names_recur(folders):
        message = (
            f"The classes are the folders {quoted(top_names)}, but the same names recur inside them. "
            "If the inner ones are the classes, pack one outer folder alone, or give the labels in `metadata`."
        )
        dataset.warnings.append(Notice(code="nested_folders", message=message))
    if any(folders):
        classes = pl.Series([parts[0] if parts else None for parts in folders])
        dataset.set_labels(*read_labels(classes, dataset.options))


def _below_splits(folders: list[list[str]]) -> list[list[str]]:
    inner = [list(dropwhile(_SPLIT.fullmatch, parts)) for parts in folders]
    depth = outer_depth([parts for parts in inner if parts])
    return [parts[depth:] for parts in inner]


def _inner_names_recur(folders: list[list[str]]) -> bool:
    """Whether two folders hold a folder of the same name, as in day/cat and night/cat."""
    pairs = {(parts[0], parts[1]) for parts in folders if len(parts) > 1}
    return len({inner for _, inner in pairs}) < len(pairs)
