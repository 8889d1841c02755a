"""What the API shows of the store's records."""

from datetime import datetime
from typing import Annotated, Literal, Self

from fastapi import Query
from pydantic import BaseModel, Field

from reprior.artifact.manifest import Manifest
from reprior.core.answers import Progress
from reprior.core.audits import AuditState
from reprior.core.classifiers import ClassifierOptions, GraphInput
from reprior.core.errors import Notice
from reprior.core.naming import MAX_NAME_LENGTH
from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from reprior.core.results import PerClass, Result
from reprior.core.series import WebhookState
from reprior.io.dataset import Summary
from reprior.store import DatasetRecord, JobRecord, ModelRecord, Order
from reprior.store.records import AuditRecord, ClassifierRecord, JobState

Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]
MAX_KEY_LENGTH = 255  # Of an Idempotency-Key.
Name = Annotated[str | None, Field(max_length=MAX_NAME_LENGTH, description="For people. Default: the file's name.")]
NO_WORKER = Notice(code="no_worker", message="No worker is running, so the job waits. Start one: `reprior worker`.")


class Stored(BaseModel):
    id: str
    name: str | None
    created_at: datetime
    size_bytes: int


class Dataset(Summary, Stored):
    tags: list[str] = []
    options: ReadOptions = Field(description="The upload's fields.")
    has_metadata: bool

    @classmethod
    def of(cls, record: DatasetRecord) -> Self:
        return cls(**dict(record), **dict(record.summary))


class Job(Order, frozen=True):
    id: str
    title: str | None = Field(None, description="Its name, or else its files' names.")
    files: dict[str, str] | None = Field(None, description="The names of its inputs by role, when it was submitted.")
    verdict: str | None = Field(None, description="The diagnosis's, also in the brief view.")
    state: JobState
    progress: Progress
    error: Notice | None
    warnings: list[Notice] = Field(description="About the wait. Those about the data are in `result`.")
    webhook_state: WebhookState | None = Field(description="`failed` once every try has failed.")
    options: JobOptions
    attempt: int = Field(description="How many times a worker has taken the job.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    result: Result | None

    @classmethod
    def of(cls, record: JobRecord, has_workers: bool) -> Self:
        progress = Progress(stage=record.stage, fraction=record.fraction)
        return cls(
            **dict(record),
            title=record.heading.title,
            progress=progress,
            warnings=[NO_WORKER] if record.is_live and not has_workers else [],
        )


class BriefModel(Stored):
    tags: list[str] = []
    job_id: str | None = Field(
        description="Null for an imported model or a frozen stream. The job may have been deleted."
    )
    imported: bool
    classes: list[str]
    prior: PerClass = Field(description="The proportions that the probabilities assume.")
    takes: str | None = Field(None, description="The kind of its input.")

    @classmethod
    def of(cls, record: ModelRecord) -> Self:
        manifest = record.manifest
        return cls(**dict(record), classes=manifest.classes, prior=manifest.prior, takes=manifest.input.kind)


class Model(BriefModel):
    manifest: Manifest


class Classifier(ClassifierOptions, Stored, frozen=True):
    hub: str | None
    takes: Literal["text", "pictures"] | None = Field(description="For a hub's model.")
    inputs: list[GraphInput] | None = Field(description="For a graph.")

    @classmethod
    def of(cls, record: ClassifierRecord) -> Self:
        described = record.description
        fields = dict(record) | dict(described) | {"inputs": described.signature and described.signature.inputs}
        return cls(**{name: fields[name] for name in cls.model_fields})


class Audit(AuditState):
    id: str
    created_at: datetime
    job: str

    @classmethod
    def of(cls, record: AuditRecord) -> Self:
        return cls(**dict(record.state), id=record.id, created_at=record.created_at, job=record.job)
