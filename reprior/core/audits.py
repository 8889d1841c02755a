"""An audit's request, items and estimate: the same for the route, the client and the library."""

import operator
import os
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, StringConstraints, model_validator

from reprior.core.direct_estimates import DirectEstimates, JudgeSlopes
from reprior.core.errors import Notice
from reprior.core.ordered import LabelKind, TargetDistribution
from reprior.core.read_options import Name, Names
from reprior.core.results import ClassPerformance, Intervals, PerClass
from reprior.core.series import Change, Comparison, Key
from reprior.core.viewable import Viewable

USUAL_ROWS = 100
FORMAT_VERSION = 2
# The rater of a label that names none.
UNNAMED = ""

Rater = Annotated[Name, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
SheetFormat = Literal["csv", "label-studio", "zip"]


class AuditSize(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    rows: int | None = Field(
        None,
        ge=1,
        description=f"How many rows to draw. The default is {USUAL_ROWS}, and there are never more than all.",
    )
    width: float | None = Field(
        None,
        gt=0,
        description="In place of `rows`: the widest interval that will do, of a share or of a number's mean. If the "
        "labels leave it wider, extend the audit with the same width.",
    )

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.rows and self.width:
            raise ValueError("give `rows` or `width`, and not both")
        return self


class AuditOptions(AuditSize, frozen=True):
    by: Name | None = Field(
        None,
        min_length=1,
        description="A column. Each of its values gets an estimate of its own, and small ones get more of the draws. "
        "The default is the job's.",
    )
    classes: Names = Field(
        [], max_length=1000, description="The classes that raters choose from, where no job or label names them yet."
    )
    focus: list[Name] = Field(
        [], description="The classes that matter most. Rows that could be of them are drawn more often."
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Another seed draws other rows.")
    random_labels: bool = Field(
        False,
        description="Draw nothing, and take the labels that the rows already hold. You vouch that those rows, or their "
        "groups, were picked at random.",
    )

    @model_validator(mode="after")
    def _draws_or_takes(self) -> Self:
        if self.random_labels and (self.rows or self.width):
            raise ValueError("`random_labels` draws no rows, so it takes neither `rows` nor `width`")
        return self


class Joining(BaseModel, frozen=True):
    """Where an audit of a dataset stands in a service's series."""

    series: Key | None = Field(None, description="The name of a series, which an audit of a `dataset` joins.")
    period: Key | None = Field(None, description="Its place there, such as 2026-03. It shows from the first label on.")
    replace: bool = Field(
        False,
        description="Take the period's place even if that drops its labels. A dataset with the same rows, in the same "
        "order, always keeps them.",
    )


class LabelOptions(BaseModel, extra="forbid", frozen=True):
    rater: Rater | None = Field(None, description="Who gave the labels that name no rater of their own.")
    new_classes: Names = Field(
        [], description="Names that are meant as classes, though they look like a slip or like a word for skipping."
    )
    on_conflict: Literal["refuse", "keep", "replace"] = Field(
        "refuse",
        description="What to do where a sheet contradicts a label that was given after the sheet was downloaded: "
        "`refuse` the sheet and name those rows, `keep` the audit's labels, or `replace` them with the sheet's.",
    )


class RowLabel(BaseModel, extra="forbid", frozen=True):
    row: int = Field(strict=True)
    label: str | bool | int | float | list[Name] | None = Field(
        None, description="A class, a number, or for tags a list of them. Null takes a label back."
    )
    rater: Rater | None = Field(None, description="Who gave it. It replaces only the same rater's earlier label.")
    skipped: bool = Field(False, description="The row was looked at, and could not be labelled.")


def row_labels(labels: Mapping[int, Any]) -> list[RowLabel]:
    """From a caller's labels by row, which may be NumPy's or pandas' values."""

    def plain(label: Any) -> Any:
        label = label.tolist() if hasattr(label, "tolist") else label
        if isinstance(label, list | tuple | set | frozenset):
            return [plain(tag) for tag in label]
        if str(label) in ("nan", "<NA>", "NaT") and not isinstance(label, str):
            return None
        return label if label is None or isinstance(label, str | int | float) else str(label)

    return [RowLabel(row=operator.index(row), label=plain(label)) for row, label in labels.items()]


def sheet_format_of(path: str | os.PathLike[str]) -> SheetFormat:
    formats: dict[str, SheetFormat] = {".json": "label-studio", ".zip": "zip"}
    return formats.get(Path(path).suffix.lower(), "csv")


class Handout(BaseModel, frozen=True):
    """A row is kept for one rater for some minutes."""

    rater: str
    until: datetime


class ReplacedLabel(BaseModel, frozen=True):
    rater: str
    label: str


class AuditItem(BaseModel):
    row: int = Field(description="Its position in its dataset, from 0.")
    id: str
    chance: float = Field(description="That it would be drawn.")
    draw: int = Field(0, description="Which of the audit's draws took it, from 0. Each extension is one more.")
    draw_chances: list[float] = Field([], description="Its chance in each draw, once there are several.")
    label: str | None = Field(
        None,
        description="With several raters it is their majority, or the mean of their numbers. It is null on a tie, "
        "and the estimate then shares the row among their classes. Tags have `;` between them, and `-` is none.",
    )
    raters: dict[str, str] = Field(
        {}, description="Each rater's label, once one has given a name. The empty name stands for all who gave none."
    )
    skipped: bool = False
    skipped_by: list[str] = Field([], description="The raters who could not label it.")
    handout: Handout | None = None
    replaced: list[ReplacedLabel] = Field([], description="The latest labels that were corrected or taken back.")
    stamps: dict[str, str] = Field({}, description="For each rater whose label came on a sheet: which sheet that was.")

    @property
    def votes(self) -> dict[str, str]:
        """Each rater's label."""
        return self.raters or ({} if self.label is None else {UNNAMED: self.label})

    @property
    def is_waiting(self) -> bool:
        return not (self.votes or self.skipped)


class NextRequest(BaseModel, extra="forbid", frozen=True):
    rater: Rater = Field(description="Who asks. Until they label the row, asking again gives them the same one.")
    second_opinion: bool = Field(False, description="Ask for a row that only other raters have labelled.")


class NextItem(BaseModel):
    """A row to label. It shows nothing that could sway the rater."""

    row: int
    id: str
    columns: dict[str, str | float | int | bool | None]
    image: str | None = Field(None, description="A picture, as a data URL.")
    until: datetime = Field(description="No one else gets the row before this time.")


class AuditedPriors(Viewable, BaseModel):
    """Among the audited rows, each counted by its weight. The intervals are 95%, class by class."""

    rows: int
    labeled: int
    target_prior: PerClass = Field(description="Each class's share. The shares of tags need not sum to 1.")
    target_prior_interval: Intervals
    target_counts: PerClass = Field(description="In rows, or with `weight_column` in that column's unit.")
    target_counts_interval: Intervals
    accuracy: float | None = Field(description="Of the job's predicted labels, or else of `prediction_column`.")
    accuracy_interval: tuple[float, float] | None
    target_distribution: TargetDistribution | None = Field(None, description="For grades and numbers.")
    direct: DirectEstimates | None = Field(None, description="From these rows' labels alone, for a series to add up.")


class Agreement(BaseModel):
    alpha: float | None = Field(
        description="Krippendorff's alpha: 1 is full agreement, and 0 is no more than chance. It is null until rows "
        "have two labels, and where all labels are the same."
    )
    disputed_rows: list[int] = Field(description="The rows whose raters differ.")


class AuditEstimate(AuditedPriors):
    agrees_with_job: bool | None = Field(
        description="False if the job's proportions, or its mean, differ from the audit's by more than their two "
        "intervals allow. Null without a job."
    )
    temperature: float | None = Field(description="Above 1, the job's probabilities are too sure. Null without a job.")
    performance: dict[str, ClassPerformance] | None = Field(
        None, description="Each class's precision and recall, of `prediction_column` or else of the job's labels."
    )
    agreement: Agreement | None = Field(None, description="With several raters.")
    by: str | None = Field(None, description="The column of `segments`.")
    segments: dict[str, AuditedPriors] | None = Field(None, description="By each value of the column `by`.")
    judge_slopes: JudgeSlopes | None = None
    warnings: list[Notice]


class SegmentComparison(Comparison):
    """One segment less another. `change` is about the audited rows, so it is exact once all are labelled."""

    population_change: dict[str, Change] = Field(
        description="The same for the rates behind those rows, which is the question if they are a sample themselves."
    )


class AuditState(Viewable, BaseModel):
    """All that an audit is, beside its rows and its job."""

    format_version: int = Field(FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    classes: list[str] = Field(description="Those known at the start, and then any new ones among the labels.")
    label_kind: LabelKind = "class"
    target_rows: int
    by: str | None = None
    segments: list[str] = Field([], description="The values of `by`.")
    focus: list[str]
    seed: int
    declared_classes: list[str] = Field([], description="The `classes` that the audit was started with.")
    is_drawn_by_group: bool = Field(False, description="Whether the rows of a group were picked together.")
    held_chances: list[float] = Field(
        [], description="With `random_labels`: the share of rows that held a label, in all or in each segment."
    )
    fingerprint: str = Field("", description="Of the rows' contents.")
    sheet_key: str = Field("", description="Its sheets carry this. It follows from the rows and the plan.")
    labeled: int = 0
    items: list[AuditItem] = Field([], description="In the order in which to label them.")
    estimate: AuditEstimate | None = Field(None, description="Null until there are labels.")
    warnings: list[Notice] = Field([], description="About the plan, and about the latest sheet.")
