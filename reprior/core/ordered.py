"""Labels that have an order: grades, and numbers. A number's classes are the bins that it is cut into."""

import math
from itertools import pairwise
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, Field, model_validator

from reprior.core.errors import InvalidInputError

LabelKind = Literal["class", "ordinal", "number", "tags"]
LEVELS = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
# For mechanism transfer. Contrastive ICA learns from how domains differ, and two show only one component.
FEWEST_DOMAINS = 3
# How many labelled target rows it takes. Leaving one out must leave two to mix, and the time grows with a high power of
# their number.
FEWEST_LABELED = 3
MOST_LABELED = 60


class Labels(NamedTuple):
    """What is known of a job's labels before it runs."""

    classes: list[str]
    kind: LabelKind = "class"


class LabelScale(BaseModel, frozen=True, allow_inf_nan=False):
    """Where each class lies."""

    kind: Literal["ordinal", "number"]
    positions: list[float] = Field(description="For each class: its grade's value, or the mean label in its bin.")
    edges: list[float] = Field([], description="For a number: where each bin but the first begins.")
    grades: list[str] = Field(
        [], description="For grades: all of them, by rank. Some may be no class, for want of rows."
    )
    grade_values: list[float] = Field([], description="For grades that are numbers. Others count by rank, from 0.")
    lowest: float = Field(description="Among the source's labels.")
    highest: float
    is_signed: bool = Field(False, description="Whether a label below 0 was seen. If not, no value is put there.")

    @model_validator(mode="after")
    def _rises(self) -> Self:
        edge_count = len(self.positions) - 1 if self.is_number else 0
        if len(self.edges) != edge_count:
            raise ValueError("a number has one edge between each two bins, and a grade has none")
        if any(a >= b for values in (self.positions, self.edges) for a, b in pairwise(values)):
            raise ValueError("positions and edges must rise")
        if len(self.grade_values) not in (0, len(self.grades)):
            raise ValueError("grade_values must give each grade a value")
        return self

    @property
    def value_of_grade(self) -> dict[str, float]:
        return dict(zip(self.grades, self.grade_values or map(float, range(len(self.grades))), strict=True))

    @property
    def is_number(self) -> bool:
        return self.kind == "number"

    @property
    def floor(self) -> float:
        return -math.inf if self.is_signed else 0


class Distribution(BaseModel):
    """The distribution of a label. A grade that is no number counts as its rank, from 0."""

    mean: float
    standard_deviation: float
    quantiles: dict[str, float] = Field(description="By level, such as `0.5`.")


class TargetDistribution(Distribution):
    """The label's distribution among the target's rows."""

    mean_interval: tuple[float, float] | None = Field(description="95%. Null where a method estimates no shift.")
    quantile_intervals: dict[str, tuple[float, float]] | None = Field(None, description="95%, level by level.")


class ValueErrors(BaseModel):
    """The root mean squared error of the predicted values."""

    adapted: float
    unadapted: float


class Transfer(BaseModel):
    """How a job learned from several domains and a few labelled target rows.

    Beside `mechanism`, the method `auto` has three Gaussian processes on the labelled rows. `domain-slopes` starts from
    a line with the slopes that hold within the source's domains, `source-model` from the regression on the whole
    source, and `target-rows` from nothing. Each model gets a share by its leave-one-out error, since among so few rows
    the least error is often luck.
    """

    chosen: str = Field(description="The model with the largest share.")
    shares: dict[str, float] = Field(description="Of each model in the predicted values.")
    errors: dict[str, float] = Field(description="Each model's root mean squared error, leaving one such row out.")
    error: float = Field(description="The same for all together, by their shares.")
    labeled_rows: int
    is_typical: bool = Field(True, description="False if the labelled rows' inputs differ from the target's.")
    made_rows: int = Field(description="How many new rows mechanism transfer made and kept.")


def mean_columns(distribution: TargetDistribution | None) -> dict[str, float | None]:
    """The mean and its interval, as columns of a table."""
    if distribution is None:
        return {}
    low, high = distribution.mean_interval or (None, None)
    return {"mean": distribution.mean, "mean_low": low, "mean_high": high}


def not_for_numbers(what: str, advice: str = "") -> InvalidInputError:
    return InvalidInputError("not_for_numbers", f"{what} does not apply to a label that is a number. {advice}".strip())


def not_for_tags() -> InvalidInputError:
    return InvalidInputError(
        "not_for_tags",
        "A job learns one class for each row, so it takes no label_kind=tags. For each tag's share, audit the dataset. "
        "For a model, run a job of two classes for each tag.",
    )


def check_decisions(is_number: bool, costs: object, coverage: float | None) -> None:
    if is_number and costs:
        raise not_for_numbers("`costs`", "Its predicted values minimise the squared error.")
    if is_number and coverage is not None:
        raise not_for_numbers("`coverage`", "A row's `probabilities` over the bins show its range.")


def too_few_domains(count: int) -> InvalidInputError:
    return InvalidInputError(
        "too_few_domains",
        f"The method `mechanism` learns from how the source's domains differ. It needs {FEWEST_DOMAINS} domains or "
        f"more, and the source has {count}. Name each row's domain in domain_column, or give several `sources`.",
    )
