"""What the service answers. A field that is not declared here is kept, and can be read as an attribute too."""

from datetime import datetime
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from reprior.core import answers
from reprior.core.answers import Progress
from reprior.core.audits import AuditState
from reprior.core.errors import Notice
from reprior.core.results import PerClass, Result
from reprior.core.series import Alert, Period, Rule, SeriesFigures

if TYPE_CHECKING:
    import polars as pl


class Stored(BaseModel, extra="allow"):
    id: str
    created_at: datetime


class Named(Stored):
    name: str | None = None
    tags: list[str] = []


class DatasetInfo(Named):
    kind: str
    rows: int
    class_counts: dict[str, int] | None
    columns: list[dict[str, Any]] | None
    warnings: list[Notice]


class JobInfo(Named):
    state: str
    progress: Progress
    error: Notice | None
    warnings: list[Notice]
    options: dict[str, Any]
    result: Result | None


class FinishedJob(JobInfo):
    result: Result


class AuditInfo(AuditState, Stored):
    job: str


class ClassifierInfo(Stored):
    name: str | None
    classes: list[str]
    hub: str | None


class ModelInfo(Named):
    job_id: str | None
    classes: list[str]
    prior: PerClass
    manifest: dict[str, Any] = {}  # Empty in a brief list.


class NameInfo(BaseModel, extra="allow"):
    name: str
    model_id: str
    previous_model_id: str | None


class StreamInfo(Named):
    model_id: str
    method: str
    paused: bool
    step: int
    rows: int
    target_prior: PerClass
    warnings: list[Notice]
    rules: list[Rule] = []
    alerts: list[Alert] = []


class SeriesInfo(SeriesFigures, extra="allow"):
    """In a list, it has `period_count` and `firing_alerts` in place of its periods and alerts."""

    periods: list[Period] = Field([])
    rules: list[Rule] = Field([])
    alerts: list[Alert] = Field([])


class SnapshotInfo(Stored):
    step: int
    target_prior: PerClass


class Predictions(answers.Predictions, extra="allow"):
    def to_frame(self) -> "pl.DataFrame":
        """`id`, `predicted_label` and `p_<class>`…, for a number `predicted_value`, and any `prediction_set`."""
        from reprior.io.export import predictions_frame

        return predictions_frame(self.ids, self.labels, self.classes, self.probabilities, self.sets, self.values)


class StreamPredictions(Predictions):
    step: int
    target_prior: PerClass


class History(answers.History, extra="allow"):
    change_points: list[dict[str, Any]]  # type: ignore[assignment]  # Programs read these by key.
