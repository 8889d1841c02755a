"""Users' own classifiers. A job's model has its own copy, and so outlives one."""

from pathlib import Path

from reprior.core.classifiers import ClassifierDescription
from reprior.store import keys
from reprior.store.collection import Collection
from reprior.store.records import ClassifierRecord, new_id
from reprior.store.tables import classifiers


class Classifiers(Collection[ClassifierRecord]):
    noun = "classifier"
    table = classifiers
    record = ClassifierRecord

    def create(self, workspace: str, description: ClassifierDescription, graph: Path | None) -> ClassifierRecord:
        """`graph` has been screened. A hub's model has none."""
        classifier_id = new_id()
        insert = classifiers.insert().values(
            id=classifier_id,
            workspace=workspace,
            created_at=self._database.now,
            size_bytes=0 if graph is None else self._blobs.put(keys.classifier_graph(classifier_id), graph),
            description=description.model_dump(mode="json"),
        )
        return ClassifierRecord.model_validate(dict(self._database.run(insert.returning(classifiers))[0]))

    def delete(self, workspace: str, classifier_id: str) -> None:
        """Raises ConflictError while a queued or running job needs it."""
        with self._database.in_workspace(workspace) as connection:
            self._delete_row(connection, workspace, classifier_id)
            self._require_no_live_job(connection, classifier_id)
        self._blobs.discard(keys.classifier_folder(classifier_id))
