"""Read cells as labels, and match one file's labels to another's classes."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import polars as pl

from reprior.core.errors import Notice, quoted
from reprior.core.read_options import ReadOptions
from reprior.io.cells.categories import as_text, canonical
from reprior.io.cells.tags import tag_counts, tags_in, tags_text
from reprior.io.labels.markers import marker_meanings
from reprior.io.labels.spellings import canonical_values, spelling_keys, unwrapped, unwrapped_names
from reprior.io.table import name_key

USE_MISSING_LABELS = "If they mark unlabelled rows, send them in missing_labels."


def read_labels(cells: pl.Series, options: ReadOptions) -> tuple[pl.Series, list[Notice]]:
    """Each row's label as text, or null for an empty cell and for `missing_labels`.

    Which of them are classes is settled later: by `settle_labels` in a source, and by `respellings` in a target.
    """
    labels = as_text(cells)
    if options.missing_labels:
        missing = set(map(class_key, options.missing_labels))
        names = [name for name in distinct_labels(labels) if class_key(unwrapped(name) or name) in missing]
        labels = labels.replace(dict.fromkeys(names))
    if options.label_kind == "number":
        return labels, []
    if options.label_kind == "tags":
        labels = labels.replace({name: tags_text(name) for name in distinct_labels(labels)})
        return labels if options.label_type == "string" else _with_commonest_tags(labels), []
    as_written = cells.cast(pl.String).set(labels.is_null(), None)
    if options.label_type == "string":
        return as_written, []
    labels = labels.str.normalize("NFC")
    labels = labels.replace(canonical_values(distinct_labels(labels)))
    pairs = pl.DataFrame({"label": labels, "written": as_written}).drop_nulls().unique().sort("label", "written")
    return labels, merge_warnings(pairs.filter(pl.col("label").is_duplicated())["written"].to_list())


def class_key(name: str) -> str:
    """`Spam` and `spam` have one key, and so have `1` and `1.0`."""
    return canonical(name_key(name))


def distinct_labels(labels: pl.Series) -> list[str]:
    return labels.drop_nulls().unique().sort().to_list()


def label_counts(labels: pl.Series) -> dict[str, int]:
    return dict(labels.alias("label").drop_nulls().value_counts().sort("label").iter_rows())


def _with_commonest_tags(labels: pl.Series) -> pl.Series:
    """Tags that differ only in letter case or spacing become the commonest of them."""
    counts = tag_counts(labels)
    commonest: dict[str, str] = {}
    for tag in sorted(counts, key=lambda tag: (-counts[tag], tag)):
        commonest.setdefault(class_key(tag), tag)
    respelled = {name: [commonest[class_key(tag)] for tag in tags_in(name)] for name in distinct_labels(labels)}
    return labels.replace({name: tags_text(tags) for name, tags in respelled.items()})


def respellings(labels: Iterable[str], classes: Collection[str]) -> dict[str, str | None]:
    """For another file's labels that are not classes: the one class that each spells, or None for no label."""
    plain = unwrapped_names([name for name in labels if name not in classes])
    names = {*classes, *filter(None, plain.values())}
    meanings = marker_meanings(names)
    keys = spelling_keys(names.difference(meanings)) | spelling_keys(meanings)
    classes_by_key = defaultdict(list)
    for name in classes:
        classes_by_key[keys[name]].append(name)
    changes: dict[str, str | None] = {}
    for name, text in plain.items():
        alike = classes_by_key[keys[text]] if text else []
        if text in classes:
            changes[name] = text
        elif len(alike) == 1:
            changes[name] = alike[0]
        elif text is None or (not alike and meanings.get(text, "class") != "class"):
            changes[name] = None
    return changes


def merge_warnings(spellings: list[str]) -> list[Notice]:
    message = (
        f"Spellings of one label were merged: {quoted(spellings)}. To keep some apart, name them in keep_labels. "
        "label_type=string keeps all apart."
    )
    return [Notice(code="labels_merged", message=message)] if spellings else []


def missing_label_warnings(labels: pl.Series) -> list[Notice]:
    if not 0 < labels.null_count() < len(labels):
        return []
    message = (
        f"{labels.null_count()} rows have no label, the first being data row {labels.is_null().arg_true()[0] + 1}. "
        "They are left out of training and evaluation."
    )
    return [Notice(code="missing_labels", message=message)]
