"""What the API shows of the store's records.

The answers are defined in `reprior.core.answers`, which the client shares. Some are completed here, with the exact
models that the client must not load or hold a newer service to.
"""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field

from reprior.artifact.manifest import Manifest
from reprior.core import answers
from reprior.core.classifiers import ClassifierOptions, GraphInput
from reprior.core.errors import Notice
from reprior.core.options import JobOptions
from reprior.core.orders import Order
from reprior.core.read_options import ReadOptions
from reprior.core.series import WebhookState
from reprior.io.dataset import Summary
from reprior.store import DatasetRecord, JobRecord, ModelRecord
from reprior.store.records import AuditRecord, ClassifierRecord, JobState

NO_WORKER = Notice(code="no_worker", message="No worker is running, so the job waits. Start one: `reprior worker`.")


class Dataset(Summary, answers.Dataset):
    options: ReadOptions = Field(description="The fields that the file was uploaded with.")

    @classmethod
    def of(cls, record: DatasetRecord) -> Self:
        return cls(**dict(record), **dict(record.summary))


class Job(Order, answers.Job, frozen=True):
    state: JobState
    options: JobOptions
    webhook_state: WebhookState | None = Field(
        description="How the call of its `webhook` has gone. It is `failed` once every try has failed."
    )
    attempt: int = Field(description="How many times a worker has taken the job.")
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, record: JobRecord, has_workers: bool) -> Self:
        return cls(
            **dict(record),
            title=record.heading.title,
            progress=answers.Progress(stage=record.stage, fraction=record.fraction),
            warnings=[NO_WORKER] if record.is_live and not has_workers else [],
        )


class BriefModel(answers.BriefModel):
    @classmethod
    def of(cls, record: ModelRecord) -> Self:
        manifest = record.manifest
        return cls(**dict(record), classes=manifest.classes, prior=manifest.prior, takes=manifest.input.kind)


class Model(BriefModel):
    manifest: Manifest


class Classifier(ClassifierOptions, answers.Classifier, frozen=True):
    takes: Literal["text", "pictures"] | None = Field(description="What a hub's model takes. It is null for a graph.")
    inputs: list[GraphInput] | None = Field(description="The inputs of a graph. It is null for a hub's model.")

    @classmethod
    def of(cls, record: ClassifierRecord) -> Self:
        signature = record.description.signature
        fields = dict(record) | dict(record.description) | {"inputs": signature.inputs if signature else None}
        return cls(**{name: fields[name] for name in cls.model_fields})


class Audit(answers.Audit):
    @classmethod
    def of(cls, record: AuditRecord) -> Self:
        return cls(
            **dict(record.state),
            **record.model_dump(include={"id", "created_at", "job", "series", "period"}),
            dataset=None if record.job else record.target,
            waiting=sum(item.is_waiting for item in record.state.items),
        )
