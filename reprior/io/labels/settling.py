"""Settle what a dataset's labels are, wherever they came from: which classes, or else grades, numbers or tags."""

from collections.abc import Collection, Mapping
from itertools import compress

import polars as pl

from reprior.core.errors import Notice
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.cells.categories import numbers_of
from reprior.io.cells.labels import distinct_labels, label_counts, missing_label_warnings
from reprior.io.cells.ordered_labels import (
    USE_NUMBER,
    are_measurements,
    grade_order,
    measurement_questions,
    read_number_labels,
    without_markers,
    word_markers,
)
from reprior.io.cells.tags import NO_TAGS
from reprior.io.dataset import Dataset, Summary
from reprior.io.label_columns import label_options
from reprior.io.labels.classes import Classes, marker_questions, tag_warnings, unlabelled_warnings
from reprior.io.labels.markers import is_marker
from reprior.io.labels.spellings import canonical_values
from reprior.io.score_names import columns_named_for
from reprior.io.table import table_from_frame

READ_AS_NUMBERS = Notice(
    code="labels_read_as_numbers",
    message="The labels are many different numbers, so they are read as with label_kind=number. To make each a class, "
    "send label_kind=class.",
)


def settle_labels(
    dataset: Dataset, source: ReadOptions | None, settings: Settings, stored: Summary | None = None
) -> None:
    """What was a class in the `stored` summary stays one. A target's classes are left for its job to respell."""
    if dataset.labels is None:
        return
    options = label_options(dataset.options, source)
    listed = [*options.keep_labels, *options.class_order]
    kept = {*listed, *canonical_values(listed).values(), *((stored and stored.class_counts) or ())}
    is_source = source is None
    if is_source and options.label_kind == "class" and _are_numbers(dataset, settings, stored):
        dataset.options = options = options.model_copy(update={"label_kind": "number"})
        dataset.warnings = [notice for notice in dataset.warnings if notice.code != "labels_merged"]
        dataset.warnings.append(READ_AS_NUMBERS)
    if options.label_kind == "number":
        _settle_numbers(dataset, options, is_source, stored)
    elif options.label_kind == "tags":
        _settle_tags(dataset, options, kept)
    elif options.label_type != "string":
        _name_classes(dataset, options, source, stored)
        if is_source:
            _settle_classes(dataset, kept)
        else:
            _drop_placeholder(dataset, options)
    if dataset.labels is not None and not dataset.has_numbers:
        _check_classes(dataset, options, settings, is_source, is_new=stored is None)
    if stored and is_source:
        dataset.warnings += [notice for notice in stored.warnings if notice.code == "unclear_labels"]
    if dataset.labels is not None:
        dataset.warnings += missing_label_warnings(dataset.labels)
        if name := _label_column(dataset):
            dataset.table_roles[name].missing = dataset.labels.null_count()


def _is_kind_open(options: ReadOptions) -> bool:
    """Unless the upload says that they are classes, the labels may turn out to be numbers or tags."""
    return "label_kind" not in options.model_fields_set and options.label_type != "string"


def _are_numbers(dataset: Dataset, settings: Settings, stored: Summary | None) -> bool:
    assert dataset.labels is not None
    if stored:
        return stored.label_kind == "number"
    may_be_numbers = _is_kind_open(dataset.options) and dataset.kind != "scores"
    return may_be_numbers and are_measurements(label_counts(dataset.labels), settings.max_classes)


def _label_column(dataset: Dataset) -> str | None:
    """The column that the labels came from."""
    names = [name for name, column in dataset.table_roles.items() if column.type == "label"]
    return names[0] if names and not dataset.ratings else None


def _rename(dataset: Dataset, changes: Mapping[str, str | None], warnings: list[Notice]) -> None:
    assert dataset.labels is not None
    dataset.set_labels(dataset.labels.replace(changes), warnings)


def _name_classes(dataset: Dataset, options: ReadOptions, source: ReadOptions | None, stored: Summary | None) -> None:
    """Numbered classes take the names that the upload gives them, or else their file, or else their source."""
    was_numbered = stored is not None and numbers_of(stored.class_counts or ())
    in_file = [] if was_numbered else _names_in_file(dataset, options)
    names = options.class_names or in_file or (source.class_names if source else [])
    if names:
        dataset.options = dataset.options.model_copy(update={"class_names": names})
        _rename(dataset, dataset.options.name_of_number, [])


def _names_in_file(dataset: Dataset, options: ReadOptions) -> list[str]:
    """They are not used where the numbers are needed: as the order of grades, or to match a model's output."""
    table = dataset.table
    column = _label_column(dataset)
    if table is None or column is None:
        return []
    names = table.class_names.get(column, [])
    if options.label_kind == "ordinal" and (not options.class_order or numbers_of(options.class_order)):
        return []
    if dataset.kind != "scores":
        return names
    if options.score_type == "label":
        has_numbered_answers = any(table.cells(name).dtype.is_integer() for name in options.score_columns)
        return [] if has_numbered_answers else names
    return names if any(columns_named_for(names, table.names)) else []


def _settle_classes(dataset: Dataset, kept: Collection[str]) -> None:
    assert dataset.labels is not None
    if dataset.ratings:  # They were settled before the raters' votes were counted.
        return
    counts = label_counts(dataset.labels)
    if dataset.kind == "scores" and dataset.table:
        markers = list(filter(is_marker, counts))
        kept = {*kept, *compress(markers, columns_named_for(markers, dataset.table.names))}
    classes = Classes.of(counts, kept)
    # A file with empty labels has no need of a marker. Grades, and a column of scores for each class, show it too.
    has_score_for_each = dataset.kind == "scores" and dataset.options.score_type != "label"
    are_markers_classes = dataset.labels.has_nulls() or dataset.options.label_kind == "ordinal" or has_score_for_each
    questions = [] if are_markers_classes else marker_questions(classes.unclear_markers)
    _rename(dataset, classes.of_label, classes.warnings + questions)


def _drop_placeholder(dataset: Dataset, options: ReadOptions) -> None:
    """Some formats need a label in every row, so a target that has none gives all its rows one such as −1."""
    assert dataset.labels is not None
    names = distinct_labels(dataset.labels)
    if len(names) == 1 and is_marker(names[0]) and names[0] not in options.keep_labels:
        _rename(dataset, dict.fromkeys(names), unlabelled_warnings(names))


def _check_classes(dataset: Dataset, options: ReadOptions, settings: Settings, is_source: bool, is_new: bool) -> None:
    """Their number, the order of grades, and whether they could be of another kind."""
    assert dataset.labels is not None
    if options.label_kind == "tags":
        settings.enforce("max_classes", len(dataset.class_counts or ()), "Tags in the labels")
        return
    settings.enforce("max_classes", dataset.labels.drop_nulls().n_unique(), "Classes in the labels", USE_NUMBER)
    classes = dataset.class_counts or {}
    if is_source and options.label_kind == "ordinal":
        order, warnings = grade_order(classes, options.class_order)
        dataset.options = dataset.options.model_copy(update={"class_order": order})
        dataset.warnings += warnings
    elif is_source and is_new and _is_kind_open(options):
        dataset.warnings += tag_warnings(classes)
        if dataset.kind != "scores":
            dataset.warnings += measurement_questions(classes)


def _settle_numbers(dataset: Dataset, options: ReadOptions, is_source: bool, stored: Summary | None) -> None:
    assert dataset.labels is not None
    if not dataset.has_numbers:
        dataset.labels = dataset.labels.replace(dict.fromkeys(word_markers(dataset.labels)))
        # A table's column is read where it stands, since the other columns may show its decimal mark.
        table, name = dataset.table, _label_column(dataset)
        if table is None or name is None or name not in table.flat_names:
            table, name = table_from_frame(pl.DataFrame({"label": dataset.labels})), "label"
            table.decimal = options.decimal or "."
        dataset.set_labels(*read_number_labels(table, name, dataset.labels, is_source))
    if dataset.labels is None:
        return
    stored_rows = sum((stored.class_counts or {}).values()) if stored and stored.label_kind == "number" else None
    if stored_rows == dataset.labels.count():  # The upload took none of them for a marker.
        return
    values, warnings = without_markers(dataset.labels, options.keep_labels)
    asks = is_source and stored is None
    dataset.set_labels(values, [notice for notice in warnings if asks or notice.code != "unclear_labels"])


def _settle_tags(dataset: Dataset, options: ReadOptions, kept: Collection[str]) -> None:
    if options.label_type != "string":
        labels = Classes.of(dataset.class_counts or {}, kept).of_label
        markers = [tag for tag, name in labels.items() if name is None and tag != NO_TAGS]
        _rename(dataset, dict.fromkeys(markers), unlabelled_warnings(markers))
