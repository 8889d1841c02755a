"""What a job reports of its correction's strength, and of the evidence for it."""

import math
from typing import Annotated, Literal

from pydantic import BaseModel, Field

Basis = Literal["assumed", "diagnosis", "backtest", "audit"]
Factor = Annotated[float, Field(ge=1e-6, le=1e6)]


class Correction(BaseModel):
    """The two ends between which the estimate lies.

    Drift moves the mean of the probabilities too, and that part needs no reweighting. So under a partial correction,
    the model's `prior` lies between the source's and `target_prior`.
    """

    strength: float = Field(description="Where the estimate lies, from 0 at `unadapted_prior` to 1 at the other end.")
    basis: Basis = Field(
        description="What the estimate rests on: the option `assume`, the signs of drift, the source's domains, or an "
        "audit's labels."
    )
    label_shift_prior: dict[str, float] = Field(description="The estimate if only the proportions changed.")
    unadapted_prior: dict[str, float] = Field(
        description="The mean of the unadapted probabilities: the estimate if only the inputs changed."
    )


class DomainTrial(BaseModel):
    """One source domain, treated as the target by models that did not learn from it."""

    rows: int
    true_prior: dict[str, float]
    estimated_prior: dict[str, float]
    distance: float = Field(description="The total variation between the two.")
    accuracy: float
    true_mean: float | None = Field(None, description="For grades and numbers, as is the next.")
    estimated_mean: float | None = None


class Backtest(BaseModel):
    """How the source's domains were estimated without their labels. The figures are means over the domains.

    The domains are left out in up to five groups. Each one's estimate uses what the others taught about drift, but the
    learners' weights are shared by all.
    """

    domains: dict[str, DomainTrial]
    distance: float
    unadapted_distance: float = Field(description="For the mean of the unadapted probabilities.")
    coverage: float = Field(description="The share of the 95% intervals that held the truth.")


class DomainLessons(BaseModel, frozen=True):
    """How a source's domains differed from the usual real shift, as factors in the model."""

    pure_odds: Factor = Field(1, description="On the odds that only the proportions change.")
    large_odds: Factor = Field(1, description="On the odds that they change by much.")
    drift: Factor = Field(1, description="On how far drift moves the mean scores.")
    concept: Factor = Field(1, description="On how far the meaning of a score changes.")
    trust: float = Field(1, ge=0, le=1, description="On the estimate's log weights. Near 0 where correcting did harm.")


class CorrectionRule(BaseModel, frozen=True, allow_inf_nan=False):
    """What a backtest taught, in the form that older artifacts hold."""

    trust: float = Field(2, gt=0, le=1e6)
    least_strength: float = Field(0.45, ge=0, le=1)
    width: float = Field(1, ge=0, le=100)
    label_shift_held: bool = False
    accuracy_gap: float = Field(0.03, ge=-1, le=1)
    mean_errors: list[float] = []

    @property
    def lessons(self) -> DomainLessons:
        """`trust` scaled odds that fell with the square of the drift, and `width` what drift added to an interval."""
        return DomainLessons(
            pure_odds=1 if self.label_shift_held else 0.1,
            drift=min(math.sqrt(2 / self.trust), 100),
            concept=max(self.width, 0.5),
        )
