"""Read labels as numbers, or as grades in an order."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.ordered import LabelScale
from reprior.io.cells.categories import PLAIN_NUMBER, in_reading_order
from reprior.io.cells.labels import USE_MISSING_LABELS, missing_label_warnings, respellings
from reprior.io.cells.markers import HUGE, markers_in
from reprior.io.cells.numbers import read_numbers
from reprior.io.table import Table
from reprior.numerics.bins import bin_edges, bin_names, bin_of

# The smooth estimate's time grows with the cube of this.
MOST_GRADES = 200
# More classes than this, with uneven gaps between their numbers, are likely measurements.
MANY_CLASSES = 20
USE_NUMBER = "If the label is a number, such as a price, upload the file with label_kind=number."
READ_AS_NUMBER = Notice(
    code="labels_read_as_numbers",
    message="The labels are too many different numbers to be classes, so they are read as with label_kind=number.",
)
# Warnings about the names of classes, and one that `read_number_labels` gives anew.
OF_CLASSES = ("labels_merged", "similar_labels", "marker_among_labels", "several_tags", "missing_labels")


def read_number_labels(table: Table, name: str, written: pl.Series, is_source: bool) -> tuple[pl.Series, list[Notice]]:
    """`written` is the column as text, null where `missing_labels` or an empty cell say that there is no label.

    A word among a target's labels must not keep its rows from being predicted, so there it only counts as no label.
    """
    numbers = read_numbers(table, name)
    is_given = written.is_not_null()
    warnings = []
    is_stray = (numbers.stray | (numbers.values.abs() >= HUGE).fill_null(False)) & is_given
    if len(rows := is_stray.arg_true()):
        finding = f"{len(rows)} labels are not numbers, the first being {quoted([written[rows[0]]])} in data row "
        finding += f"{rows[0] + 1}."
        if is_source:
            raise InvalidInputError("not_a_number", f"With label_kind=number: {finding} {USE_MISSING_LABELS}")
        warnings.append(Notice(code="stray_values", message=f"{finding} They count as missing."))
    values = numbers.values.set(is_stray | ~is_given, None)
    if len(markers := markers_in(values.to_numpy())):
        spellings = quoted(f"{marker:g}" for marker in np.unique(markers))
        message = f"The labels {spellings} lie far from the others, and are read as numbers. {USE_MISSING_LABELS}"
        warnings.append(Notice(code="marker_among_labels", message=message))
    return values, warnings + missing_label_warnings(values)


def bin_counts(values: pl.Series) -> dict[str, int]:
    known = values.drop_nulls().to_numpy()
    edges = bin_edges(known)
    return dict(zip(bin_names(edges), np.bincount(bin_of(known, edges)).tolist(), strict=True))


def settled_order(classes: Collection[str], order: Sequence[str]) -> tuple[list[str], list[Notice]]:
    """`class_order` in the labels' own spelling. Grades that are numbers need none."""
    if len(order or classes) > MOST_GRADES:
        raise InvalidInputError(
            "bad_class_order", f"An order has at most {MOST_GRADES} grades, not {len(order or classes):,}. {USE_NUMBER}"
        )
    if not order:
        if not (order := in_number_order(classes)):
            raise InvalidInputError(
                "bad_class_order",
                f"label_kind=ordinal needs a class_order, from lowest to highest: {quoted(classes)} are no numbers.",
            )
        return order, []
    spellings = respellings(order, classes)
    order = [spellings.get(name) or name for name in order]
    if repeated := [name for name, count in Counter(order).items() if count > 1]:
        raise InvalidInputError("bad_class_order", f"class_order names {quoted(repeated)} twice. Name each class once.")
    require_ordered(classes, order)
    absent = [name for name in order if name not in classes]
    message = f"No row has the grades {quoted(absent)}. They keep their places, and are taken to be absent."
    return order, [Notice(code="grades_without_rows", message=message)] if absent else []


def in_number_order(classes: Collection[str]) -> list[str]:
    """Empty unless all are numbers."""
    return sorted(classes, key=_as_number) if all(map(PLAIN_NUMBER.fullmatch, classes)) else []


def grade_scale(classes: list[str], order: list[str]) -> LabelScale:
    """Grades that are rising numbers keep their values. Any others count by rank."""
    numbers = list(map(_as_number, order)) if all(map(PLAIN_NUMBER.fullmatch, order)) else []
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


def in_class_order(classes: Collection[str], order: Sequence[str] | None) -> list[str]:
    """Those that the order does not name come last, as people would sort them."""
    return [name for name in order or () if name in classes] + in_reading_order(set(classes).difference(order or ()))


def require_ordered(classes: Collection[str], order: Sequence[str]) -> None:
    if left_out := [name for name in classes if name not in order]:
        raise InvalidInputError(
            "bad_class_order",
            f"class_order leaves out the classes {quoted(left_out)}. Give each its place, or put it in missing_labels.",
        )


def measurement_warnings(classes: Collection[str]) -> list[Notice]:
    if not _are_measurements(np.array(list(map(_as_number, in_number_order(classes))))):
        return []
    message = f"The labels are {len(classes):,} different numbers, and each is read as a class. {USE_NUMBER}"
    return [Notice(code="numbers_as_classes", message=message)]


def are_too_many_measurements(labels: pl.Series, most_classes: int) -> bool:
    distinct = labels.drop_nulls().unique()
    values = distinct.cast(pl.Float64, strict=False).drop_nulls()
    return len(values) == len(distinct) > most_classes and _are_measurements(values.to_numpy())


def _are_measurements(distinct: np.ndarray) -> bool:
    """Classes that are numbered have even gaps."""
    return len(distinct) > MANY_CLASSES and not (
        (distinct == distinct.round()).all() and np.ptp(distinct) < 2 * len(distinct)
    )


def _as_number(name: str) -> float:
    return float(name.replace(",", "."))
