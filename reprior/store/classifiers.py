"""Users' own classifiers. A job's model has its own copy of one, and so outlives it."""

from collections.abc import Sequence
from pathlib import Path

from reprior.core.classifiers import ClassifierDescription
from reprior.store import keys, tables
from reprior.store.collection import Collection
from reprior.store.records import ClassifierRecord, new_id


class Classifiers(Collection[ClassifierRecord]):
    table = tables.classifiers
    record = ClassifierRecord
    file_folders = ("classifiers",)

    def create(self, workspace: str, description: ClassifierDescription, graph: Path | None) -> ClassifierRecord:
        """The caller has screened the `graph`. A hub's model has none."""
        classifier_id = new_id()
        size = 0 if graph is None else self._blobs.put(keys.classifier_graph(classifier_id), graph)
        return self._create(
            workspace, id=classifier_id, size_bytes=size, description=description.model_dump(mode="json")
        )

    def file_keys(self, record: ClassifierRecord) -> Sequence[str]:
        return [keys.classifier_graph(record.id)] if record.size_bytes else []
