"""ARFF, as Weka and OpenML write it."""

import re
from collections.abc import Iterator
from pathlib import Path

import arff

from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.formats.text_files import open_text
from reprior.io.table import Table, cell_text, table_from_rows

ARFF_BEGINNING = re.compile(rb"(?i)(\s*+%[^\n]*+\n)*+\s*+@relation\s")
# The library knows no dates. As text they are read like any other file's.
_DATE_ATTRIBUTE = re.compile(r"""(?i)^(\s*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)date\b.*""")


def read_arff(path: Path, options: ReadOptions, settings: Settings) -> Table:
    with open_text(path) as file:
        lines = (_DATE_ATTRIBUTE.sub(r"\1string", line.strip()) for line in file)
        content = arff.load(lines, return_type=arff.DENSE_GEN)
        names = [name for name, _ in content["attributes"]]

        def rows() -> Iterator[list[str]]:
            for number, row in enumerate(content["data"], 1):
                settings.enforce_shape(number, len(names))
                yield list(map(_text, row))

        return table_from_rows(names, rows())


def _text(value: object) -> str:
    """The library makes every number a float, and an id must come back as it was written."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    return cell_text(value)
