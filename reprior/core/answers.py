"""Answers that the service writes and the client reads."""

from datetime import datetime
from typing import TYPE_CHECKING, Generic, TypeVar

from pydantic import BaseModel, Field

from reprior.core.errors import Notice
from reprior.core.results import PerClass

if TYPE_CHECKING:
    import polars as pl

Item = TypeVar("Item", bound=BaseModel)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(description="Null on the last page.")


class Progress(BaseModel):
    stage: str
    fraction: float


class Predictions(BaseModel):
    model_id: str = Field(description="The model that answered, also when it was asked for by name.")
    classes: list[str]
    labels: list[str]
    probabilities: list[list[float]] = Field(description="A row an instance, in the order of `classes`.")
    ids: list[str | None] = Field(description="A row's `id_column`, else its path in the archive, else its number.")
    warnings: list[Notice]
    sets: list[list[str]] | None = Field(None, description="With `coverage`: the classes that each row may have.")
    values: list[float] | None = Field(None, description="For a label that is a number. `classes` are then its bins.")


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
        """`step`, `rows` and `p_<class>`…"""
        import polars as pl  # The client starts without it.

        return pl.DataFrame(
            {"step": point.step, "rows": point.rows, **{f"p_{name}": point.target_prior[name] for name in self.classes}}
            for point in self.points
        )
