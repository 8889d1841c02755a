"""What the store hands out. Times are by the database's clock."""

import hashlib
import re
import secrets
import time
from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel

from reprior.artifact.manifest import Manifest
from reprior.core.audits import AuditState
from reprior.core.classifiers import ClassifierDescription
from reprior.core.errors import ConflictError, Notice
from reprior.core.naming import Heading
from reprior.core.options import JobOptions
from reprior.core.orders import Order
from reprior.core.read_options import ReadOptions
from reprior.core.results import Result
from reprior.core.series import Rules, WebhookState
from reprior.core.stream_options import StreamOptions
from reprior.io.dataset import Summary
from reprior.online.state import State, rows_of, step_of

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Output = Literal["predictions", "weights"]
LIVE_STATES = ("queued", "running")


def new_id() -> str:
    """Ids sort by age, so the last one on a page is also its cursor."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def model_id_of(job_id: str, attempt: int) -> str:
    """Each attempt has its own model id, so that a late attempt cannot overwrite the artifact that was published."""
    return job_id[:14] + hashlib.sha256(f"{job_id}/{attempt}".encode()).hexdigest()[:18]


def is_id(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{32}", text) is not None


class Record(BaseModel, frozen=True):
    id: str
    workspace: str
    created_at: datetime


class NamedRecord(Record, frozen=True):
    name: str | None
    tags: list[str] = []


class DatasetRecord(NamedRecord, frozen=True):
    size_bytes: int
    options: ReadOptions
    summary: Summary
    has_metadata: bool


class JobRecord(Order, Record, frozen=True):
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
    rows_digest: str | None = None  # Of the target's rows, for a job in a series.
    series_id: str | None = None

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


class AuditRecord(Record, frozen=True):
    job: str | None
    target: str
    reading: ReadOptions  # How the job's source was read. The source itself may be gone.
    state: AuditState
    series: str | None = None
    period: str | None = None


class ClassifierRecord(Record, frozen=True):
    size_bytes: int
    description: ClassifierDescription


class ModelRecord(NamedRecord, frozen=True):
    job_id: str | None
    imported: bool  # The graph came from outside, and is not to be trusted.
    size_bytes: int
    manifest: Manifest


class StreamPosition(BaseModel, frozen=True):
    """A summary of a stream's state, so that lists need not read whole states."""

    step: int
    rows: int
    pending_rows: int
    prior: list[float]

    @classmethod
    def of(cls, state: State) -> Self:
        return cls(
            step=step_of(state),
            rows=rows_of(state),
            pending_rows=len(state["waiting_inputs"]),
            prior=state["target_prior"].tolist(),
        )


class NewStream(BaseModel, frozen=True):
    name: str | None
    tags: list[str] = []
    model_id: str
    classes: list[str]
    options: StreamOptions
    snapshot_every: int
    warnings: list[Notice]


class StreamRecord(NewStream, Record, frozen=True):
    paused: bool
    rules: Rules | None = None
    progress: StreamPosition


class SnapshotRecord(BaseModel, frozen=True):
    id: str
    created_at: datetime
    automatic: bool
    progress: StreamPosition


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
