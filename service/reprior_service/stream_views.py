"""What the API takes and shows about streams."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, Field

from reprior.core import answers
from reprior.core.naming import Naming
from reprior.core.series import Alert
from reprior.core.stream_options import StreamMethodName, StreamOptions
from reprior.store.records import SnapshotRecord, StreamPosition, StreamRecord
from reprior.store.rules import NO_RULES, revision_of
from reprior_service.query_bodies import PredictForm, PredictRequest

LEARN_HELP = "With false, the rows are only predicted."


class StreamRequest(StreamOptions, Naming, frozen=True, extra="forbid"):
    model: str = Field(description="An id, or a stable name. The stream stays with the model that it names now.")
    snapshot_every: int = Field(100, ge=1, le=10**9, description="The number of steps between automatic snapshots.")


class StepRequest(PredictRequest):
    learn: bool = Field(True, description=LEARN_HELP)


class StepForm(PredictForm, frozen=True):
    learn: bool = Field(True, description=LEARN_HELP)


class Rollback(BaseModel, extra="forbid"):
    snapshot: str = Field(description="The id of one of the stream's snapshots.")


class Stream(answers.Stream):
    method: StreamMethodName
    options: StreamOptions

    @classmethod
    def of(cls, record: StreamRecord, alerts: Sequence[Alert] = ()) -> Self:
        rules = record.rules or NO_RULES
        fields = dict(record) | dict(record.progress) | dict(rules) | {"rules_revision": revision_of(rules)}
        prior = _by_class(record, record.progress)
        return cls(**fields, method=record.options.method, target_prior=prior, alerts=list(alerts))


class Snapshot(answers.Snapshot):
    @classmethod
    def of(cls, record: SnapshotRecord, stream: StreamRecord) -> Self:
        return cls(**dict(record), **dict(record.progress), target_prior=_by_class(stream, record.progress))


def _by_class(stream: StreamRecord, position: StreamPosition) -> dict[str, float]:
    return dict(zip(stream.classes, position.prior, strict=True))
