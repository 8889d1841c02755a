"""Labels that hold any number of classes. Each is kept as one text, such as `billing;refund`, or `-` for none."""

import re
from collections import Counter
from typing import Any

import polars as pl

from reprior.io.cells.categories import canonical, in_reading_order
from reprior.io.table import cell_text

NO_TAGS = "-"
# A list, a tuple or a set, as JSON or Python prints it.
_PRINTED_LIST = re.compile(r"\[(.*)\]|\{(.*)\}|\((['\"].*|)\)|set\(()\)", re.DOTALL)
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")


def tags_text(value: Any) -> str | None:
    """From a list, or from text as people write it. None for an empty cell, which is no label."""
    if not isinstance(value, list):
        text = cell_text(value).strip()
        if not text:
            return None
        value = _listed(text)
    tags = {canonical(tag.strip()) for each in value for tag in cell_text(each).split(";")}
    return ";".join(in_reading_order(tags - {"", NO_TAGS, f"'{NO_TAGS}"})) or NO_TAGS


def tags_in(label: str) -> list[str]:
    """Of a label that `tags_text` gave."""
    return [] if label == NO_TAGS else label.split(";")


def tag_counts(labels: pl.Series) -> dict[str, int]:
    counts = Counter[str]()
    for label, count in labels.alias("label").drop_nulls().value_counts().iter_rows():
        counts.update(dict.fromkeys(tags_in(label), count))
    return dict(counts)


def _listed(text: str) -> list[str]:
    printed = _PRINTED_LIST.fullmatch(text)
    if printed is None:
        return [text]
    inside = "".join(printed.groups(""))
    if inside.lstrip().startswith(("'", '"')):
        return [single or double for single, double in _QUOTED.findall(inside)]
    return inside.split(",")
