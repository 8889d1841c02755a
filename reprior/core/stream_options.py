"""A stream's options, the same for the route and the library."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from reprior.core.options import COSTS_HELP, Costs

StreamMethodName = Literal["auto", "fix", "fth", "ftfwh", "rogd", "flh-ftl", "uogd", "atlas", "atlas-ada", "accous"]
HintName = Literal["current", "window", "period", "kmeans"]


class StreamOptions(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    method: StreamMethodName = Field(
        "auto",
        description="`auto` is a Bayesian filter, in which the proportions may jump nearby, anywhere, or back to an "
        "earlier mix. The others are published methods. `fix` does not adapt. `fth` and `ftfwh` average the BBSE "
        "estimates of all steps, or of the last 100. `flh-ftl` weighs running means by how well they predicted those "
        "estimates. `rogd` takes gradient steps on the prior, and `uogd` on a linear head over the model's scores and "
        "any features that the model keeps. `atlas` averages such heads with doubling step sizes, and `atlas-ada` "
        "first follows a `hint`. `accous` is for covariate shift, and weights its head's training by an online "
        "density ratio.",
    )
    horizon: int | None = Field(
        None,
        ge=1,
        le=10**9,
        description="The number of steps expected, which sets the step sizes of `rogd`, `uogd` and `atlas`. Without "
        "it, a guess doubles whenever the stream outlives it.",
    )
    hint: HintName | None = Field(
        None, description="How `atlas-ada` guesses the next step's proportions. The default is `kmeans`."
    )
    step_rows: int | None = Field(
        None,
        ge=1,
        description="A step closes after this many rows, however they were batched, and predictions use the last "
        "closed step. By default, each request is a step.",
    )
    max_move: float | None = Field(
        None, gt=0, le=1, description="The most that one step may move the prior, in total variation."
    )
    target_prior: dict[str, float] | None = Field(
        None, description="The proportions to start from. The default is the model's `prior`."
    )
    costs: Costs | None = Field(None, description=f"{COSTS_HELP} The default is the model's.")

    @model_validator(mode="after")
    def _fit_the_method(self) -> Self:
        if self.hint and self.method != "atlas-ada":
            raise ValueError("`hint` is only for the method `atlas-ada`")
        if self.max_move and self.method == "accous":
            raise ValueError("`accous` predicts without a prior, so `max_move` would not hold it. Use `step_rows`")
        return self
