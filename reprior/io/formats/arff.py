"""ARFF, as Weka and OpenML write it."""

import re
from collections.abc import Iterator
from pathlib import Path

import arff

from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.formats.text_files import open_text
from reprior.io.table import Table, cell_text, table_from_rows

# The group is atomic, since Debian 12's Python 3.11.2 matches a possessive one, `(...)*+`, wrongly.
ARFF_BEGINNING = re.compile(rb"(?i)(?>(\s*+%[^\n]*+\n)*)\s*+@relation\s")
_ATTRIBUTE = r"""(?i)^(@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)"""
# The library knows no dates. As text they are read like any other file's.
_DATE_ATTRIBUTE = re.compile(rf"{_ATTRIBUTE}date\b.*")
# To Weka, `integer` only means a number, but the library would cut off its decimals. A range may follow the type.
_NUMBER_ATTRIBUTE = re.compile(rf"{_ATTRIBUTE}(integer|real|numeric)\b.*")


def read_arff(path: Path, options: ReadOptions, settings: Settings) -> Table:
    with open_text(path) as file:
        content = arff.load(map(_with_plain_type, file), return_type=arff.DENSE_GEN)
        names = [name for name, _ in content["attributes"]]

        def rows() -> Iterator[list[str]]:
            for number, row in enumerate(content["data"], 1):
                settings.enforce_shape(number, len(names))
                yield list(map(_text, row))

        return table_from_rows(names, rows())


def _with_plain_type(line: str) -> str:
    return _NUMBER_ATTRIBUTE.sub(r"\1numeric", _DATE_ATTRIBUTE.sub(r"\1string", line.strip()))


def _text(value: object) -> str:
    """The library makes every number a float, and an id must come back as it was written."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    return cell_text(value)
