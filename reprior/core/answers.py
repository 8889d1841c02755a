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
    next_cursor: str | None = Field(description="Null on the last page.")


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
    title: str | None = Field(None, description="Its name, or else its files' names.")
    files: dict[str, str] | None = Field(None, description="The names of its inputs by role, when it was submitted.")
    verdict: str | None = Field(None, description="The diagnosis's, also in the brief view.")
    state: str
    progress: Progress
    error: Notice | None
    warnings: list[Notice] = Field(description="About the wait. Those about the data are in `result`.")
    options: Any
    result: Result | None


class Audit(AuditState, Stored):
    job: str


class BriefModel(Named):
    size_bytes: int
    job_id: str | None = Field(
        description="Null for an imported model or a frozen stream. The job may have been deleted."
    )
    imported: bool
    classes: list[str]
    prior: PerClass = Field(description="The proportions that the probabilities assume.")
    takes: str | None = Field(None, description="The kind of its input.")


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
    rows: int = Field(description="In the steps that have closed.")
    pending_rows: int = Field(description="Waiting for `step_rows` to be reached.")
    target_prior: PerClass
    warnings: list[Notice]
    rules: list[Rule] = []
    webhook: str | None = None
    alerts: list[Alert] = Field([], description="Oldest first. The brief view leaves them out.")


class Snapshot(Stored):
    automatic: bool
    step: int
    rows: int
    target_prior: PerClass


class Predictions(BaseModel):
    model_id: str = Field(description="The model that answered, also when it was asked for by name.")
    classes: list[str]
    labels: list[str]
    probabilities: list[list[float]] = Field(description="A row an instance, in the order of `classes`.")
    ids: list[str | None] = Field(description="A row's `id_column`, else its path in the archive, else its number.")
    warnings: list[Notice]
    sets: list[list[str]] | None = Field(None, description="With `coverage`: the classes that each row may have.")
    values: list[float] | None = Field(None, description="For a label that is a number. `classes` are then its bins.")


class StreamPredictions(Predictions):
    step: int = Field(description="The last step that has closed. These rows were predicted as of then.")
    target_prior: PerClass = Field(description="The stream's estimate, unless the request gave its own.")
    learned: bool = Field(description="False with `learn: false`, and while the stream is paused.")


class Point(BaseModel):
    step: int
    rows: int = Field(description="Learned from, up to and in this step.")
    target_prior: PerClass


class ChangePoint(BaseModel):
    step: int = Field(description="The likeliest first step with the new proportions.")
    detected_at: int = Field(description="The step at which the evidence sufficed.")
    before: PerClass
    after: PerClass = Field(description="As estimated on detection.")


class History(BaseModel):
    classes: list[str]
    points: list[Point] = Field(description="From step 0 on. The latest steps are all there, and older ones thin out.")
    change_points: list[ChangePoint] = Field(description="The latest ones, oldest first.")
    times: list[datetime | None] | None = Field(None, description="When each point's step closed, on a service.")

    def to_frame(self) -> "pl.DataFrame":
        """A row for each point, with `step`, `rows`, and `p_<class>` for each class."""
        import polars as pl  # The client starts without it.

        return pl.DataFrame(
            {"step": point.step, "rows": point.rows, **{f"p_{name}": point.target_prior[name] for name in self.classes}}
            for point in self.points
        )
