"""Columns that are the label under another name, from which a model would learn nothing else."""

from collections import defaultdict

import numpy as np
import polars as pl

from reprior.core.errors import Notice
from reprior.io.cells.categories import as_text
from reprior.io.columns import Column, Described
from reprior.io.labels.spellings import spelling_key
from reprior.io.table import name_key

LABEL_COPY = "it is the label under another name"
# With fewer rows for each class, an honest column could match the labels by chance.
ROWS_PER_CLASS = 10
FEWEST_NUMBERS = 20
# A copy may have a few spellings of each class, and a few gaps. One that is verbatim may have more.
LEAST_FILLED = 0.9
MOST_SPELLINGS = 4
# A price in another currency, rounded, correlates with the price at least this much.
LEAST_CORRELATION = 1 - 1e-8


def copies_classes(name: str, cells: pl.Series, labels: pl.Series) -> bool:
    """Whether each class has a value of its own, with no exception; or the column is named for a class and marks it."""
    classes = labels.drop_nulls().n_unique()
    if not 2 <= classes <= labels.count() / ROWS_PER_CLASS or cells.n_unique() > MOST_SPELLINGS * classes:
        return False
    pairs = pl.DataFrame({"value": as_text(cells), "label": labels}).drop_nulls("label")
    filled = pairs.drop_nulls()
    is_verbatim = len(filled) >= ROWS_PER_CLASS * classes and filled["value"].equals(filled["label"])
    if (is_verbatim or len(filled) >= LEAST_FILLED * len(pairs)) and filled["label"].n_unique() == classes:
        pairs = filled
    key_of: dict[str, str | None] = {}
    for value, label in pairs.unique().iter_rows():
        key = value and spelling_key(value)
        if key_of.setdefault(label, key) != key:
            return False
    classes_of = defaultdict(list)
    for label, key in key_of.items():
        classes_of[key].append(label)
    if len(classes_of) == classes:
        return True
    return len(classes_of) == 2 and any(len(own) == 1 and _is_named_for(name, own[0]) for own in classes_of.values())


def _is_named_for(column: str, label: str) -> bool:
    """As get_dummies names its columns: `cat` or `species_cat`."""
    return f"_{name_key(column)}".replace(" ", "_").endswith(f"_{name_key(label)}".replace(" ", "_"))


def copies_numbers(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the column is a label that is a number, in the same unit or in another."""
    is_labelled = ~np.isnan(labels)
    is_known = is_labelled & ~np.isnan(values)
    if is_known.sum() < max(FEWEST_NUMBERS, LEAST_FILLED * is_labelled.sum()):
        return False
    pairs = np.array([values[is_known], labels[is_known]])
    with np.errstate(all="ignore"):
        return bool(abs(np.corrcoef(pairs)[0, 1]) > LEAST_CORRELATION)


def left_out_as_copy(name: str) -> Described:
    message = f"Column {name!r} is not used: {LABEL_COPY}. If it is a real input, give it its type in column_types."
    return Column(name=name, type="ignored", reason=LABEL_COPY), [Notice(code="label_copy", message=message)]
