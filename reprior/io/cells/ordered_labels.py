"""Read labels as numbers, or as grades in an order."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import polars as pl

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.ordered import LabelScale
from reprior.io.cells.categories import in_reading_order, numbers_of
from reprior.io.cells.labels import USE_MISSING_LABELS, distinct_labels, respellings
from reprior.io.cells.markers import HUGE, markers_in
from reprior.io.cells.numbers import read_numbers
from reprior.io.labels.classes import marker_questions, unclear_labels, unlabelled_warnings
from reprior.io.labels.markers import is_marker
from reprior.io.number_text import ZERO_PADDED, is_number, matches, parse_exact, parse_floats
from reprior.io.table import Table
from reprior.numerics.bins import bin_edges, bin_names, bin_of, number_text

# The smooth estimate's time grows with the cube of this.
MOST_GRADES = 200
# More classes than this, with uneven gaps between their numbers, are likely measurements.
MANY_CLASSES = 20
# With fewer rows than this for each of them, they surely are.
FEWEST_ROWS_PER_CLASS = 3
# More whole numbers than this, if they do not count from about 0, may be measurements even without gaps.
MOST_CODES = 50
# A column of measurements may have this share of words, such as "on request".
MOST_WORDS = 0.05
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
    return numbers.values.set(is_stray | written.is_null(), None), warnings


def word_markers(labels: pl.Series) -> list[str]:
    """Those such as NA and #VALUE!, which no number is written like."""
    words = labels.filter(parse_floats(labels).fill_nan(None).is_null())
    return [name for name in distinct_labels(words) if is_marker(name) and not is_number(name)]


def without_markers(values: pl.Series, kept: Collection[str]) -> tuple[pl.Series, list[Notice]]:
    """−999 far below the other numbers is no label, nor is −1 below prices. But 999 far above them could be real."""
    known = np.unique(values.drop_nulls().to_numpy())
    markers = set(markers_in(values.to_numpy()).tolist())
    if len(known) > MANY_CLASSES and known[0] == -1 and known[1] >= 1:
        markers.add(-1)
    markers -= {float(number) for number in map(parse_exact, kept) if number is not None}
    negative = sorted(marker for marker in markers if marker < 0)
    positive = sorted(markers.difference(negative))
    warnings = unlabelled_warnings([*map(number_text, negative)]) + marker_questions([*map(number_text, positive)])
    return values.replace(dict.fromkeys(negative)), warnings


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


def are_measurements(counts: Mapping[str, int], most_classes: int) -> bool:
    """Whether labels with these numbers of rows are numbers that are too many, or too seldom repeated, for classes."""
    are_rare = sum(counts.values()) < FEWEST_ROWS_PER_CLASS * len(counts)
    return (are_rare or len(counts) > most_classes) and _could_be_measurements(counts, most_words=0)


def measurement_questions(classes: Collection[str]) -> list[Notice]:
    finding = f"The labels are {len(classes):,} different numbers, which could be measurements or the codes of classes."
    remedy = "Send label_kind=number for the one, or label_kind=class for the other."
    return [unclear_labels(f"{finding} {remedy}")] if _could_be_measurements(classes, MOST_WORDS) else []


def _could_be_measurements(classes: Collection[str], most_words: float) -> bool:
    if len(classes) <= MANY_CLASSES:
        return False
    names = pl.Series(list(classes))
    names = names.filter(~names.is_in(word_markers(names)))
    # Either decimal mark will do here, since a number that only the other one explains is read too.
    numbers = read_numbers(Table(["label"], len(names), lambda _: names, decimal="."), "label")
    distinct = numbers.values.drop_nulls().to_numpy()
    has_many_words = numbers.values.null_count() > most_words * len(names)
    if len(distinct) <= MANY_CLASSES or has_many_words or matches(names, ZERO_PADDED).any():
        return False
    # Classes that are numbered have whole numbers with few gaps.
    are_consecutive = (distinct == distinct.round()).all() and np.ptp(distinct) < 2 * len(distinct)
    counts_from_start = abs(distinct.min()) <= len(distinct) / 20
    return not (are_consecutive and (counts_from_start or len(distinct) <= MOST_CODES))
