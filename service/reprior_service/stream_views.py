"""What the API takes and shows about streams."""

from collections.abc import Sequence
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from reprior.core.answers import Predictions
from reprior.core.errors import Notice
from reprior.core.naming import Naming
from reprior.core.results import PerClass
from reprior.core.series import Alert, Rule, Rules
from reprior.core.stream_options import StreamMethodName, StreamOptions
from reprior.store.stream_records import SnapshotRecord, StreamRecord
from reprior_service.query_bodies import PredictForm, PredictRequest

LEARN_HELP = "With false, the rows are only predicted."


class StreamRequest(StreamOptions, Naming, frozen=True, extra="forbid"):
    model: str = Field(description="An id, or a stable name. The stream stays with the model that it names now.")
    snapshot_every: int = Field(100, ge=1, le=10**9, description="The steps between automatic snapshots.")


class StepRequest(PredictRequest):
    learn: bool = Field(True, description=LEARN_HELP)


class StepForm(PredictForm, frozen=True):
    learn: bool = Field(True, description=LEARN_HELP)


class Rollback(BaseModel, extra="forbid"):
    snapshot: str = Field(description="The id of one of the stream's snapshots.")


class StreamPredictions(Predictions):
    step: int = Field(description="The last step that has closed. These rows were predicted as of then.")
    target_prior: PerClass = Field(description="The stream's estimate, unless the request gave its own.")
    learned: bool = Field(description="False with `learn: false`, and while the stream is paused.")


class Stream(BaseModel):
    id: str
    name: str | None
    tags: list[str] = []
    created_at: datetime
    model_id: str
    method: StreamMethodName
    options: StreamOptions
    snapshot_every: int
    classes: list[str]
    paused: bool
    step: int
    rows: int = Field(description="In the steps that have closed.")
    pending_rows: int = Field(description="Waiting for `step_rows` to be reached.")
    target_prior: PerClass
    warnings: list[Notice]
    rules: list[Rule] = []
    webhook: str | None = None
    alerts: list[Alert] = Field([], description="Oldest first. The brief view leaves them out.")

    @classmethod
    def of(cls, record: StreamRecord, alerts: Sequence[Alert] = ()) -> Self:
        prior = dict(zip(record.classes, record.progress.prior, strict=True))
        fields = dict(record) | dict(record.progress) | dict(record.rules or Rules(rules=[]))
        return cls(**fields, method=record.options.method, target_prior=prior, alerts=list(alerts))


class Snapshot(BaseModel):
    id: str
    created_at: datetime
    automatic: bool
    step: int
    rows: int
    target_prior: PerClass

    @classmethod
    def of(cls, record: SnapshotRecord, stream: StreamRecord) -> Self:
        prior = dict(zip(stream.classes, record.progress.prior, strict=True))
        return cls(**dict(record), **dict(record.progress), target_prior=prior)
