"""What a worker and its child say to each other, one JSON object a line."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from reprior.artifact.manifest import Manifest
from reprior.core.audits import AuditState
from reprior.core.errors import Notice
from reprior.core.results import Result
from reprior.store import DatasetRecord, JobRecord, ModelRecord
from reprior.store.records import ClassifierRecord


class Assignment(BaseModel):
    job: JobRecord
    datasets: dict[str, DatasetRecord]  # By id.
    model: ModelRecord | None
    checkpoints: dict[str, int]
    audit: AuditState | None = None
    classifier: ClassifierRecord | None = None

    @property
    def is_untrusted(self) -> bool:
        """Whether it runs a graph that may come from anyone."""
        return bool((self.model and self.model.imported) or (self.classifier and not self.classifier.description.hub))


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
    may_pass: bool = False  # Another attempt could succeed.


Message = Ready | Progressed | Checkpointed | Finished | Failed
MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="kind")])
