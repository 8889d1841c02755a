"""Changes between targets, series of periods, rules and alerts: the same for the routes, the client and the library."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from reprior.core.direct_estimates import DirectEstimates, JudgeSlopes
from reprior.core.errors import Notice
from reprior.core.findings import Verdict
from reprior.core.ordered import LabelKind, TargetDistribution, mean_columns
from reprior.core.read_options import Name
from reprior.core.results import Advice, ErrorParts, Intervals, PerClass, Weighting
from reprior.core.viewable import Viewable

if TYPE_CHECKING:
    import polars as pl

Every = Literal["day", "week", "month"]
WebhookState = Literal["pending", "delivered", "failed"]
SERIES_COLUMNS: dict[str, Any] = {
    "period": str,
    "class": str,
    **dict.fromkeys(["target_prior", "target_prior_low", "target_prior_high"], float),
    **dict.fromkeys(["change", "change_low", "change_high"], float),
    "direction": str,
    "rows": int,
    "verdict": str,
    "audited": bool,
    "job": str,
    "labels": int,
    **dict.fromkeys(["trend", "trend_low", "trend_high"], float),
    "trend_direction": str,
    "trend_since": str,
}
MEAN_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(["mean", "mean_low", "mean_high", "mean_change"], float),
    "mean_direction": str,
    **dict.fromkeys(["mean_trend", "mean_trend_low", "mean_trend_high"], float),
    "mean_trend_direction": str,
    "mean_trend_since": str,
}


def _fits_a_url(text: str) -> str:
    if not text.isprintable() or "/" in text or not text.strip(". "):
        raise ValueError("it stands in a URL, so it must be printable, hold no /, and be more than dots and spaces")
    return text


Key = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_fits_a_url)]


class Shares(BaseModel):
    target_prior: PerClass
    target_prior_interval: Intervals
    target_distribution: TargetDistribution | None = Field(None, description="For grades and numbers.")


class Reading(Shares):
    """What a rule is held against."""

    verdict: Verdict | str | None


class PartEvidence(BaseModel):
    """What is known of a period's rows, or of one segment's, before any other period is heard."""

    rows: int
    weight: float = Field(1, description="As a share of the period's.")
    independent_rows: float = Field(description="What the rows are worth, given weights and groups.")
    job: Reading | None = None
    verdict_p_value: float = Field(0, description="Of the test behind a verdict that says that something has moved.")
    labels: int = 0
    audit: Shares | None = None
    direct: DirectEstimates | None = None

    @property
    def unseen_share(self) -> float:
        """How large a class could be that no label has shown, by the rule of three."""
        return min(3 / self.labels, 1) * (1 - self.labels / self.rows) if self.labels else 1


class PeriodEvidence(BaseModel):
    whole: PartEvidence
    by: str | None = None
    segments: dict[str, PartEvidence] = {}
    judge_slopes: JudgeSlopes | None = None


class Figures(Reading):
    """All that a comparison needs of a job or an audit, and that a series keeps of it.

    The shares are those of this period alone.
    """

    evidence: PeriodEvidence | None = None
    takes_earlier_labels: bool = Field(False, description="If not, the period shows these shares in its series too.")
    classes: list[str]
    rows: int
    audited: bool = Field(description="Whether an audit's labels count in the figures.")
    rests_on_job: bool = False
    errors: ErrorParts
    label_kind: LabelKind = "class"
    grades: list[str] = []
    grade_values: list[float] = []
    weighting: Weighting | None = None

    @property
    def labels(self) -> int | None:
        """How many rows are labelled. None where only the figures that came of them were kept."""
        count = self.evidence.whole.labels if self.evidence else 0
        return None if self.audited and not count else count

    @property
    def by(self) -> str | None:
        return self.evidence.by if self.evidence else None

    @property
    def is_weighted(self) -> bool:
        direct = self.evidence and self.evidence.whole.direct
        return self.weighting is not None or bool(direct and direct.is_weighted)

    @property
    def is_of_job(self) -> bool:
        return self.evidence is None or self.evidence.whole.job is not None

    @property
    def unseen_share(self) -> float:
        """How large a class could be that the figures lack."""
        return self.evidence.whole.unseen_share if self.evidence else 1

    @property
    def independent_rows(self) -> float:
        if self.evidence:
            return self.evidence.whole.independent_rows
        return self.weighting.effective_rows if self.weighting else self.rows


class Change(BaseModel):
    difference: float
    interval: tuple[float, float] = Field(description="95%, for the rates behind the rows.")
    direction: Literal["up", "down", "unclear"]

    @classmethod
    def of(cls, difference: float, low: float, high: float) -> Self:
        change = cls(difference=difference, interval=(low, high), direction="unclear")
        if low > 0:
            change.direction = "up"
        elif high < 0:
            change.direction = "down"
        return change


class Comparison(Viewable, BaseModel):
    """The change from one target to another.

    An interval adds each target's own error to what is left of the source's. Between jobs from one model, the source's
    error cancels, except for a part that grows with the change. Between jobs that trained with one source, seed and
    learner, three quarters of its variance cancel. Otherwise it counts in full, as it does for an audit's estimate
    and for jobs that differ in `estimator` or `assume`.
    """

    change: dict[str, Change] = Field(description="This target less the other. Empty for a number with other bins.")
    mean_change: Change | None = Field(None, description="For grades and numbers.")
    warnings: list[Notice]


class Rule(BaseModel, extra="forbid", frozen=True, serialize_by_alias=True, allow_inf_nan=False):
    """A `class` with `above` or `below`, a `verdict`, or for grades and numbers `mean_above` or `mean_below`.

    In a series, `segment` is the value of `by` that it watches, and `*` is each of them.
    """

    class_name: str | None = Field(None, alias="class", exclude_if=lambda value: value is None)
    above: float | None = Field(None, ge=0, le=1, exclude_if=lambda value: value is None)
    below: float | None = Field(None, ge=0, le=1, exclude_if=lambda value: value is None)
    verdict: Verdict | None = Field(None, exclude_if=lambda value: value is None)
    mean_above: float | None = Field(None, exclude_if=lambda value: value is None)
    mean_below: float | None = Field(None, exclude_if=lambda value: value is None)
    segment: Name | None = Field(None, max_length=1000, exclude_if=lambda value: value is None)

    @property
    def is_of_mean(self) -> bool:
        return self.mean_above is not None or self.mean_below is not None

    @property
    def limits(self) -> tuple[float | None, float | None]:
        """What the figure must fall below, and what it must rise above."""
        return (self.mean_below, self.mean_above) if self.is_of_mean else (self.below, self.above)

    @model_validator(mode="after")
    def _has_one_condition(self) -> Self:
        conditions = [self.above, self.below, self.verdict, self.mean_above, self.mean_below]
        has_one_condition = sum(condition is not None for condition in conditions) == 1
        needs_class = self.above is not None or self.below is not None
        if not has_one_condition or needs_class != (self.class_name is not None):
            raise ValueError(
                "a rule is a `class` with either `above` or `below`, or else a `verdict`, `mean_above` or `mean_below`"
            )
        return self


class Rules(BaseModel, extra="forbid", frozen=True):
    rules: Annotated[list[Rule], Field(max_length=100), AfterValidator(lambda rules: list(dict.fromkeys(rules)))]
    webhook: str | None = Field(None, max_length=2000, description="An allowed URL that is told of each alert.")


class Alert(BaseModel):
    id: str
    rule: Rule
    state: Literal["firing", "cleared", "withdrawn"] = Field(
        description="It is `withdrawn` once its rule, or the period or step that set it off, is gone."
    )
    message: str
    fired_at: datetime
    period: str | None = Field(None, description="For a series.")
    segment: str | None = Field(None, description="For a rule with `segment`.")
    step: int | None = Field(None, description="For a stream.")
    share: float | None = Field(None, description="The share of the rule's class, or the mean, when it fired.")
    interval: tuple[float, float] | None = None
    webhook_state: WebhookState | None = None


class PeriodPart(Reading):
    """A period, or one of its segments, from its own rows and the labels of this and earlier periods."""

    rows: int
    labels: int | None = Field(0, description="How many of its own rows are labelled. Null if that was not recorded.")
    change: dict[str, Change] | None = Field(description="Against the period before.")
    mean_change: Change | None = Field(None, description="The same, for the mean of grades or numbers.")


class Period(PeriodPart):
    period: str
    job: str | None = Field(None, description="It may have been deleted. Null outside the service.")
    audit: str | None = Field(None, description="The audit of a dataset that it comes from, in place of a job.")
    audited: bool = Field(description="Whether labels of its own rows count in the figures.")
    earlier_labels: int = Field(0, description="How many labels of earlier periods count in them.")
    rests_on_job: bool = Field(
        False,
        description="For an audited period: its labels, and the earlier ones, are too few to check the job. The "
        "intervals then hold only as far as the job's do.",
    )
    by: str | None = None
    segments: dict[str, PeriodPart] | None = Field(None, description="By each value of the column `by`.")

    @property
    def rests_on_labels(self) -> bool:
        """Whether the figures hold whatever has shifted."""
        return self.audited and not self.rests_on_job


class Trend(Change):
    """The latest period's level less that of the period `since`. A level is free of one period's ups and downs."""

    since: str = Field(description="The last period before the move. If that is `unclear`, the first that was used.")


class SeriesFigures(Viewable, BaseModel):
    name: str
    classes: list[str] = Field(description="Also those that only an audit found. For a number, the latest bins.")
    label_kind: LabelKind = "class"
    periods: list[Period] = Field(description="In the order of the dates and numbers in their names.")
    trend: dict[str, Trend] | None = Field(None, description="Over the latest 24 periods at most. Null with only one.")
    mean_trend: Trend | None = Field(None, description="The same, for the mean of grades or numbers.")
    advice: Advice | None = Field(
        None, description="How many more labels the latest period needs for intervals of `width`. Null if it has them."
    )
    rules_revision: str | None = Field(
        None,
        description="Send it as `revision` with new rules, which are then refused if these have changed meanwhile.",
    )
    rules: list[Rule]
    webhook: str | None = None
    alerts: list[Alert] = Field(description="In the order of their periods.")

    def to_frame(self) -> "pl.DataFrame":
        """A row for each period and class. The latest period's rows have the trend.

        With segments, each has such rows too, and the whole's have no `segment`. Grades and numbers have the mean and
        its change in each row.
        """
        import polars as pl  # The client starts without it.

        columns = dict(SERIES_COLUMNS)
        if any(period.segments for period in self.periods):
            columns |= {"segment": str}
        if self.label_kind in ("ordinal", "number"):
            columns |= MEAN_COLUMNS
        rows = []
        for period in self.periods:
            for segment, part in [(None, period), *(period.segments or {}).items()]:
                cells = {"segment": segment, **period.model_dump(include={"period", "audited", "job"})}
                cells |= part.model_dump(include={"rows", "verdict", "labels"}) | _mean_cells(part)
                trends = (self.trend or {}) if part is self.periods[-1] else {}
                cells |= _trend_cells("mean_trend", self.mean_trend if part is self.periods[-1] else None)
                for name in part.target_prior:
                    rows.append(cells | _class_cells(part, name) | _trend_cells("trend", trends.get(name)))
        return pl.DataFrame(rows, columns)


def _class_cells(part: PeriodPart, name: str) -> dict[str, Any]:
    low, high = part.target_prior_interval[name]
    cells = {"class": name, "target_prior": part.target_prior[name], "target_prior_low": low, "target_prior_high": high}
    if change := (part.change or {}).get(name):
        low, high = change.interval
        cells |= {"change": change.difference, "change_low": low, "change_high": high, "direction": change.direction}
    return cells


def _mean_cells(part: PeriodPart) -> dict[str, Any]:
    cells: dict[str, Any] = mean_columns(part.target_distribution)
    if change := part.mean_change:
        cells |= {"mean_change": change.difference, "mean_direction": change.direction}
    return cells


def _trend_cells(column: str, trend: Trend | None) -> dict[str, Any]:
    if trend is None:
        return {}
    low, high = trend.interval
    cells = {"": trend.difference, "_low": low, "_high": high, "_direction": trend.direction, "_since": trend.since}
    return {column + suffix: value for suffix, value in cells.items()}
