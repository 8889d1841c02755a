"""What the store hands out about streams."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel

from reprior.core.errors import Notice
from reprior.core.series import Rules
from reprior.core.stream_options import StreamOptions
from reprior.online.state import State, rows_of, step_of


class StreamPosition(BaseModel, frozen=True):
    """A state in brief, so that lists need not read states."""

    step: int
    rows: int
    pending_rows: int
    prior: list[float]

    @classmethod
    def of(cls, state: State) -> Self:
        waiting = len(state["waiting_inputs"])
        prior = state["target_prior"].tolist()
        return cls(step=step_of(state), rows=rows_of(state), pending_rows=waiting, prior=prior)


class NewStream(BaseModel, frozen=True):
    name: str | None
    tags: list[str] = []
    model_id: str
    classes: list[str]
    options: StreamOptions
    snapshot_every: int
    warnings: list[Notice]


class StreamRecord(NewStream, frozen=True):
    id: str
    workspace: str
    created_at: datetime
    paused: bool
    rules: Rules | None = None
    progress: StreamPosition


class SnapshotRecord(BaseModel, frozen=True):
    id: str
    created_at: datetime
    automatic: bool
    progress: StreamPosition
