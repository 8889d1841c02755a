"""What a job reports. A value per class is keyed by class; a part that a method does not have is null."""

from typing import TYPE_CHECKING, Self

from pydantic import BaseModel, Field

from reprior.core.correction import Backtest, Correction
from reprior.core.errors import NotFoundError, Notice
from reprior.core.findings import Diagnosis, Novelty
from reprior.core.ordered import (
    Distribution,
    LabelKind,
    LabelScale,
    TargetDistribution,
    Transfer,
    ValueErrors,
    mean_columns,
)
from reprior.core.viewable import Viewable

if TYPE_CHECKING:
    import polars as pl

PerClass = dict[str, float]
Intervals = dict[str, tuple[float, float]]


class Advice(BaseModel):
    """The size of an audit that would narrow the answer."""

    labels: int = Field(description="How many labels the audit needs.")
    width: float = Field(description="About how wide the widest interval of a share would then be.")


class Priors(Viewable, BaseModel):
    classes: list[str]
    source_prior: PerClass = Field(description="The frequency of the uploaded labels, by weight if they have any.")
    target_prior: PerClass = Field(description="The estimate of each class's share of the target.")
    target_prior_interval: Intervals | None = Field(description="Each class's 95% interval among the uploaded rows.")
    population_prior_interval: Intervals | None = Field(
        description="Each class's 95% interval in the population that those rows were drawn from."
    )
    target_counts: PerClass | None = Field(
        description="The estimate in rows, or in the unit of `weight_column`. Null for a job with no target."
    )
    target_counts_interval: Intervals | None
    importance_weights: PerClass = Field(description="`target_prior / source_prior`, for the source's classes.")
    importance_weights_interval: Intervals | None
    advice: Advice | None = Field(
        None, description="The size of an audit that would help. Null where every interval is narrower than 0.1."
    )
    warnings: list[Notice]

    def to_frame(self) -> "pl.DataFrame":
        """A row for each class. An interval gives two columns, such as `target_prior_low` and `target_prior_high`."""
        import polars as pl  # The client starts without it.

        columns: dict[str, list] = {"source_prior": [self.source_prior.get(name) for name in self.classes]}
        for field in ("target_prior", "target_counts", "importance_weights"):
            values = getattr(self, field) or {}
            intervals = getattr(self, f"{field}_interval") or {}
            ends = [intervals.get(name, (None, None)) for name in self.classes]
            columns[field] = [values.get(name) for name in self.classes]
            columns[f"{field}_low"] = [low for low, _ in ends]
            columns[f"{field}_high"] = [high for _, high in ends]
        return pl.DataFrame(columns).cast(pl.Float64).insert_column(0, pl.Series("class", self.classes))


class ClassPseudoLabels(BaseModel):
    quota: int
    selected: int
    threshold: float | None = Field(description="The score at the quota's rank. Null when the quota is 0.")
    mean_confidence: float | None
    effective_sample_size: float
    mmd_before: float | None = Field(description="Between the class's source rows and its pseudo-labelled rows.")
    mmd_after: float | None = Field(description="The same, with the rows' weights.")


class PseudoLabels(BaseModel):
    selected: int
    per_class: dict[str, ClassPseudoLabels]


class Intermediate(BaseModel):
    """The source and the pseudo-labelled rows together."""

    prior: PerClass
    importance_weights: PerClass = Field(description="The target's prior over this one.")


class Round(BaseModel):
    number: int = Field(description="Round 0 learns from the source alone.")
    ratio: float
    held_out_loss: float = Field(description="Log loss on held-out source rows, weighted to the target's prior.")
    pseudo_labels: PseudoLabels | None = Field(description="Each fold makes its own. These are the first fold's.")
    pool: dict[str, float] = Field(description="Each learner's share of the pooled score.")


class Rounds(BaseModel):
    tried: list[Round]
    kept: int
    prior_from: int = Field(description="The round whose scores gave `target_prior`.")
    reason: str


class TimeBudget(BaseModel):
    seconds: float
    effort: float = Field(
        description="What the budget came to. The same job with it, and no budget, gives this result."
    )


class EstimatedAccuracy(BaseModel):
    """On the target, without its labels."""

    adapted: float
    unadapted: float
    interval: tuple[float, float] | None = Field(None, description="95%, for `adapted`.")


class ClassPerformance(BaseModel):
    precision: float | None = Field(description="Null for a class that is never predicted.")
    recall: float | None = Field(description="Null for a class that is taken to be absent.")
    precision_interval: tuple[float, float] | None = Field(None, description="95%, as is the next.")
    recall_interval: tuple[float, float] | None = None


class EstimatedPerformance(BaseModel):
    """Of the adapted model's labels on the target, without its labels."""

    per_class: dict[str, ClassPerformance]
    expected_cost: float = Field(description="For one row. Without `costs`, the error rate.")
    unadapted_expected_cost: float = Field(description="The same for the unadapted model's likeliest classes.")


class GroupCounts(BaseModel):
    """The target counted in groups, each of which is taken to hold one class."""

    groups: int
    counts: PerClass
    counts_interval: Intervals


class Segment(Priors):
    """The target's rows with one value of the column `by`."""

    rows: int
    model_prior: PerClass = Field(description="What the model assumes here. A small segment's leans on the others.")
    group_counts: GroupCounts | None = None
    target_distribution: TargetDistribution | None = None
    correction: Correction | None = None
    diagnosis: Diagnosis


class RowWeights(BaseModel):
    """Of a method that weighs each source row by itself. The weights have a mean of 1."""

    effective_sample_size: float
    largest: float
    chosen: dict[str, float] = Field(description="What the method chose for itself, such as a bandwidth.")


class ErrorParts(BaseModel):
    """Standard errors by their cause. Two jobs from one source share the second kind, so a comparison needs both."""

    of_target: PerClass = Field(description="For the population: the draw of these rows, their scores, and any drift.")
    of_source: PerClass
    source: str | None = Field(None, description="Equal for jobs that were measured on the same labelled rows.")
    model: str | None = Field(None, description="Equal for jobs whose rows were also scored by the same model.")
    estimator: str | None = Field(None, description="Equal for jobs that also made their estimates in the same way.")
    independent_rows: float | None = Field(None, description="What the rows are worth, given weights and groups.")
    row_variances: PerClass | None = Field(None, description="The mean of p(1 − p) over the rows, for each class.")


class PredictionSets(BaseModel):
    """Of the target's rows."""

    coverage: float = Field(description="How often a set is meant to hold the true class.")
    mean_size: float
    empty_share: float = Field(description="Of rows for which no class is likely enough.")


class Evaluation(BaseModel):
    """Against the target's labels, which reach nothing else."""

    rows: int
    accuracy: float
    unadapted_accuracy: float
    macro_f1: float
    cost: float | None = Field(None, description="For one row, with `costs`. Rows of unknown classes are left out.")
    weight_error: float = Field(description="The squared Euclidean distance from the true importance weights.")
    prior_distance: float = Field(description="The total variation from the true proportions.")
    true_prior: PerClass
    true_mean: float | None = Field(None, description="For grades and numbers, as is the next.")
    earth_movers_distance: float | None = Field(None, description="From the true proportions, in the label's unit.")
    value_errors: ValueErrors | None = Field(None, description="For a number.")


class Weighting(BaseModel):
    """A dataset whose rows count by their `weight_column`."""

    column: str
    rows: int
    effective_rows: float = Field(description="How many rows of equal weight they are worth, by Kish's formula.")


class Answer(Priors):
    """What the evidence says of the target."""

    source_weighting: Weighting | None = Field(None, description="If the source of a job that trains has weights.")
    target_weighting: Weighting | None = Field(
        None, description="If the target has weights. Every share, count, mean and accuracy then goes by them."
    )
    costs: dict[str, PerClass] | None = Field(None, description="What the labels minimise: the job's or its model's.")
    by: str | None = Field(None, description="The column of `segments`: the job's, or else its model's.")
    label_scale: LabelScale | None = Field(None, description="For grades and numbers: where each class lies.")
    source_distribution: Distribution | None = Field(
        None, description="For grades and numbers: the source's mean and quantiles."
    )
    target_distribution: TargetDistribution | None = Field(None, description="The same for the target, with intervals.")
    estimated_value_errors: ValueErrors | None = Field(
        None, description="For a number: the error to expect of its values, if label shift holds."
    )
    transfer: Transfer | None = Field(None, description="For a number, with domains and a few labelled target rows.")
    correction: Correction | None = Field(
        None, description="How strongly the estimate was corrected. Null where no proportions were estimated."
    )
    estimated_accuracy: EstimatedAccuracy | None = Field(
        None, description="Before and after adapting. Null for the methods for other shifts."
    )
    estimated_performance: EstimatedPerformance | None = Field(
        None, description="Each class's precision and recall, and the expected cost."
    )
    group_counts: GroupCounts | None = Field(
        None, description="With `group_column`: the estimate in groups. Null for a target with weights."
    )
    segments: dict[str, Segment] | None = Field(
        None,
        description="With `by`: an estimate for each of that column's values, which are spelled as categories are: "
        "`3`, `007`, `true`, `2024-01-31`, or the empty name.",
    )
    errors: ErrorParts | None = Field(None, description="For comparisons. Null where they take the intervals alone.")


class Checks(BaseModel):
    """How far the answer can be trusted."""

    diagnosis: Diagnosis | None = Field(None, description="Whether it is label shift. Null for a job with no target.")
    novelty: Novelty | None = Field(None, description="The share of target rows that belong to no known class.")
    backtest: Backtest | None = Field(None, description="For a source with three domains or more.")
    confusion_matrix: list[list[float]] | None = Field(
        None, description="Held-out source rows, by [true, predicted] class before adaptation. Null past 200 classes."
    )
    prediction_sets: PredictionSets | None = Field(None, description="With `coverage`, and a target.")
    evaluation: Evaluation | None = Field(None, description="How well the job did, if the target has labels.")


class Training(BaseModel):
    """How the model was made."""

    model_id: str | None = Field(None, description="Null outside the service.")
    learners: list[str]
    columns_left_out: dict[str, str] | None = Field(
        None, description="The reason for each column that has another scale or other values in the target."
    )
    pseudo_labels: PseudoLabels | None = Field(
        None, description="For a method that self-trains: the rows that it chose."
    )
    intermediate: Intermediate | None = None
    rounds: Rounds | None = Field(None, description="For `auto`: each round, which one was kept, and why.")
    row_weights: RowWeights | None = Field(None, description="For the methods for other shifts.")
    time_budget: TimeBudget | None = Field(None, description="With that option: the effort that the job chose.")


class Result(Training, Checks, Answer):
    """What a job found. A value for each class is keyed by class, and a part that a method does not have is null.

    Attributes
    ----------
    target_prior, target_counts, importance_weights : dict of class to float
        The estimate. Each has a 95% interval beside it, such as `target_prior_interval`.
    target_distribution : TargetDistribution
        For grades and numbers: the label's `mean`, its `mean_interval`, and its `quantiles`.
    advice : Advice
        Where an interval is wide: how many labels an audit needs to narrow it.
    correction : Correction
        How strongly the estimate was corrected for label shift, and its two ends.
    backtest : Backtest
        With domains: how each one's proportions were estimated when it was left out.
    novelty : Novelty
        The share of target rows that belong to no known class.
    diagnosis : Diagnosis
        Whether new proportions explain the target, and what to do next.
    warnings : list of Notice

    Examples
    --------
    >>> low, high = adapted.result.target_prior_interval["sick"]
    >>> low < 0.4 < high
    True
    """

    @classmethod
    def of(cls, answer: Answer, checks: Checks, training: Training, warnings: list[Notice]) -> Self:
        """`warnings` are all of the job's, the answer's among them."""
        return cls(**dict(answer) | dict(checks) | dict(training) | {"warnings": warnings})

    @property
    def label_kind(self) -> LabelKind:
        return self.label_scale.kind if self.label_scale else "class"

    @property
    def target_rows(self) -> int:
        """How many rows the target has. With weights, its counts add up to another number."""
        if self.target_weighting:
            return self.target_weighting.rows
        return round(sum((self.target_counts or {}).values()))

    def segments_frame(self) -> "pl.DataFrame":
        """`to_frame` of every segment, after the columns `segment`, `rows` and `verdict`."""
        import polars as pl

        if not self.segments:
            raise NotFoundError("no_output", "The job has no segments. Run it with `by`.")
        frames = []
        for name, segment in self.segments.items():
            means = mean_columns(segment.target_distribution)
            frame = segment.to_frame().select(
                pl.lit(name).alias("segment"),
                pl.lit(segment.rows).alias("rows"),
                pl.lit(segment.diagnosis.verdict).alias("verdict"),
                pl.all(),
                *(pl.lit(value, pl.Float64).alias(column) for column, value in means.items()),
            )
            frames.append(frame)
        return pl.concat(frames)
