"""Which files of an archive or a folder make up its table, and what their paths say."""

import re
from collections.abc import Callable, Collection
from pathlib import PurePosixPath
from urllib.parse import unquote

from reprior.core.errors import InvalidInputError, quoted

# Spark and Hadoop write this file beside the parts of one table.
PARTS_MARKER = "_SUCCESS"
TABLE_NAME = re.compile(r"(?i).*\.(csv|tsv|tab|jsonl?|ndjson|parquet|xlsx|arff|npz|npy|svm|libsvm|mtx|data)(\.gz)?")
_OTHER_TABLE_NAME = re.compile(r"(?i).*\.(arrows?|feather|ipc|pq|parq|orc|avro|gz|bz2|xz|zst|zip)")
# What Athena, Redshift, Hadoop and Hugging Face write beside the parts, and people's notes.
_SIDE_FILE = re.compile(
    r"(?i).*(manifest|[0-9a-f]{12}-manifest\.csv|\.metadata|\.crc|_\$folder\$|\.md)"
    r"|(manifest|schema|dataset_info|dataset_dict|state)\.json"
)
_PARTITION = re.compile(r"([^=]+)=(.*)")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_NUMBERING = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|\d+")
_SPLIT = re.compile(
    r"(?<![a-z0-9])(train(?:ing)?|test(?:ing)?|val(?:id(?:ation)?)?|dev|eval|holdout|source|target)(?![a-z])"
)


def is_partition(folder: str) -> bool:
    return _PARTITION.fullmatch(folder) is not None


def partition_values(path: str) -> dict[str, str | None]:
    """What folders such as `month=2026-03` say of every row below them."""
    pairs = [match.groups() for match in map(_PARTITION.fullmatch, path.split("/")[:-1]) if match]
    return {unquote(key): None if value in ("", _NO_VALUE) else unquote(value) for key, value in pairs}


def table_paths(paths: Collection[str], sheet: str | None) -> tuple[list[str], list[str]]:
    """The one file that is the table, or else its parts in order; and other files that their owner may miss."""
    if len(paths) == 1:
        return list(paths), []
    is_marked = any(_file_name(path) == PARTS_MARKER for path in paths)
    named = [path for path in paths if sheet in (path, _file_name(path))]
    tables = named or list(filter(TABLE_NAME.fullmatch, paths))
    if len(named) == 1 or (len(tables) == 1 and not is_marked):
        return tables, []
    files = _without_markers(paths)
    parts = named or list(filter(_may_be_part, files)) or (files if is_marked else [])
    if not parts:
        contents = f"It holds {quoted(files)}." if files else "It is empty."
        raise InvalidInputError("no_pictures", f"The archive or folder has no pictures and no table. {contents}")
    others = [] if named else sorted(set(files) - set(parts))
    of_split = [path for path in parts if sheet in _splits(path)]
    parts = of_split or parts
    # A misspelt name must not give all the files. Only a workbook has sheets of its own.
    is_misspelt = sheet and not (named or of_split) and not all(path.lower().endswith(".xlsx") for path in parts)
    if len(parts) > 1 and (is_misspelt or not _are_one_table(parts, is_marked)):
        raise InvalidInputError(
            "ambiguous_sheet",
            f"The archive or folder holds the tables {quoted(sorted(parts))}. Name one in the field `sheet`, "
            "which also takes a split such as `train` for all of its parts.",
        )
    return sorted(parts, key=_by_number), others


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _without_markers(paths: Collection[str]) -> list[str]:
    """As in Hadoop, a name that begins with `_` is no data. The folders that hold everything may have any name."""
    outer_folders = set.intersection(*(set(PurePosixPath(path).parents) for path in paths)) if paths else set()

    def is_marker(path: PurePosixPath) -> bool:
        own_names = [place.name for place in (path, *path.parents) if place not in outer_folders]
        is_private = any(name.startswith("_") and not is_partition(name) for name in own_names)
        return is_private or _SIDE_FILE.fullmatch(path.name) is not None

    return [path for path in paths if not is_marker(PurePosixPath(path))]


def _may_be_part(path: str) -> bool:
    """Hive and Athena number their parts, and give them no suffix."""
    name = _file_name(path)
    return bool(TABLE_NAME.fullmatch(name) or _OTHER_TABLE_NAME.fullmatch(name) or re.search(r"\d", name))


def _without_partitions(path: str) -> str:
    *folders, name = path.lower().split("/")
    return "/".join([*(folder for folder in folders if not is_partition(folder)), name])


def _splits(path: str) -> frozenset[str]:
    return frozenset(_SPLIT.findall(_without_partitions(path)))


def _are_one_table(parts: list[str], is_marked: bool) -> bool:
    """Parts are marked as such, or lie in partitions, or differ only in their numbers. `train` never joins `test`."""

    def all_agree(trait: Callable[[str], object]) -> bool:
        return len(set(map(trait, parts))) == 1

    are_numbered = all_agree(lambda path: _NUMBERING.sub("", _without_partitions(path)))
    are_parts = is_marked or are_numbered or all(map(partition_values, parts))
    return are_parts and all_agree(_splits)


def _by_number(path: str) -> list[str | int]:
    """So that part 2 comes before part 10."""
    pieces = re.split(r"([0-9]{1,18})", path)
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)]
