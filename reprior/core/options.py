"""A job's options: the same model for the route, the worker, the command line and the library."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from reprior.core.catalogue import ESTIMATORS, LABEL_SHIFT_METHODS, OTHER_SHIFT_METHODS, PIXEL_LEARNERS, VECTOR_LEARNERS

Costs = dict[str, dict[str, Annotated[float, Field(ge=-1e15, le=1e15)]]]


COSTS_HELP = (
    "`{true class: {predicted class: cost}}`. Labels then minimise the expected cost; probabilities do not change. "
    "A mistake that is left out costs 1, and a right answer 0."
)

Coverage = Annotated[float, Field(gt=0, lt=1)]
COVERAGE_HELP = "Such as 0.9. Each row then also gets a set of classes, which holds its true class that often."
LEAST_EFFORT = 0.05
Assumption = Literal["auto", "label_shift", "covariate_shift"]
ASSUME_HELP = (
    "`auto`, the default, corrects as far as the evidence goes, and allows for drift. `label_shift` gives the papers' "
    "full correction with its narrow interval, and `covariate_shift` no correction."
)
RATIO_ESTIMATORS = ("kmm", "ulsif", "rulsif", "classifier")
if TYPE_CHECKING:  # A type checker cannot follow names that are computed.
    MethodName = str
    EstimatorName = str
    AnyEstimatorName = str
    LearnerName = str
else:
    MethodName = Literal[*LABEL_SHIFT_METHODS, *OTHER_SHIFT_METHODS]
    EstimatorName = Literal[*ESTIMATORS]
    AnyEstimatorName = Literal[*ESTIMATORS, *RATIO_ESTIMATORS]
    LearnerName = Literal["auto", *VECTOR_LEARNERS, *PIXEL_LEARNERS, "pretrained"]


class LearnerOptions(BaseModel, extra="forbid", frozen=True):
    name: LearnerName = "auto"
    encoder: str | None = Field(None, description="One of the encoders that the operator allows. Default: the first.")
    finetune: bool = Field(False, description="With `pretrained`: train the encoder's last quarter too.")

    @model_validator(mode="after")
    def _needs_an_encoder(self) -> Self:
        if (self.finetune and self.name != "pretrained") or (self.encoder and self.name not in ("auto", "pretrained")):
            raise ValueError("`encoder` and `finetune` need the learner `pretrained`")
        return self


def _by_name(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


class JobOptions(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    method: MethodName = "auto"
    estimator: AnyEstimatorName | None = Field(
        None, description="Default: `rlls` for `als`, else `auto`. The last four are for `covariate`."
    )
    assume: Assumption | None = Field(None, description=ASSUME_HELP)
    learner: Annotated[LearnerOptions, BeforeValidator(_by_name)] = LearnerOptions()
    ratio: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The share of the target to pseudo-label. Default: 0.3, and 0.9 for the last round of `auto`.",
    )
    beta: float = Field(0.1, ge=0, le=1e9, description="β of Eq. 11. A larger one keeps pseudo-label weights nearer 1.")
    effort: float = Field(1, ge=LEAST_EFFORT, le=20, description="Scales steps and trees: trades time for accuracy.")
    time_budget: float | None = Field(
        None,
        gt=0,
        le=1e7,
        description="Seconds. The job lowers its `effort` to end in them, and records what it chose.",
    )
    folds: int | None = Field(None, ge=2, le=20, description="Default: 5 for `auto` on tables and encoders, else 3.")
    seed: int = Field(0, ge=0, lt=2**31)
    target_labeled_sampling: Literal["unknown", "random"] = Field(
        "unknown", description="With `random`, the class counts of `target_labeled` inform the prior."
    )
    target_prior: dict[str, float] | None = Field(None, description="Known proportions, in place of a target.")
    costs: Costs | None = Field(None, description=COSTS_HELP)
    coverage: Coverage | None = Field(None, description=COVERAGE_HELP)
    by: str | None = Field(None, min_length=1, description="A target column. Each of its values gets its own prior.")
    reference: bool = Field(
        True,
        description="Keep the source's held-out scores in the artifact. Streams and jobs from a `model` need them.",
    )
    keep_inputs: bool = Field(
        False, description="Keep some prepared source rows in the reference too, for streams that train a head."
    )
    gamma: float | None = Field(None, ge=0, le=1, description="For `covariate`: the power that flattens the weights.")
    alpha: float | None = Field(None, ge=0, lt=1, description="For `rulsif`: the target's share in the denominator.")
    strength: float | None = Field(None, ge=0, le=100, description="For `dann`: the weight of the domain loss.")

    @model_validator(mode="after")
    def _fit_the_method(self) -> Self:
        is_ratio = self.estimator in RATIO_ESTIMATORS
        if self.estimator not in (None, "auto") and is_ratio != (self.method == "covariate"):
            raise ValueError(
                "`covariate` takes the estimators kmm, ulsif, rulsif and classifier, and no other method does"
            )
        owners = {
            "estimator": self.method not in ("one-step", "diw", "dann", "mechanism"),
            "gamma": self.method == "covariate",
            "alpha": self.estimator == "rulsif",
            "strength": self.method == "dann",
        }
        for name, applies in owners.items():
            if getattr(self, name) is not None and not applies:
                raise ValueError(f"`{name}` does nothing here. {type(self).model_fields[name].description}".rstrip("."))
        if self.assume == "auto" and not self.estimates_prior:
            raise ValueError(f"the method `{self.method}` estimates no proportions, so `assume` has none to correct")
        if (self.keep_inputs or self.coverage) and not self.reference:
            raise ValueError("`keep_inputs` and `coverage` need `reference`")
        if self.coverage and not self.estimates_prior:
            raise ValueError(f"the method `{self.method}` estimates no proportions, which `coverage` needs")
        return self

    @property
    def chosen_estimator(self) -> EstimatorName:
        """Of the class proportions."""
        if self.estimator in ESTIMATORS:
            return self.estimator
        return "rlls" if self.method == "als" else "auto"

    @property
    def chosen_assumption(self) -> Assumption:
        return self.assume or "auto"

    @property
    def estimates_prior(self) -> bool:
        return self.assumes_label_shift and self.method not in ("none", "cbst")

    @property
    def assumes_label_shift(self) -> bool:
        return self.method in LABEL_SHIFT_METHODS

    @property
    def chosen_ratio(self) -> float:
        return (0.9 if self.method == "auto" else 0.3) if self.ratio is None else self.ratio
