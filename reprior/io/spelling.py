"""Make one file's labels name the classes as another file's do."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from reprior.core.errors import Notice, quoted
from reprior.io.cells.labels import respellings
from reprior.io.dataset import Dataset, Summary


def respelled_counts(summary: Summary, classes: Collection[str]) -> Counter[str]:
    changes = respellings(summary.class_counts or (), classes)
    counts = Counter[str]()
    for name, count in (summary.class_counts or {}).items():
        if (spelling := changes.get(name, name)) is not None:
            counts[spelling] += count
    return counts


def respelled(dataset: Dataset, classes: Collection[str]) -> Dataset:
    if (
        dataset.labels is None
        or dataset.has_numbers
        or not (changes := respellings(dataset.class_counts or (), classes))
    ):
        return dataset
    labels = dataset.labels.replace(changes)
    readings = ", ".join(
        f"{quoted([old])} as {quoted([new]) if new else 'no label'}" for old, new in [*changes.items()][:8]
    )
    notices = [Notice(code="labels_respelled", message=f"Labels were read in the source's spelling: {readings}.")]
    changed = replace(dataset, labels=labels if labels.count() else None, warnings=dataset.warnings + notices)
    fields = {"class_counts": changed.class_counts, "warnings": dataset.summary.warnings + notices}
    changed.summary = dataset.summary.model_copy(update=fields)
    return changed
