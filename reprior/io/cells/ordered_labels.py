"""Read labels as numbers, or as grades in an order."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.ordered import LabelScale
from reprior.io.cells.categories import in_reading_order, numbers_of
from reprior.io.cells.labels import USE_MISSING_LABELS, missing_label_warnings, respellings
from reprior.io.cells.markers import HUGE, markers_in, quoted_markers
from reprior.io.cells.numbers import read_numbers
from reprior.io.number_text import parse_floats
from reprior.io.table import Table
from reprior.numerics.bins import bin_edges, bin_names, bin_of

# The smooth estimate's time grows with the cube of this.
MOST_GRADES = 200
# More classes than this, with uneven gaps between their numbers, are likely measurements.
MANY_CLASSES = 20
USE_NUMBER = "If the label is a number, such as a price, upload the file with label_kind=number."


def read_number_labels(table: Table, name: str, written: pl.Series, is_source: bool) -> tuple[pl.Series, list[Notice]]:
    """`written` is the column as text, null where `missing_labels` or an empty cell say that there is no label.

    A word among a target's labels must not keep its rows from being predicted, so there it only counts as no label.
    """
    numbers = read_numbers(table, name)
    is_huge = (numbers.values.abs() >= HUGE).fill_null(False)
    is_stray = (numbers.stray | is_huge) & written.is_not_null()
    warnings = []
    if is_stray.any():
        row = is_stray.arg_true()[0]
        finding = (
            f"{is_stray.sum()} labels are not numbers, the first being {quoted([written[row]])} in data row {row + 1}."
        )
        if is_source:
            raise InvalidInputError("not_a_number", f"With label_kind=number: {finding} {USE_MISSING_LABELS}")
        warnings.append(Notice(code="stray_values", message=f"{finding} They count as missing."))
    values = numbers.values.set(is_stray | written.is_null(), None)
    markers = markers_in(values.to_numpy())
    if len(markers):
        finding = f"The labels {quoted_markers(markers)} lie far from the others, and are read as numbers."
        warnings.append(Notice(code="marker_among_labels", message=f"{finding} {USE_MISSING_LABELS}"))
    return values, warnings + missing_label_warnings(values)


def bin_counts(values: pl.Series) -> dict[str, int]:
    known = values.drop_nulls().to_numpy()
    edges = bin_edges(known)
    return dict(zip(bin_names(edges), np.bincount(bin_of(known, edges)).tolist(), strict=True))


def grade_order(classes: Collection[str], class_order: Sequence[str]) -> tuple[list[str], list[Notice]]:
    """The grades from lowest to highest, in the labels' own spelling. Grades that are numbers need no `class_order`."""
    count = len(class_order or classes)
    if count > MOST_GRADES:
        raise InvalidInputError(
            "bad_class_order", f"An order has at most {MOST_GRADES} grades, not {count:,}. {USE_NUMBER}"
        )
    if not class_order:
        if order := in_number_order(classes):
            return order, []
        raise InvalidInputError(
            "bad_class_order",
            f"label_kind=ordinal needs a class_order, from lowest to highest: {quoted(classes)} are no numbers.",
        )
    order = respelled_order(class_order, classes)
    if repeated := [name for name, times in Counter(order).items() if times > 1]:
        raise InvalidInputError("bad_class_order", f"class_order names {quoted(repeated)} twice. Name each class once.")
    require_ordered(classes, order)
    absent = [name for name in order if name not in classes]
    message = f"No row has the grades {quoted(absent)}. They keep their places, and are taken to be absent."
    return order, [Notice(code="grades_without_rows", message=message)] if absent else []


def respelled_order(order: Sequence[str], classes: Collection[str]) -> list[str]:
    spellings = respellings(order, classes)
    return [spellings.get(name) or name for name in order]


def require_ordered(classes: Collection[str], order: Sequence[str]) -> None:
    if left_out := [name for name in classes if name not in order]:
        raise InvalidInputError(
            "bad_class_order",
            f"class_order leaves out the classes {quoted(left_out)}. Give each its place, or put it in missing_labels.",
        )


def in_number_order(classes: Collection[str]) -> list[str]:
    """It is empty unless all the classes are numbers."""
    numbers = numbers_of(classes)
    return sorted(numbers, key=numbers.__getitem__)


def in_class_order(classes: Collection[str], order: Sequence[str] | None) -> list[str]:
    """The classes that the order does not name come last, in reading order."""
    order = order or ()
    return [name for name in order if name in classes] + in_reading_order(set(classes).difference(order))


def grade_scale(classes: list[str], order: list[str]) -> LabelScale:
    """Grades that are rising numbers keep their values. Any others count by rank."""
    numbers = list(numbers_of(order).values())
    own_values = numbers if (np.diff(numbers) > 0).all() else []
    values = own_values or list(range(len(order)))
    return LabelScale(
        kind="ordinal",
        positions=[values[order.index(name)] for name in classes],
        grades=order,
        grade_values=own_values,
        lowest=values[0],
        highest=values[-1],
        is_signed=values[0] < 0,
    )


def measurement_warnings(classes: Collection[str]) -> list[Notice]:
    if not _are_measurements(np.array(list(numbers_of(classes).values()))):
        return []
    message = f"The labels are {len(classes):,} different numbers, and each is read as a class. {USE_NUMBER}"
    return [Notice(code="numbers_as_classes", message=message)]


def are_too_many_measurements(labels: pl.Series, most_classes: int) -> bool:
    values = parse_floats(labels.drop_nulls().unique())
    return not values.has_nulls() and len(values) > most_classes and _are_measurements(values.to_numpy())


def _are_measurements(distinct: np.ndarray) -> bool:
    if len(distinct) <= MANY_CLASSES:
        return False
    # Classes that are numbered have whole numbers with few gaps.
    are_numbered = (distinct == distinct.round()).all() and np.ptp(distinct) < 2 * len(distinct)
    return not are_numbered
