"""What the store hands out. Times are by the database's clock."""

import hashlib
import re
import secrets
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from reprior.artifact.manifest import Manifest
from reprior.core.audits import AuditState
from reprior.core.classifiers import ClassifierDescription
from reprior.core.errors import ConflictError, Notice
from reprior.core.naming import Heading, Naming
from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from reprior.core.results import Result
from reprior.core.series import Every, Key, WebhookState
from reprior.io.dataset import Summary

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Output = Literal["predictions", "weights"]
LIVE_STATES = ("queued", "running")
R = TypeVar("R", bound=BaseModel)


def new_id() -> str:
    """Ids sort by age, so the last one on a page is also its cursor."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def model_id_of(job_id: str, attempt: int) -> str:
    """Each attempt has its own, so a late one cannot overwrite the artifact that was published."""
    return job_id[:14] + hashlib.sha256(f"{job_id}/{attempt}".encode()).hexdigest()[:18]


def is_id(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{32}", text) is not None


@dataclass(frozen=True)
class Page(Generic[R]):
    items: list[R]
    next_cursor: str | None


class DatasetRecord(BaseModel, frozen=True):
    id: str
    workspace: str
    created_at: datetime
    name: str | None
    tags: list[str] = []
    size_bytes: int
    options: ReadOptions
    summary: Summary
    has_metadata: bool


class Order(Naming, frozen=True):
    """What a job asks of the service, beside its options."""

    source: str | None = Field(None, description="The id of a dataset with labels.")
    sources: list[str] | None = Field(
        None, min_length=1, max_length=500, description="Several such ids, in place of `source`. Each is a domain."
    )
    dataset: str | None = Field(
        None, description="In place of `source` and `target`: its labelled rows are the one, and the rest the other."
    )
    classifier: str | None = Field(
        None, description="The id of your own classifier. The source is then rows that it was not trained on."
    )
    model: str | None = Field(None, description="A model's id or name, in place of `source`. Nothing is trained.")
    target: str | None = Field(None, description="The id of the dataset to adapt to. Its labels only score the result.")
    target_labeled: str | None = Field(None, description="The id of a few labelled target rows to learn from.")
    audit: str | None = Field(None, description="An audit of the target, whose labels the job learns from.")
    series: Key | None = Field(None, description="The name of a series, which this job joins when it succeeds.")
    period: Key | None = Field(None, description="Its place there, such as 2026-03. Periods sort as text.")
    date_column: str | None = Field(
        None, description="With `every`: the job takes only the target's rows of its `period`."
    )
    every: Every | None = None
    webhook: str | None = Field(None, max_length=2000, description="An allowed URL that is told when the job ends.")

    @property
    def dataset_ids(self) -> list[str]:
        named = self.source, *(self.sources or ()), self.dataset, self.target, self.target_labeled
        return [name for name in named if name is not None]

    @property
    def target_dataset(self) -> str | None:
        """The upload that holds the target's rows."""
        return self.target or self.dataset


class JobRecord(Order, frozen=True):
    id: str
    workspace: str
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    options: JobOptions
    state: JobState
    attempt: int
    stage: str
    fraction: float
    error: Notice | None
    result: Result | None = None
    webhook_state: WebhookState | None
    webhook_tries: int
    files: dict[str, str] | None = None
    verdict: str | None = None

    @property
    def heading(self) -> Heading:
        return Heading(name=self.name, files=self.files or {}, date=self.created_at)

    @property
    def is_live(self) -> bool:
        return self.state in LIVE_STATES

    def require_result(self, wanted: str) -> Result:
        if self.result is None:
            raise ConflictError(
                "job_not_succeeded", f"Only a job that has succeeded has {wanted}. This is {self.state}."
            )
        return self.result


class AuditRecord(BaseModel, frozen=True):
    id: str
    workspace: str
    created_at: datetime
    job: str
    target: str
    reading: ReadOptions  # How the job's source was read. The source itself may be gone.
    state: AuditState


class ClassifierRecord(BaseModel, frozen=True):
    id: str
    workspace: str
    created_at: datetime
    size_bytes: int
    description: ClassifierDescription


class ModelRecord(BaseModel, frozen=True):
    id: str
    workspace: str
    created_at: datetime
    name: str | None
    tags: list[str] = []
    job_id: str | None
    imported: bool  # The graph came from outside, and is not to be trusted.
    size_bytes: int
    manifest: Manifest


class WorkerRecord(BaseModel, frozen=True):
    id: str
    host: str
    device: str
    started_at: datetime
    seen_at: datetime
    busy: bool


class StageTime(BaseModel, frozen=True):
    """Totals over every job that has succeeded. They only grow."""

    stage: str
    runs: int
    seconds: float
