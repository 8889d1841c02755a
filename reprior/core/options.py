"""A job's options. The route, the library, the client, the commands and the reference all take them from here."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat, model_validator

from reprior.core.catalogue import ESTIMATORS, LABEL_SHIFT_METHODS, OTHER_SHIFT_METHODS, PIXEL_LEARNERS, VECTOR_LEARNERS

Costs = dict[str, dict[str, Annotated[float, Field(ge=-1e15, le=1e15)]]]
COSTS_HELP = (
    'What mistakes cost, by true and then by predicted class, such as `{"dog": {"cat": 5}}`. Labels then minimise the '
    "expected cost, and probabilities do not change. A mistake that is left out costs 1, and a right answer 0."
)
Coverage = Annotated[float, Field(gt=0, lt=1)]
COVERAGE_HELP = "A share such as 0.9. Each row then also gets a set of classes, which holds its true class that often."
PRIOR_HELP = (
    'Every class\'s proportion, such as `{"cat": 0.3, "dog": 0.7}`. It replaces the model\'s `prior` for this request.'
)
Assumption = Literal["auto", "label_shift", "covariate_shift"]
ASSUME_HELP = (
    "`auto`, the default, corrects as far as the evidence goes, and allows for drift. `label_shift` gives the papers' "
    "full correction with its narrow interval, and `covariate_shift` gives no correction."
)
TRUST_SCORES_HELP = (
    "Go on although your model's scores seem to be in the wrong order, or to be of rows that it was trained on. "
    "With this you vouch that neither is so."
)
LEAST_EFFORT = 0.05
RATIO_ESTIMATORS = ("kmm", "ulsif", "rulsif", "classifier")
LEARNERS = ("auto", *VECTOR_LEARNERS, *PIXEL_LEARNERS, "pretrained")

if TYPE_CHECKING:  # A type checker cannot follow names that are computed.
    MethodName = str
    EstimatorName = str
    AnyEstimatorName = str
    LearnerName = str
else:
    MethodName = Literal[*LABEL_SHIFT_METHODS, *OTHER_SHIFT_METHODS]
    EstimatorName = Literal[*ESTIMATORS]
    AnyEstimatorName = Literal[*ESTIMATORS, *RATIO_ESTIMATORS]
    LearnerName = Literal[*LEARNERS]


def _listed(names: Any) -> str:
    return ", ".join(f"`{name}`" for name in names)


class LearnerOptions(BaseModel, extra="forbid", frozen=True):
    name: LearnerName = Field(
        "auto",
        description="`auto` pools several that suit the data. `linear` is logistic regression, `mlp` has two hidden "
        "layers, `paper-mlp` is the ALS paper's undertrained baseline, and `trees` is LightGBM. `cnn` and `resnet18` "
        "learn pictures from scratch, and `pretrained` trains heads on a frozen encoder of text or pictures.",
    )
    encoder: str | None = Field(
        None, description="One of the encoders that the operator allows. The default is the first that fits the data."
    )
    finetune: bool = Field(False, description="With `pretrained`, also train the encoder's last quarter.")

    @model_validator(mode="after")
    def _needs_an_encoder(self) -> Self:
        cannot_finetune = self.finetune and self.name != "pretrained"
        has_no_encoder = self.encoder and self.name not in ("auto", "pretrained")
        if cannot_finetune or has_no_encoder:
            raise ValueError("`encoder` and `finetune` need the learner `pretrained`")
        return self


def _by_name(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


class JobOptions(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    method: MethodName = Field(
        "auto",
        description=f"How to adapt. For label shift: {_listed(LABEL_SHIFT_METHODS)}. "
        f"For other shifts: {_listed(OTHER_SHIFT_METHODS)}.",
    )
    estimator: AnyEstimatorName | None = Field(
        None,
        description=f"How to estimate the proportions: {_listed(ESTIMATORS)}. The default is `rlls` for `als`, and "
        f"otherwise `auto`. The method `covariate` estimates a density ratio instead: {_listed(RATIO_ESTIMATORS)}, "
        "of which the last is its default.",
    )
    assume: Assumption | None = Field(None, description=ASSUME_HELP)
    learner: Annotated[LearnerOptions, BeforeValidator(_by_name)] = Field(
        LearnerOptions(),
        description=f"The model to train: {_listed(LEARNERS)}. To choose an encoder or to fine-tune it, give an "
        "object with `name`, `encoder` and `finetune`.",
    )
    ratio: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The share of the target to pseudo-label. The default is 0.3, and 0.9 for the last round of "
        "`auto`. With 0 there is no self-training.",
    )
    beta: float = Field(
        0.1,
        ge=0,
        le=1e9,
        description="The penalty β of the ALS paper's Eq. 11, which keeps the weights of pseudo-labelled rows near 1. "
        "At the paper's 0.1 they hardly move. For weights that do, try 0.003 divided by a class's quota.",
    )
    effort: float = Field(
        1,
        ge=LEAST_EFFORT,
        le=20,
        description="Scales the numbers of training steps and trees, and so trades time for accuracy.",
    )
    time_budget: float | None = Field(
        None,
        gt=0,
        le=1e7,
        description="Seconds to aim for, which are not a limit. The job times one fold, lowers its `effort` to fit, "
        "and records what it chose. It never raises `effort`. Uploads and the queue do not count, an encoder cannot "
        "be hurried, and a job with your own `classifier` takes no budget.",
    )
    folds: int | None = Field(
        None,
        ge=2,
        le=20,
        description="The number of folds for cross-fitting. The default is 5 for `auto` on tables and encoders, and "
        "otherwise 3.",
    )
    seed: int = Field(
        0,
        ge=0,
        lt=2**31,
        description="The same seed gives the same result on the same CPU and number of threads. torch does not "
        "promise that on a GPU.",
    )
    target_labeled_sampling: Literal["unknown", "random"] = Field(
        "unknown",
        description="With `random`, you vouch that the rows of `target_labeled` were picked at random, and their "
        "labels inform the estimate. Otherwise they only train the model, since people mostly label flagged cases.",
    )
    trust_scores: bool = Field(False, description=TRUST_SCORES_HELP)
    target_prior: dict[str, float] | None = Field(
        None,
        description='Known proportions in place of a target, such as `{"cat": 0.3, "dog": 0.7}`. It works with the '
        "methods `auto` and `posthoc`, and with a model.",
    )
    costs: Costs | None = Field(None, description=COSTS_HELP)
    coverage: Coverage | None = Field(None, description=COVERAGE_HELP)
    by: str | None = Field(
        None, min_length=1, description="A column of the target. Each of its values gets an estimate of its own."
    )
    reference: bool = Field(
        True,
        description="Keep the source's held-out scores in the artifact. Streams and jobs from a `model` need them.",
    )
    keep_inputs: bool = Field(
        False,
        description="Also keep about 5,000 prepared source rows in the artifact, for streams that train a head. With "
        "a frozen encoder, they are kept anyway.",
    )
    gamma: float | None = Field(
        None,
        ge=0,
        le=1,
        description="For `covariate`: the power that flattens the weights. With neither this nor an `estimator`, they "
        "are flattened until a quarter of the rows stay effective.",
    )
    alpha: float | None = Field(
        None, ge=0, lt=1, description="For `rulsif`: the target's share in the denominator. The default is 0.1."
    )
    strength: float | None = Field(
        None, ge=0, le=100, description="For `dann`: the weight of the domain loss. The default is 0.5."
    )

    @model_validator(mode="after")
    def _estimator_fits_the_method(self) -> Self:
        is_ratio_estimator = self.estimator in RATIO_ESTIMATORS
        if self.estimator not in (None, "auto") and is_ratio_estimator != (self.method == "covariate"):
            raise ValueError(
                "`covariate` takes the estimators kmm, ulsif, rulsif and classifier, and no other method does"
            )
        return self

    @model_validator(mode="after")
    def _every_option_has_an_effect(self) -> Self:
        applies = {
            "estimator": self.method not in ("one-step", "diw", "dann", "mechanism"),
            "gamma": self.method == "covariate",
            "alpha": self.estimator == "rulsif",
            "strength": self.method == "dann",
        }
        for name in applies:
            if getattr(self, name) is not None and not applies[name]:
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
        """The estimator of the class proportions."""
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
        if self.ratio is not None:
            return self.ratio
        return 0.9 if self.method == "auto" else 0.3


class PredictOptions(BaseModel, extra="forbid"):
    """What a request for predictions may use in place of the model's own."""

    target_prior: dict[str, FiniteFloat] | None = Field(None, description=PRIOR_HELP)
    costs: Costs | None = Field(None, description=COSTS_HELP)
    coverage: Coverage | None = Field(None, description=COVERAGE_HELP)
