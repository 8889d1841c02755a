"""An audit's request, items and estimate: the same for the route, the client and the library."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from reprior.core.errors import Notice
from reprior.core.ordered import LabelKind, TargetDistribution
from reprior.core.results import Intervals, PerClass

USUAL_ROWS = 100


class AuditSize(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    rows: int | None = Field(None, ge=1, description=f"How many rows to draw. Default: {USUAL_ROWS}.")
    width: float | None = Field(
        None,
        gt=0,
        description="In place of `rows`: the widest interval that will do, of a share or of a number's mean.",
    )

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.rows and self.width:
            raise ValueError("give `rows` or `width`, and not both")
        return self


class AuditOptions(AuditSize, frozen=True):
    focus: list[str] = Field([], description="The classes that matter most. Default: all.")
    seed: int = Field(0, ge=0, lt=2**31)
    random_labels: bool = Field(
        False, description="Draw nothing, and take the target's own labels. You vouch that they were picked at random."
    )

    @model_validator(mode="after")
    def _draws_or_takes(self) -> Self:
        if self.random_labels and (self.rows or self.width):
            raise ValueError("`random_labels` draws no rows, so it takes neither `rows` nor `width`")
        return self


class RowLabel(BaseModel, extra="forbid", frozen=True):
    row: int = Field(strict=True)
    label: str | bool | int | float | None = Field(None, description="Null takes a label back.")
    skipped: bool = Field(False, description="The row was looked at, and could not be labelled.")


class AuditItem(BaseModel):
    row: int = Field(description="Its position in the target, from 0.")
    id: str
    chance: float = Field(description="That it would be drawn.")
    label: str | None = None
    skipped: bool = False


class AuditedPriors(BaseModel):
    """Among the target's rows. The intervals are 95%, class by class."""

    rows: int
    labeled: int
    target_prior: PerClass
    target_prior_interval: Intervals
    target_counts: PerClass
    target_counts_interval: Intervals
    accuracy: float = Field(description="Of the job's predicted labels.")
    accuracy_interval: tuple[float, float]
    target_distribution: TargetDistribution | None = Field(None, description="For grades and numbers.")


class AuditEstimate(AuditedPriors):
    agrees_with_job: bool = Field(description="False if the labels refute the job's own proportions, or its mean.")
    temperature: float = Field(description="Above 1, the job's probabilities are too sure.")
    segments: dict[str, AuditedPriors] | None = None
    warnings: list[Notice]


class AuditState(BaseModel):
    """All that an audit is, beside its job."""

    format_version: int = Field(1, ge=1, le=1)
    classes: list[str] = Field(description="The job's, and then any new ones among the labels.")
    label_kind: LabelKind = "class"
    target_rows: int
    focus: list[str]
    seed: int
    labeled: int = 0
    items: list[AuditItem] = Field([], description="In the order in which to label them.")
    estimate: AuditEstimate | None = Field(None, description="Null until there are labels.")
