"""Make one file's labels name the classes as another file's do."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import islice

from reprior.core.errors import Notice, quoted
from reprior.io.cells.categories import numbers_of
from reprior.io.cells.labels import respellings
from reprior.io.dataset import Dataset, Summary


def respelled_counts(summary: Summary, classes: Collection[str]) -> Counter[str]:
    changes = respellings(summary.class_counts or (), classes)
    counts = Counter[str]()
    for name, count in (summary.class_counts or {}).items():
        spelling = changes.get(name, name)
        if spelling is not None:
            counts[spelling] += count
    return counts


def respelled(dataset: Dataset, classes: Collection[str]) -> Dataset:
    if dataset.labels is None or dataset.has_numbers:
        return dataset
    changes = _changes(dataset, classes)
    if not changes:
        return dataset
    readings = ", ".join(_reading(old, new) for old, new in islice(changes.items(), 8))
    notices = [Notice(code="labels_respelled", message=f"Labels were read in the source's spelling: {readings}.")]
    changed = replace(dataset, warnings=list(dataset.warnings))
    changed.set_labels(dataset.labels.replace(changes), notices)
    # The rest of the summary still holds, and would be slow to work out again.
    fields = {"class_counts": changed.class_counts, "warnings": dataset.summary.warnings + notices}
    changed.summary = dataset.summary.model_copy(update=fields)
    return changed


def _changes(dataset: Dataset, classes: Collection[str]) -> dict[str, str | None]:
    labels = dataset.class_counts or {}
    changes = respellings(labels, classes)
    # A file that names its classes goes back to their numbers for a source that has only those.
    if numbers_of(classes):
        numbers = {name: number for number, name in dataset.options.name_of_number.items()}
        changes = {name: numbers[name] for name in labels if name in numbers and name not in classes} | changes
    return {old: new for old, new in changes.items() if new is not None or old not in dataset.options.keep_labels}


def _reading(old: str, new: str | None) -> str:
    meaning = quoted([new]) if new else "no label"
    return f"{quoted([old])} as {meaning}"
