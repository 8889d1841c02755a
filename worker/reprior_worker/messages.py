"""The messages between a worker and its child. The worker sends assignments, and the child sends reports."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from reprior.artifact.manifest import Manifest
from reprior.core.audits import AuditState
from reprior.core.errors import Notice
from reprior.core.results import Result
from reprior.store import DatasetRecord, JobRecord, ModelRecord
from reprior.store.records import ClassifierRecord


class Assignment(BaseModel):
    """One attempt at a job, with the records of its inputs."""

    job: JobRecord
    datasets: dict[str, DatasetRecord]  # The keys are their ids.
    model: ModelRecord | None
    checkpoints: dict[str, int]  # For each finished stage, the attempt that stored it.
    audit: AuditState | None = None
    classifier: ClassifierRecord | None = None

    @property
    def is_untrusted(self) -> bool:
        """Whether the job runs a graph that may come from anyone."""
        has_imported_model = self.model is not None and self.model.imported
        has_uploaded_graph = self.classifier is not None and not self.classifier.description.hub
        return has_imported_model or has_uploaded_graph


class Ready(BaseModel):
    kind: Literal["ready"] = "ready"
    device: str


class Progressed(BaseModel):
    kind: Literal["progressed"] = "progressed"
    stage: str
    fraction: float


class Checkpointed(BaseModel):
    kind: Literal["checkpointed"] = "checkpointed"
    name: str


class Finished(BaseModel):
    """The files are stored, and wait to be published."""

    kind: Literal["finished"] = "finished"
    result: Result
    manifest: Manifest
    model_bytes: int
    stage_seconds: dict[str, float]


class Failed(BaseModel):
    kind: Literal["failed"] = "failed"
    failure: Notice
    is_transient: bool = False  # Whether another attempt could succeed.


Report = Ready | Progressed | Checkpointed | Finished | Failed
REPORT: TypeAdapter[Report] = TypeAdapter(Annotated[Report, Field(discriminator="kind")])
