"""Answers that the service writes and the client reads.

The client starts without NumPy, and must read what a newer service answers. So where a field has a model that is heavy
to import, refuses unknown fields or lists fixed values, its type is loose here, and the service's views narrow it.
"""

from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pydantic import BaseModel, Field

from reprior.core.audits import AuditState
from reprior.core.errors import Notice
from reprior.core.results import PerClass, Result
from reprior.core.series import Alert, Rule

if TYPE_CHECKING:
    import polars as pl

Item = TypeVar("Item", bound=BaseModel)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(
        description="Send it as `cursor` to get the next page. It is null on the last page."
    )


class SplitPage(Page[Item], Generic[Item]):
    skipped: list[str] = Field(
        [], description="The periods that exist or have a job under way, and were left as they are. See `replace`."
    )


class Stored(BaseModel):
    id: str
    created_at: datetime


class Named(Stored):
    name: str | None
    tags: list[str] = []


class Dataset(Named):
    size_bytes: int
    has_metadata: bool
    kind: str
    rows: int
    class_counts: dict[str, int] | None
    columns: list[Any] | None
    warnings: list[Notice]


class Classifier(Stored):
    name: str | None
    size_bytes: int
    classes: list[str]
    hub: str | None


class Progress(BaseModel):
    stage: str
    fraction: float


class Job(Named):
    name: str | None = None
    title: str | None = Field(None, description="The job's name, or if it has none, the names of its files.")
    files: dict[str, str] | None = Field(
        None, description="The names that its inputs had when it was submitted, by role."
    )
    verdict: str | None = Field(None, description="The verdict of the diagnosis. The brief view has it too.")
    state: str
    progress: Progress
    error: Notice | None
    warnings: list[Notice] = Field(description="Warnings about the wait. Those about the data are in `result`.")
    options: Any
    result: Result | None


class Audit(AuditState, Stored):
    job: str | None = Field(description="Null for an audit of a dataset.")
    dataset: str | None = Field(None, description="Null for an audit of a job.")
    series: str | None = Field(None, description="The series that an audit of a dataset was started for.")
    period: str | None = None
    waiting: int | None = Field(None, description="How many items have neither a label nor a skip.")


class BriefModel(Named):
    size_bytes: int
    job_id: str | None = Field(
        description="The job that made it, which may have been deleted. It is null for an imported or a frozen model."
    )
    imported: bool
    classes: list[str]
    prior: PerClass = Field(description="The proportions that the probabilities assume.")
    takes: str | None = Field(None, description="The kind of input that it takes.")


class StableName(BaseModel, frozen=True):
    name: str
    model_id: str
    previous_model_id: str | None
    updated_at: datetime


class SeriesSummary(BaseModel):
    name: str
    created_at: datetime
    classes: list[str]
    period_count: int
    firing_alerts: int


class Stream(Named):
    model_id: str
    method: str
    options: Any
    snapshot_every: int
    classes: list[str]
    paused: bool
    step: int
    rows: int = Field(description="The number of rows in the steps that have closed.")
    pending_rows: int = Field(description="The number of rows that wait for `step_rows` to be reached.")
    target_prior: PerClass
    warnings: list[Notice]
    rules: list[Rule] = []
    rules_revision: str | None = Field(None, description="Send it as `revision` with new rules, as for a series.")
    webhook: str | None = None
    alerts: list[Alert] = Field([], description="Its alerts, oldest first. The brief view leaves them out.")


class Snapshot(Stored):
    automatic: bool
    step: int
    rows: int
    target_prior: PerClass


class Predictions(BaseModel):
    model_id: str = Field(description="The model that answered, also when it was asked for by name.")
    classes: list[str]
    labels: list[str]
    probabilities: list[list[float]] = Field(description="A row for each instance, in the order of `classes`.")
    ids: list[str | None] = Field(
        description="Each row's `id_column`, or else its path in the archive, or else its number."
    )
    warnings: list[Notice]
    sets: list[list[str]] | None = Field(
        None, description="With `coverage`, these are the classes that each row may have."
    )
    values: list[float] | None = Field(
        None, description="The predicted values of a label that is a number. `classes` are then its bins."
    )


class StreamPredictions(Predictions):
    step: int = Field(description="The last step that has closed. These rows were predicted as of then.")
    target_prior: PerClass = Field(description="The stream's estimate, unless the request gave its own.")
    learned: bool = Field(
        description="Whether the rows were learned from. They are not with `learn: false`, or during a pause."
    )


class Point(BaseModel):
    step: int
    rows: int = Field(description="The number of rows learned from, up to and including this step.")
    target_prior: PerClass


class ChangePoint(BaseModel):
    step: int = Field(description="The likeliest first step with the new proportions.")
    detected_at: int = Field(description="The step at which the evidence sufficed.")
    before: PerClass
    after: PerClass = Field(description="The new proportions, as they were estimated when the change was detected.")


class History(BaseModel):
    classes: list[str]
    points: list[Point] = Field(description="The steps from 0 on. The latest are all there, and older ones thin out.")
    change_points: list[ChangePoint] = Field(description="The latest changes that were detected, oldest first.")
    times: list[datetime | None] | None = Field(
        None, description="When each point's step closed. Only a service records this."
    )

    def to_frame(self) -> "pl.DataFrame":
        """A row for each point, with `step`, `rows`, and `p_<class>` for each class."""
        import polars as pl  # The client starts without it.

        return pl.DataFrame(
            {"step": point.step, "rows": point.rows, **{f"p_{name}": point.target_prior[name] for name in self.classes}}
            for point in self.points
        )
